"""Partitions by osmctl and by the API, judged by the ports' tables as smpquery shows them."""
import base64
import http.client
import json
import re
import signal
import socket
import ssl
import unittest
from concurrent.futures import ThreadPoolExecutor

from served import OPENSM, OSMCTL, PEER, SAMPLE, SOURCE, Served, free_port, need, wait_for

CLOSED = "Default=0x7fff, ipoib : ALL=limited, SELF=full;\n"
PKEYS = "/ufmRest/resources/pkeys"
REMOVE = "/ufmRest/actions/remove_guids_from_pkey"


def guid(host):
    return f"0002c903000000{host:x}1"


class Tenants(Served):
    def start(self, conf="", rules="red=0x10, defmember=full : host[5,6];\n"):
        self.serve()
        self.rules = self.write("rules", CLOSED + rules)
        self.flags = "-P", self.rules, "-F", self.write("conf", conf)
        return self.manage(OPENSM, *self.flags)

    def keys(self, host):
        table = self.on(f"host{host}", "smpquery", "-D", "pkeys", 0)
        return set(re.findall(r"0x(\w{4})", table)) - {"0000", "7fff"}


class Commands(Tenants):
    def edit(self, *words, status=0):
        return self.osmctl("partition", *words, status=status)

    def test_a_tenant_from_start_to_end(self):
        manager = self.start()
        rules = self.rules.read_text()
        self.edit("create", "green", "--pkey", "0x30", "--ipoib")
        ports = self.edit("add", "green", "host[2-3]", "0x0002c90300009999")["ports"]
        self.assertEqual([port["outcome"] for port in ports], ["done", "done", "absent"])
        self.edit("add", "green", "host5", "--limited")
        self.edit("remove", "0x30", "host3")
        self.assertEqual([self.keys(host) for host in (2, 3, 5)], [{"8030"}, set(), {"8010", "0030"}])
        self.assertEqual(self.osmctl("reload", "--dry-run")["changes"], [])
        self.stop(manager)
        self.assertIn("changes: none", self.on("host1", OPENSM, "--vendor", "umad", "--preview", *self.flags))
        self.manage(OPENSM, *self.flags)
        self.assertEqual({(row["partition"], row["membership"])
                          for row in self.osmctl("partitions", "--node", "host5")["memberships"]},
                         {("Default", "limited"), ("red", "full"), ("green", "limited")})
        self.edit("delete", "green")
        self.assertEqual((self.keys(2), self.rules.read_text()), (set(), rules))
        self.assertEqual(len(re.findall(r"host[235] .* leaves 'green' .*; by \w+, in generation",
                                        (self.dir / "state" / "tenants.log").read_text())), 3)

    def test_names_come_on_lines_and_may_be_misspelt(self):
        self.start()
        self.edit("create", "green", "host2\nhost3", "--pkey", "0x30")
        self.assertEqual([self.keys(host) for host in (2, 3)], [{"8030"}] * 2)
        self.assertEqual(len(self.osmctl("nodes", "host2\r\nhost3\nhost4")["nodes"]), 3)
        self.rules.write_text(CLOSED + "red=0x10 : hots5;\n")
        for words in ("reload", "--dry-run"), ("reload",):
            self.assertEqual(str(self.osmctl(*words)["findings"]).count("hots5"), 1)

    def test_a_refusal_changes_nothing(self):
        self.start()
        self.edit("create", "own", "host2", "--exclusive", "--pkey", "0x30")
        self.edit("create", "open")
        before = self.edit("export")
        for status, why, line in [(1, "belongs to the partitions file", "add red host3"),
                                  (1, "belongs to the partitions file", "create other --pkey 0x8010"),
                                  (1, "exists already", "create other --pkey 0x30"),
                                  (1, "is exclusive", "add own host3 host5"), (1, "is exclusive", "add open host2"),
                                  (1, "no host has the name nobody", "add open host3 nobody"),
                                  (1, "a node's GUID", "add open 0x0002c90300000030"),
                                  (1, "a node's GUID", "remove own 0x0002c90300000020"),
                                  (1, "starts with a letter", "create a;b"), (1, "no partition", "delete none"),
                                  (2, "P_Key is from", "create other --pkey 0x8000"), (2, "usage", "add open"),
                                  (2, "usage", "add open host3 --exclusive"), (2, "expected create", "make open")]:
            self.assertIn(why, self.edit(*line.split(), status=status)["error"])
        for rule, why in ("mine=0x30 : host3;", "belongs to the edits"), ("x=0x40 : host2=full;", "is exclusive"):
            self.rules.write_text(CLOSED + rule)
            self.assertIn(why, str(self.osmctl("reload", status=1)))
            self.assertIn(why, self.call(OPENSM, "--check_config", *self.flags, status=1))
        self.assertEqual((self.edit("export"), self.keys(3)), (before, set()))

    def test_opensm_reads_the_export(self):
        need(PEER)
        manager = self.start(rules="red=0x10, exclusive, ipoib, mtu=5 : mgid=ff12::1, sl=0\n host[5,6]=full;\n")
        self.edit("create", "empty")
        self.edit("create", "green", "host1?", "--ipoib", "--index0")
        before = [self.keys(host) for host in (2, 5, 12)]
        self.assertEqual(before, [set(), {"8010"}, {"9001"}])
        exported = self.write("exported", self.call(OSMCTL, "partition", "export"))
        self.edit("delete", "green")
        self.stop(manager)
        self.manage(PEER, "-P", exported)
        self.assertEqual([self.keys(host) for host in (2, 5, 12)], before)

    def test_the_audit_reads_the_ports(self):
        self.start("m_key 0x77\nm_key_per_port TRUE\nm_key_lease_period 60\nm_key_protection_level 2\n")
        self.edit("create", "green", "host[2,3]")
        self.edit("create", "store", "host7")

        def reach(status=0):
            audit = self.osmctl("audit", status=status)
            return {row["name"]: (row["reaches"], row["through"]) for row in audit["tenants"] if row["reaches"]}

        self.assertEqual(reach(), {})
        self.edit("add", "store", "host2", "host5", "--limited")
        self.assertEqual(reach(), {"green": ("store", "green,store"), "red": ("store", "red,store"),
                                   "store": ("green,red", "green,red,store")})

    def test_the_audit_finds_what_another_has_set(self):
        need(PEER)
        manager = self.start("sweep_interval 0\nsweep_on_trap FALSE\nignore_other_sm TRUE\n")
        manager.send_signal(signal.SIGSTOP)
        self.addCleanup(manager.send_signal, signal.SIGCONT)
        self.env["OSM_CACHE_DIR"] = str(self.dir)
        self.on("host9", PEER, "-o", "-F", self.write("theirs", "ignore_other_sm TRUE\n"), "-f", self.dir / "log",
                "-Z", "off", "-P", self.write("wider", "Default=0x7fff: ALL, SELF=full; red=0x10: ALL_CAS=full;\n"))
        manager.send_signal(signal.SIGCONT)
        found = {(row["at"], row["problem"]) for row in self.osmctl("audit", status=1)["differences"]}
        self.assertLessEqual({("host2:1", "its membership of 0x0010 (red) is full, and should be none"),
                              ("leaf1:2", "it does not enforce inbound")}, found)
        self.osmctl("sweep", status=None)
        wait_for(lambda: self.osmctl("audit", status=None)["ok"], "the repair")

    def test_a_crowd_is_served(self):
        self.start()
        with ThreadPoolExecutor(200) as pool:
            keys = set(pool.map(lambda n: self.edit("create", f"t{n}")["pkey"], range(200)))
        self.assertEqual(len(keys), 200)

    def test_a_plan_binds_names(self):
        rules = self.write("rules", CLOSED + "red=0x10 : host[1-3]=full;")
        self.call(OSMCTL, "report", "--topology", SAMPLE, "-P", rules)
        self.assertRegex((self.dir / "fabric.html").read_text(), r'"red","pkey":"0x0010","full":3')


class Api(Tenants):
    tls = None

    def setUp(self):
        super().setUp()
        need("openssl")
        self.port = free_port()
        self.users = self.write("users", f"# Ours\r\nk8s:{self.call('openssl', 'passwd', '-6', 'se:cret').strip()}\r\n")
        self.conf = f"api_port {self.port}\napi_users_file {self.users}\n"

    def request(self, method, path, body=None, user="k8s:se:cret", **headers):
        if user:
            headers["Authorization"] = "Basic " + base64.b64encode(user.encode()).decode()
        client = (http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls) if self.tls else
                  http.client.HTTPConnection("127.0.0.1", self.port))
        client.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        with client.getresponse() as response:
            text = response.read().decode()
            client.close()
            return response.status, json.loads(text) if "json" in response.headers["Content-Type"] else text

    def good(self, *request):
        status, answer = self.request(*request)
        self.assertEqual(status, 200, answer)
        return answer

    def make_pair(self, cert, key):
        self.call("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
                  "/CN=sm", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert)

    def test_a_check_tries_the_certificate_and_key(self):
        def check(cert, key):
            conf = f"{self.conf}api_tls_cert_file {cert}\napi_tls_key_file {key}\n"
            return self.call(OPENSM, "--check_config", "-F", self.write("conf", conf))

        self.make_pair("cert", "key")
        self.make_pair("other cert", "other")
        self.call("openssl", "pkey", "-in", "key", "-aes128", "-passout", "pass:secret", "-out", "locked")
        self.write("both", "".join("\ufeff" + (self.dir / name).read_text() for name in ("key", "cert")))
        for pair in ("cert", "key"), ("both", "both"):
            self.assertNotIn("warning", check(*pair))
        for cert, key in ("cert", "other"), ("cert", "locked"), ("key", "cert"):
            self.assertIn(f"{cert} and {key} must be a certificate and its key", check(cert, key))

    def test_the_requests_of_ib_kubernetes_over_tls(self):
        self.make_pair("cert", "key")
        self.tls = ssl.create_default_context(cafile=self.dir / "cert")
        self.start(f"{self.conf}api_tls_cert_file {self.dir}/cert\napi_tls_key_file {self.dir}/key\n")
        self.assertIn("ufm_release_version", self.good("GET", "/ufmRest/app/ufm_version"))
        self.good("POST", PKEYS, {"pkey": "0x00AB", "index0": True, "ip_over_ib": True, "membership": "full",
                                  "guids": [guid(2), guid(3), "0200000000000001"]})
        self.assertRegex(self.on("host2", "smpquery", "-D", "pkeys", 0), " 0: 0x80ab")
        self.good("POST", REMOVE, {"pkey": "0x00AB", "guids": [guid(3)]})
        self.assertEqual((self.keys(2), self.keys(3)), ({"80ab"}, set()))
        listed = self.good("GET", PKEYS + "/?guids_data=true")
        self.assertEqual({key: [member["guid"] for member in each["guids"]] for key, each in listed.items()},
                         {"0x7fff": [], "0x10": [guid(5), guid(6)], "0xab": [guid(2), "0200000000000001"]})
        self.assertIn("by the API's user k8s at 127.0.0.1", self.log.read_text())

    def test_the_other_routes(self):
        self.start(self.conf)
        self.good("POST", PKEYS + "/add", {"pkey": "0x30", "partition_name": "green", "mtu_limit": 2})
        self.good("POST", PKEYS + "/",
                  json.dumps({"pkey": "0x30", "guids": [guid(2), "0x" + guid(3)]}).encode("utf-8-sig"))
        self.good("PUT", PKEYS, {"pkey": "0x30", "guids": [guid(n) for n in (3, 4, 7, 8)],
                                 "memberships": ["limited"] + 3 * ["full"]})
        self.good("DELETE", f"{PKEYS}/0x30/guids/{guid(7)},{guid(8)}")
        self.assertEqual([self.keys(n) for n in (2, 3, 4, 8)], [set(), {"0030"}, {"8030"}, set()])
        self.assertEqual(self.good("GET", PKEYS + "/0x30"), {"partition": "green", "ip_over_ib": True})
        self.assertEqual(self.good("GET", PKEYS), ["0x7fff", "0x10", "0x30"])
        for path, words in ("nodes/leaf2", "nodes leaf2"), ("partitions?node=host3", "partitions --node host3"):
            self.assertEqual(self.good("GET", "/api/" + path), self.osmctl(*words.split()))
        self.assertEqual(len(self.good("GET", "/api/events?kind=partitions.created")["events"]), 1)
        self.assertIn("leaf2", self.good("GET", "/"))
        self.good("DELETE", PKEYS + "/0x30")
        self.assertEqual(self.keys(4), set())

    def test_each_route_of_the_description_exists(self):
        self.start(self.conf + "perfmgr TRUE\n")
        paths = json.loads((SOURCE / "doc" / "openapi.json").read_text())["paths"]
        values = {"command": "nodes", "name": "host2", "from": "host5", "to": "host6", "pkey": "0x30", "guids": guid(2)}
        for path, methods in paths.items():
            for method, operation in methods.items():
                self.good("POST", PKEYS, {"pkey": "0x30", "guids": []})
                body = {"pkey": "0x31" if path.endswith("/add") else "0x30", "guids": [guid(2)]}
                self.good(method.upper(), path.format(**values), body if "requestBody" in operation else None)
        for command in set(paths["/api/{command}"]["get"]["parameters"][0]["schema"]["enum"]) - {"path"}:
            self.good("GET", "/api/" + command)

    def test_a_bad_request_changes_nothing(self):
        self.start(self.conf)
        before, one = self.osmctl("partition", "export"), {"pkey": "0x30", "guids": [guid(2)]}
        bodies = ["", "[]", "{", "{}{}", '{"pkey": "0x30"}', '{"a":' + "[" * 10**5 + "]" * 10**5 + "}", b"{\xff}"]
        bodies += ['{"pkey": "0x30", "membership": "limited", "guids": ["%s"], "membership": "full"}' % guid(2)]
        bodies += [one | change for change in ({"pkey": 48}, {"pkey": "0x8030"}, {"pkey": "0x0"}, {"index0": "yes"},
                                               {"guids": [guid(2), "12"]}, {"guids": guid(2)}, {"membership": "all"},
                                               {"guids": [guid(2), 16 * "0"]}, {"memberships": []},
                                               {"partition_name": "a: ALL;"}, {"membershp": "limited"},
                                               {"Membership": "limited"}, {"exclusve": True})]
        for status, *request in [(400, "POST", PKEYS, body) for body in bodies] + [
                (409, "POST", PKEYS, one | {"pkey": "0x10"}), (404, "POST", REMOVE, one), (404, "GET", PKEYS + "/0x30"),
                (413, "POST", PKEYS, one | {"guids": 65537 * [guid(2)]}),
                (413, "POST", PKEYS, iter(3 * [b" " * 2**20])),
                (405, "DELETE", PKEYS), (405, "POST", "/api/status"), (404, "GET", "/api/reload"),
                (400, "GET", "/api/counters?zero"), (404, "GET", "/api/counters/--zero"),
                (404, "GET", "/api/nodes/nobody"), (401, "POST", PKEYS, one, None), (401, "GET", "/", None, None),
                (401, "POST", PKEYS, one, "k8s:wrong"), (401, "POST", PKEYS, one, "nobody:se:cret")]:
            got, answer = self.request(*request)
            self.assertEqual((got, "error" in answer), (status, True), (str(request)[:200], answer))
        self.assertEqual(self.request("POST", PKEYS, **{"Content-Length": "999999999"})[0], 413)
        self.assertIn(":2:", self.request("POST", PKEYS, '{"pkey": "0x30",\n"guids": [],}')[1]["error"])
        self.assertEqual(self.request("POST", PKEYS, one, Origin="null")[0], 403)
        self.users.write_text("k8s:se:cret\n")
        self.assertEqual(self.request("POST", PKEYS, one)[0], 401)
        self.assertEqual(self.osmctl("partition", "export"), before)
        self.logged("api.refused")

    def test_slow_clients_hold_nobody_up(self):
        self.start(self.conf)
        for _ in range(450):
            client = socket.create_connection(("127.0.0.1", self.port))
            self.addCleanup(client.close)
            client.sendall(b"POST /ufmRest/resources/pkeys HTTP/1.1\r\nHo")
        with ThreadPoolExecutor(256) as pool:
            list(pool.map(lambda n: self.good("POST", PKEYS, {"pkey": hex(n), "guids": []}), range(256, 512)))

    def test_a_standby_says_so_until_it_takes_over(self):
        master = self.start()
        self.osmctl("partition", "create", "green", "host[2,3]", "--pkey", "0x30")
        first = self.dir / "opensm.sock"
        self.env |= dict.fromkeys(("OSM_CACHE_DIR", "RUNTIME_DIRECTORY"), str(self.dir / "second"))
        self.manage(OPENSM, "-P", self.rules, "-F", self.write("api", self.conf), host="host9", until="sm.mirrored")
        for request in ("GET", "/ufmRest/app/ufm_version"), ("DELETE", PKEYS + "/0x30"):
            status, answer = self.request(*request)
            self.assertEqual((status, "not the master" in answer["error"]), (503, True))
        self.assertEqual(self.good("GET", "/api/status")["state"], "standby")
        self.assertEqual(self.osmctl("partition", "remove", "green", "host3", "-s", first)["standbys_with_it"], 1)
        self.assertEqual([row["name"] for row in self.good("GET", "/api/partitions/green")["members"]], ["host2"])
        master.kill()
        master.wait()
        master.returncode = 0
        self.logged("SUBNET UP")
        self.assertEqual((self.keys(2), self.keys(3)), ({"8030"}, set()))
        self.assertEqual(self.good("DELETE", PKEYS + "/0x30")["managers_without_it"], 1)

    def test_it_is_never_open(self):
        for conf, why in [("api_port 1", "needs api_users_file"), (self.conf + "api_address 0.0.0.0", "not loopback"),
                          (self.conf + "api_tls_key_file key", "needs both")]:
            self.assertIn(why, self.call(OPENSM, "--check_config", "-F", self.write("conf", conf), status=1))
        self.start(f"{self.conf}api_tls_cert_file {self.users}\napi_tls_key_file {self.users}\n")
        self.logged("Cannot start the API")
        self.assertRaises(ConnectionError, self.request, "GET", "/api/status")


unittest.main()
