"""osmctl, the console and the metrics of a daemon on osmsim, checked with Debian's tools."""
import grp
import json
import os
import re
import socket
import subprocess
import unittest
import urllib.parse
import urllib.request
from pathlib import Path

from served import OPENSM, OSMCTL, PEER, SAMPLE, SOURCE, TENANTS, Served, free_port, need, wait_for
from common import REAL
import rig

LEAF2 = "0x0002c90200000020"


class Daemon(Served):
    def start(self, conf="", topology=SAMPLE):
        self.serve(topology)
        self.rules = self.write("rules", TENANTS.read_text())
        self.flags = "-P", self.rules, "-F", self.write("conf", conf)
        return self.manage(OPENSM, *self.flags)

    def ports_in_use(self, switch):
        """Those that its table has for hosts."""
        return set(map(int, re.findall(r"^0x\w+ (\d+) : \(Channel", self.on("host1", "ibroute", "-G", switch), re.M)))

    def connect(self, line):
        client = socket.socket(socket.AF_UNIX)
        self.addCleanup(client.close)
        client.connect(str(self.dir / "opensm.sock"))
        client.sendall(line)
        return client


class Commands(Daemon):
    def test_the_lists_agree_with_the_fabric(self):
        self.start("perfmgr TRUE\nperfmgr_sweep_time_s 1\n")
        self.assertEqual(self.osmctl("status")["state"], "master")
        found = re.findall(r"^\w+ +(\d+) +(\d+) 0x\w+ .* - .*\( '(\w+)' - '(\w+)' \)",
                           self.on("host1", "ibnetdiscover", "-p"), re.M)
        self.assertEqual({(node["name"], node["lid"]) for node in self.osmctl("nodes")["nodes"]},
                         {(name, int(lid)) for lid, _, name, _ in found})
        self.assertEqual(
            {(link[near], link[near + "_port"], link[far])
             for link in self.osmctl("links")["links"]
             for near, far in (("from", "to"), ("to", "from"))}, {(a, int(port), b)
                                                                  for _, port, a, b in found})
        leaf = self.osmctl("nodes", "leaf2")
        self.assertEqual([self.osmctl("nodes", name) for name in (LEAF2, leaf["nodes"][0]["lid"])], [leaf, leaf])
        self.assertEqual(sorted(port["name"] for port in self.osmctl("partitions", "red")["members"]),
                         [f"host{n}" for n in range(1, 7)])
        self.assertEqual(sorted(group["pkey"] for group in self.osmctl("groups")["groups"]),
                         ["0x0010", "0x0020", "0x7fff"])
        wait_for(lambda: self.osmctl("counters", "leaf3:7")["counters"], "the first counts")
        self.ctl("count", "leaf3", 7, "symbol_errors", 9)
        wait_for(lambda: self.osmctl("counters", "leaf3:7")["counters"][0]["symbol_errors"] == 9, "the errors")
        self.assertRegex(self.call(OSMCTL, "nodes", "leaf2"), rf"^NAME +TYPE.*\nleaf2 +switch +\d+ +{LEAF2}")

    def test_a_path_is_the_one_that_packets_take(self):
        self.start()
        path = self.osmctl("path", "host2", "host6")
        lids = [self.osmctl("nodes", host)["nodes"][0]["lid"] for host in ("host2", "host6")]
        self.assertEqual([(str(hop["from_port"]), hop["to"]) for hop in path["hops"]],
                         re.findall(r'^\[(\d+)\] -> .*"(\w+)"', self.on("host1", "ibtracert", *lids), re.M))
        self.assertEqual([path[key] for key in ("partition", "sl", "mtu", "gbps")], ["red", 0, 4096, 200])
        apart = self.osmctl("path", "host2", "host7", status=1)
        self.assertIn("share no partition", apart["reason"])
        self.assertIn("blue 0x0020 (full)", apart["to_is_in"])

    def test_each_failure_has_its_status(self):
        self.assertIn("cannot reach", self.osmctl("status", status=3)["error"])
        self.start()
        for status, why, *words in [(1, "nobody", "nodes", "nobody"), (2, "usage", "path", "host1"),
                                    (1, "perfmgr TRUE", "counters"), (1, "no standby", "handover"),
                                    (2, "0 to 15", "priority", "16"), (2, "expected warning", "log-level", "loud"),
                                    (1, "not among", "undrain", "spine1")]:
            self.assertIn(why, self.osmctl(*words, status=status)["error"])

    def test_a_reload_tells_before_it_acts(self):
        self.start()
        self.rules.write_text(TENANTS.read_text() + "blue=0x20 : 0x0002c90300000021=limited;\n")
        self.assertEqual([(row["name"], row["change"], row["partition"], row["becomes"])
                          for row in self.osmctl("reload", "--dry-run")["changes"]],
                         [("host2", "gains", "blue", "limited")])
        self.assertNotIn("0x0020", self.on("host2", "smpquery", "-D", "pkeys", 0))
        self.osmctl("reload")
        self.assertIn("0x0020", self.on("host2", "smpquery", "-D", "pkeys", 0))
        self.rules.write_text("red=0x10 : 0x0002c90300000020;\n")
        self.assertIn("a node's GUID", self.osmctl("reload", "--dry-run")["findings"][0]["message"])
        self.rules.write_text("red=0x10 : ALL=fill;\n")
        self.assertIn("rules:1:", self.osmctl("reload", status=1)["findings"][0]["message"])
        self.assertIn("complaint", self.osmctl("status", status=1))

    def test_drains_move_traffic_and_outlast_a_restart(self):
        manager = self.start()
        self.assertEqual(self.ports_in_use(LEAF2), {1, 2, 3, 7, 8})
        self.osmctl("drain", "spine1")
        self.assertEqual(self.ports_in_use(LEAF2), {1, 2, 3, 8})
        self.assertIn('cut off "host1"', self.osmctl("drain", "leaf1:1", status=1)["error"])
        for subject in "spine2", "leaf2:8", "leaf3":
            self.assertIn("would cut off", self.osmctl("drain", subject, status=1)["error"])
        self.stop(manager)
        self.manage(OPENSM, *self.flags)
        self.osmctl("rebalance")
        self.assertEqual(self.ports_in_use(LEAF2), {1, 2, 3, 8})
        self.osmctl("undrain", "spine1")
        self.assertEqual(self.ports_in_use(LEAF2), {1, 2, 3, 7, 8})
        self.osmctl("drain", "leaf2:8")
        self.assertEqual(self.ports_in_use(LEAF2), {1, 2, 3, 7})
        self.on("host3", OSMCTL, "verify")

    def drain_a_spine(self, text, spine):
        """No leaf sends it the traffic of hosts, and its aggregation node stays in reach."""
        host = re.search(r'^Ca\s+1 "(H-\w+)"\s+# "(?!Mellanox)', text, re.M)[1]
        record = re.search(rf'^Switch\s+\d+ "S-(\w+)"\s+# "[^"]*{spine}.*?\n\n', text, re.M | re.S)
        cables = re.findall(r'^\[\d+\]\s+"S-(\w+)"\[(\d+)\]', record[0], re.M)

        def carries_hosts(leaf, port):
            return re.search(rf"^0x\w+ 0*{port} : \(Channel(?!.*Aggregation)",
                             self.on(host, "ibroute", "-G", f"0x{leaf}"), re.M)

        self.serve(self.write("net", text))
        self.manage(OPENSM, host=host)
        self.assertTrue(carries_hosts(*cables[0]))
        self.osmctl("drain", f"0x{record[1]}")
        self.assertEqual([cable for cable in cables if carries_hosts(*cable)], [])
        self.on(host, OSMCTL, "verify")

    def test_a_spine_with_an_aggregation_node_is_drained(self):
        self.drain_a_spine(rig.topology("fattree2:6 --sharp"), "spine1")

    @unittest.skipUnless(REAL.exists(), "no files of real sites")
    def test_a_spine_of_a_real_site_is_drained(self):
        self.drain_a_spine((REAL / "topologies" / "ndr-40sw.topo").read_text(), "IBSPINE-02")

    def test_status_names_a_drain_that_is_needed_and_a_bad_cable(self):
        self.start("perfmgr TRUE\nperfmgr_sweep_time_s 1\n")
        self.osmctl("drain", "spine1")
        wait_for(lambda: self.osmctl("counters", "leaf3:8")["counters"], "the first counts")
        self.ctl("count", "leaf3", 8, "symbol_errors", 9)
        self.logged("link.errors")
        self.ctl("cut", "leaf2", 8)
        self.logged("1 fault")
        status = self.osmctl("status", status=1)
        self.assertEqual([finding["event"] for finding in status["findings"]], ["drain.needed"])
        self.assertEqual([link["state"] for link in status["troubled_links"]], ["errors"])

    def test_a_path_that_no_engine_mends_is_shown_dead(self):
        self.start("routing_engine ftree,no_fallback\n")
        hop = self.osmctl("path", "host2", "host5")["hops"][2]
        self.ctl("cut", hop["from"], hop["from_port"])
        self.logged("subnet.failed")
        self.assertEqual(self.osmctl("path", "host2", "host5", status=1)["hops"][2]["state"], "down")

    def test_a_handover_takes_the_drains_along(self):
        self.start("sm_priority 9\n")
        self.osmctl("drain", "spine1")
        first = self.dir / "opensm.sock"
        self.env |= {"OSM_CACHE_DIR": str(self.dir / "second"), "RUNTIME_DIRECTORY": str(self.dir / "second")}
        theirs = self.write("theirs", TENANTS.read_text() + "red=0x10 : ALL;\n")
        self.manage(OPENSM, "-P", theirs, host="host9", until="sm.mirrored")
        wait_for(lambda: self.osmctl("status", "--socket", first)["other_managers"], "the meeting")
        self.assertIn("other partitions", self.osmctl("handover", "--socket", first, status=1)["error"])
        theirs.write_text(TENANTS.read_text())
        self.osmctl("reload")
        wait_for(lambda: "has our state" in str(self.osmctl("status", "--socket", first)), "the same rules")
        self.assertIn("does not run the subnet", self.osmctl("drain", "spine2", status=1)["error"])
        self.osmctl("handover", "--socket", first)
        self.assertIn("drained", self.osmctl("health")["not_judged"])
        self.assertIn("Subnet up", self.osmctl("status")["summary"])
        self.assertIn("host5", self.on("host5", "saquery", "-N"))
        self.assertEqual([drain["name"] for drain in self.osmctl("status")["drains"]], ["spine1"])
        self.assertRegex(self.on("host5", "sminfo"), "0x2c90300000091.*MASTER")
        self.assertEqual(self.osmctl("status", "--socket", first)["state"], "standby")
        self.osmctl("priority", 10, "--socket", first)
        wait_for(lambda: self.osmctl("status")["state"] == "standby", "the way back")

    def test_events_are_followed(self):
        self.start()
        self.spawn(OSMCTL, "events", "--follow", "--json", status=-15)
        wait_for(lambda: "subnet.up" in (self.dir / "output").read_text(), "the latest events")
        self.assertEqual(self.osmctl("log-level", "verbose")["log_flags"], "0x0007")
        self.ctl("off", "host4")
        wait_for(lambda: re.search('"event":"node.gone".*host4', (self.dir / "output").read_text()), "a verbose event")

    def test_stuck_clients_hold_nothing_up(self):
        self.start()
        for n in range(40):
            self.connect([b"", b"sta", b"picture\n" * 400, b"events --follow\n"][n % 4])
        self.ctl("cut", "leaf2", 7)
        self.logged("link.down")
        self.osmctl("sweep")
        self.assertEqual(len(self.osmctl("links")["links"]), 19)

    def test_the_socket_is_for_its_owner_and_group(self):
        manager = self.start()
        self.assertEqual((self.dir / "opensm.sock").stat().st_mode & 0o777, 0o600)
        self.stop(manager)
        group = grp.getgrgid(os.getgid() or 4)
        self.write("conf", f"control_group {group.gr_name}\n")
        self.manage(OPENSM, *self.flags)
        self.osmctl("status")
        seen = (self.dir / "opensm.sock").stat()
        self.assertEqual((seen.st_mode & 0o777, seen.st_gid), (0o660, group.gr_gid))

    def test_both_consoles_take_opensms_words(self):
        port = free_port()
        self.start(f"console loopback\nconsole_port {port}\n")
        for text, answers in ("priority 7\r\nquerylid 1\r\nresweep\r\nquit\r\n",
                              True), ("POST / HTTP/1.1\r\n\r\npriority 9\n", False):
            with socket.create_connection(("127.0.0.1", port)) as console:
                console.sendall(text.encode())
                self.assertEqual("adapter" in console.makefile().read(), answers)
        self.assertIn("priority 7", self.on("host5", "sminfo"))

        self.env["RUNTIME_DIRECTORY"] = self.env["OSM_CACHE_DIR"] = str(self.dir / "second")
        with subprocess.Popen(
            [OPENSM, "-F", os.devnull, "-f", os.devnull, "--sim_topology", SAMPLE, "--console", "local"], env=self.env,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as daemon:
            daemon.stdin.write("loglevel 0x0f\n")
            daemon.stdin.flush()
            said = daemon.stdout.readline()
            daemon.terminate()
        self.assertEqual(said, "OpenSM $ level: debug\n")


class Verify(Daemon):
    def verify(self, *flags, status=0):
        return json.loads(self.on("host3", OSMCTL, "verify", "--json", *flags, status=status, errors=False))

    def test_it_judges_any_managers_work(self):
        need(PEER)
        self.serve()
        self.assertEqual({finding["event"]
                          for finding in self.verify(status=1)["findings"]}, {"verify.link", "verify.lid"})
        self.stop(self.manage(PEER))
        self.assertEqual(self.verify("--expect", SAMPLE)["cables"], [])
        self.ctl("cut", "leaf2", 7)
        self.assertFalse(self.verify(status=1)["routes_are_complete"])

    def test_it_finds_a_credit_loop(self):
        need(PEER)
        ring = "".join(f'Switch 4 "s{n}"\n[1] "host{n + 1}"[1]\n[2] "s{(n + 1) % 5}"[3]\n\nCa 1 "host{n + 1}"\n\n'
                       for n in range(5))
        self.serve(self.write("ring", ring))
        self.stop(self.manage(PEER, "-R", "minhop"))
        self.assertTrue(self.verify(status=1)["credit_loop"])
        self.assertRegex(self.on("host1", OPENSM, "--vendor", "umad", "--preview", "-F", os.devnull),
                         r"(?s)routing.replaced.*credit loop.*routing.mixed")
        self.manage(OPENSM)
        self.assertFalse(self.verify()["credit_loop"])

    def test_it_names_wrong_cables(self):
        text = re.sub(r'^\[\d\] "leaf.*\n', "", SAMPLE.read_text(), flags=re.M)
        for old, new in ('[7] "spine1"[2]', '[7] "spine1"[5]'), ('[8] "spine2"[3]',
                                                                 "#"), ('[1] "host10"',
                                                                        '[5] "spine1"[6]\n[1] "host10"'):
            text = text.replace(old, new)
        self.start(topology=self.write("wrong", text))
        self.assertEqual(sorted((cable["fault"], re.search(r"leaf\d", cable["port"] + str(cable["found"]))[0])
                                for cable in self.verify("--expect", SAMPLE, status=1)["cables"]),
                         [("extra", "leaf4"), ("missing", "leaf3"), ("miswired", "leaf2")])


class Metrics(Daemon):
    def get(self, port, path):
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler(
                {})).open(f"http://127.0.0.1:{port}{path}").read()
        except OSError:
            return b""

    def test_prometheus_takes_them(self):
        need("prometheus", "promtool")
        ours, theirs, name = free_port(), free_port(), 'a"} 1\n\\x{'
        self.start(f"metrics_port {ours}\nmetrics_port_counters TRUE\nperfmgr TRUE\nperfmgr_sweep_time_s 1\n")
        self.assertIn(f"0100007F:{ours:04X} 00000000:0000", Path("/proc/net/tcp").read_text())
        self.ctl("describe", "host4", name)
        self.ctl("cut", "leaf2", 7)
        wait_for(lambda: b"} 1\\\\x0a" in self.get(ours, "/metrics"), "the new name")
        text = self.get(ours, "/metrics")
        self.call("promtool", "check", "metrics", stdin=text)
        rules = SOURCE / "etc" / "alerts.yml"
        self.assertEqual(
            [each for each in re.findall(r"weft_\w+", rules.read_text()) if f"\n{each}".encode() not in text], [])
        self.call("promtool", "test", "rules", SOURCE / "tests" / "osmsim" / "alerts.yml")

        conf = {"global": {"evaluation_interval": "200ms"}, "rule_files": [str(rules)], "scrape_configs": [
            {"job_name": "weft", "scrape_interval": "200ms", "static_configs": [{"targets": [f"127.0.0.1:{ours}"]}]}]}
        self.spawn("prometheus", "--config.file", self.write("prometheus.yml", json.dumps(conf)),
                   "--storage.tsdb.path", self.dir / "data", "--web.listen-address", f"127.0.0.1:{theirs}")

        def query(expression):
            reply = self.get(theirs, "/api/v1/query?query=" + urllib.parse.quote(expression))
            return [float(row["value"][1]) for row in json.loads(reply)["data"]["result"]] if reply else []

        wait_for(lambda: query('weft_links{state="active"}') == [19], "a scrape")
        self.assertEqual([query(each) for each in ("weft_repairs_total", "count(weft_port_symbol_errors_total)")],
                         [[1], [38]])

        self.ctl("off", "host5")
        self.ctl("off", "leaf4")
        wait_for(lambda: all(query(f'ALERTS{{alertname="{alert}",subject="{subject}"}}') for alert, subject in (
            ("HostLost", "host5"), ("CableLost", "leaf2:7"), ("SwitchLost", "leaf4"))), "the alerts")
        self.assertEqual(query('weft_link_trouble{from="leaf2",from_port="7",to="spine1",state="absent"}'), [1])
        self.assertEqual(query('weft_port_info{node="leaf1",port="7",peer="spine1",peer_port="1"}'), [1])
        for panel in json.loads((SOURCE / "etc" / "grafana.json").read_text())["panels"]:
            expression = panel["targets"][0]["expr"].replace("$job", "weft").replace("$__rate_interval", "1m")
            wait_for(lambda: query(expression), panel["title"])


unittest.main()
