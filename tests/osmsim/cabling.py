"""The cabling plan: as a dump and as spreadsheets save it, for verify and for the daemon."""
import csv
import json
import re
import unittest

from served import OPENSM, OSMCTL, SAMPLE, SOURCE, Served, wait_for
from common import REAL
import rig

# The first rack of the sample fabric.
RACK = [["leaf1", "1", "host1", "1"], ["leaf1", "2", "host2", "1"], ["leaf1", "3", "host3", "1"],
        ["leaf1", "7", "spine1", "1"], ["leaf1", "8", "spine2", "1"]]
HEAD = ["from", "from_port", "to", "to_port"]
SERVERS = """
Switch 8 "a" # "MF0;leaf-a:MQM9700/U1"
[1] "g1"[1] # 4xNDR
[2] "g2"[1] # 2xNDR
[3] "g3"[1] # 4xHDR
Ca 1 "g1" # "gpu01 mlx5_0"
Ca 1 "g2" # "gpu01 mlx5_1"
caguid=0x0002090300001230
Ca 1 "g3" # "gpu02.example.org mlx5_0"
"""


def sheet(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


class Plans(Served):
    """These need no fabric, only its dump."""

    def judge(self, plan, topology=SAMPLE, status=0):
        return self.osmctl("verify", "--topology", topology, "--expect", self.write("plan", plan), status=status)

    def faults(self, plan, topology=SAMPLE):
        return [(row["fault"], row["line"]) for row in self.judge(plan, topology, status=1)["cables"]]

    def test_a_sheet_loads_however_it_was_saved(self):
        rows = [HEAD, *RACK]
        for name, plan in {
                "plain": sheet(rows), "no headings": sheet(RACK), "no last line end": sheet(rows)[:-1],
                "Excel's UTF-8": "\ufeff" + sheet(rows, end="\r\n"), "an old Mac": sheet(rows, end="\r"),
                "Unicode text": sheet(rows, "\t", "\r\n").encode("utf-16"),
                "big-endian": ("\ufeff" + sheet(rows)).encode("utf-16-be"),
                "semicolons": "sep=;\n" + sheet(rows, ";"), "blanks": sheet(rows, " ,\u00a0"),
                "quotes": sheet([f'"{cell}"' for cell in row] for row in rows),
                "title and sum": sheet([["Rack", "12", "Hall", "3"], [""] * 4, *rows, [""] * 4, ["Sum", "", "", "5"]]),
                "remarks": sheet([HEAD + ["Note"], *(row + ['"a, ""b""\nc"'] for row in RACK)]),
                "a code page": sheet([HEAD + ["Länge"], *(row + ["3 m ±"] for row in RACK)]).encode("cp1252"),
                "other headings": sheet([["Rack", "Dest Port", "Source Device", "Dest. Device", "Source Port #"],
                                         *(["R1", d, a, c, b] for a, b, c, d in RACK)]),
                "two rows of headings": sheet([["Switch side", "", "Far side", ""], ["Name", "Port"] * 2, *RACK]),
                "headings again": sheet([HEAD, *RACK[:3], ["Uplinks", "", "", ""], HEAD, *RACK[3:]]),
                "merged cells": sheet([HEAD, RACK[0], *(["", *row[1:]] for row in RACK[1:])]),
                "spare ports": sheet([*rows, ["leaf1", "4", "", ""], ["leaf1", "5", "spare", "-"]]),
                "both ways": sheet([*rows, *(row[2:] + row[:2] for row in RACK)]),
                "ports as numbers": sheet([HEAD, *([a.upper(), f"0{b}", c, f"{d}.0"] for a, b, c, d in RACK)]),
                "floats alone": sheet([a, f"{b}.0", c, f"{d}.0"] for a, b, c, d in RACK),
                "ports as words": sheet([HEAD, *([a, f"U1/P{b}", c, f"Port {d}"] for a, b, c, d in RACK)]),
                "numbered headings": sheet([["Switch 1", "Port 1", "Switch 2", "Port 2"],
                                            *([a, f"Port {b}", c, f"Port {d}"] for a, b, c, d in RACK)]),
                "ports in the names": sheet([["A", "Z"], *([f"{a}:{b}", f"{c}:{d}"] for a, b, c, d in RACK)]),
                "no far ports": sheet([["Switch", "Port", "Peer"], *(row[:3] for row in RACK)]),
        }.items():
            with self.subTest(name):
                answer = self.judge(plan)
                self.assertEqual((answer["cables_as_planned"], answer["cables_outside_the_plan"]), (5, 15))

    def test_hosts_adapters_and_guids(self):
        servers = self.write("servers", SERVERS)
        for rows in ("leaf-a,1,gpu01,\nleaf-a,2,gpu01,\nleaf-a,3,gpu02,1",
                     "LEAF-A,1,gpu01,mlx5_0\nleaf-a,2,gpu01 mlx5_1,1\nleaf-a,3,gpu02,mlx5_0/1",
                     "leaf-a,,gpu01.example.org,\nleaf-a,,gpu01,\nleaf-a,3,0x0002090300001231,1",
                     "leaf-a,1,gpu01,\nleaf-a,2,gpu01,\n0x200000,3,=\"0002090300001230\",1"):
            self.assertEqual(self.judge(sheet([HEAD]) + rows, servers)["cables_as_planned"], 3, rows)
        head = "switch,port,host,hca,guid\nleaf-a,1,gpu01,mlx5_0,\nleaf-a,2,gpu01,mlx5_1,\n"
        for last in "gpu02,,2.0903E+12", ",,2090300001230", "renamed,,0002:0903:0000:1230":
            self.assertEqual(self.judge(f"{head}leaf-a,3,{last}", servers)["cables_as_planned"], 3, last)
        self.assertEqual(self.faults(sheet([HEAD]) + "leaf-a,1,gpu01,mlx5_1\nleaf-a,2,gpu01,mlx5_0\nleaf-a,3,gpu02,",
                                     servers), [("miswired", 2), ("miswired", 3)])
        self.assertEqual(self.faults("from,to\nleaf-a,gpu02\n" + "leaf-a,gpu01\n" * 3, servers), [("missing", 5)])

    def test_a_missing_adapter_is_not_blamed_on_its_neighbour(self):
        servers = self.write("servers", SERVERS.replace('[1] "g1"[1] # 4xNDR\n', ""))
        self.assertEqual(self.faults("switch,port,host\nleaf-a,1,gpu01\nleaf-a,2,gpu01\nleaf-a,3,gpu02", servers),
                         [("missing", 2)])

    def test_a_dump_with_tabs_is_no_sheet(self):
        dump = 'Switch\t8 "a"\t# "leaf"\n[1]\t"b"[1]\nCa\t1 "b"\t# "server"\n'
        self.assertEqual(self.judge(dump, self.write("dump", dump))["cables_as_planned"], 1)

    def test_the_manuals_sheet(self):
        plan = re.search(r"```csv\n(.*?)```", (SOURCE / "doc" / "cabling.md").read_text(), re.S)[1]
        self.assertEqual(self.judge(plan + "leaf1,3,host3\nleaf1,8,spine2")["cables_as_planned"], 5)

    def test_speed_and_width_are_compared(self):
        servers = self.write("servers", SERVERS)
        plan = "from,port,to,speed,width\nleaf-a,1,gpu01,{}\nleaf-a,2,gpu01,{}\nleaf-a,3,gpu02,{}\n"
        for rates in (("NDR,4x", "ndr,2", "HDR,x4"), ("4xNDR", "NDR200", "4X HDR"), ("400G", "200 Gb/s", "200"),
                      ("", ",2x", "HDR (200G)")):
            self.assertEqual(self.judge(plan.format(*rates), servers)["cables_as_planned"], 3, rates)
        for rate in "4xNDR", "NDR,4x", "NDR400":
            self.assertEqual(self.faults(plan.format(*[rate] * 3), servers), [("width", 3), ("speed", 4)])
        wrong = self.judge(re.sub("[24]x[HN]DR", "4xNDR", SERVERS), servers, status=1)["cables"]
        self.assertEqual([(row["fault"], row["expected"][-6:], row["found"][-6:]) for row in wrong],
                         [("width", "4x NDR", "2x NDR"), ("speed", "4x NDR", "4x HDR")])
        self.judge(re.sub("# [24]x[HN]DR", "", SERVERS), servers)

    def test_a_racks_plan_shows_only_that_racks_faults(self):
        self.assertEqual(self.faults(sheet([HEAD, RACK[0], ["leaf1", "4", "host99", "1"], ["leaf1", "3", "host2", "1"],
                                            RACK[3]])), [("missing", 3), ("miswired", 4), ("extra", None)])
        self.assertEqual(self.faults(sheet([HEAD, *RACK[1:]])), [("extra", None)])
        self.assertEqual(self.judge(sheet([HEAD, *RACK[:3]]))["cables_outside_the_plan"], 17)
        trunks = [[f"leaf{leaf}", str(6 + spine), f"spine{spine}", str(leaf)] for leaf in (1, 2) for spine in (1, 2)]
        self.assertEqual(self.judge(sheet(trunks))["cables_as_planned"], 4)

    def test_a_whole_plan_shows_a_strange_switch(self):
        grown = SAMPLE.read_text() + '\nSwitch 8 "strange"\n[1] "spine1"[6]\n'
        self.assertEqual(self.faults(SAMPLE.read_text(), self.write("grown", grown)), [("extra", None)])

    def test_what_cannot_be_read_is_named(self):
        head = "from,from_port,to,to_port,speed,width,to_guid\nleaf1,1,host1,1\n"
        for why, plan in {
                "3: the spreadsheet has made the number 2,0903E+12": head + 'leaf1,2,"2,0903E+12",1',
                "3: '01-Feb' is no port": head + "leaf1,01-Feb,host2,1", "3: '0' is no port": head + "leaf1,0,host2,1",
                "3: '1/2/1' is no port": head + "leaf1,1/2/1,host2,1", "3: 'fast' is no": head + "leaf1,2,host2,1,fast",
                "3: '3x' is no width": head + "leaf1,2,host2,1,,3x", "3: 'xyz' is no GUID": head + "leaf1,2,h,1,,,xyz",
                "3: a quote opens": head + 'leaf1,2,"host2,1\nleaf1,3,host3,1', "3: one end": head + "leaf1,2,,1",
                "3: a cell is past": head + f"leaf1,2,{'x' * 500},1", "lists no cable": sheet([HEAD]),
                "1: these headings": "name,switch,port,host,port\n", "no cables found": "Bon;jour\n",
                "as CSV": b"PK\3\4\24\0\0\0",
        }.items():
            self.assertIn(why, self.judge(plan, status=2)["error"])

    @unittest.skipUnless(REAL.exists(), "no files of real sites")
    def test_one_leaf_of_a_real_site(self):
        dump = REAL / "topologies" / "ndr-40sw.topo"
        head, *rows = csv.reader(self.call(OSMCTL, "topology", "--topology", dump, "--format", "csv").splitlines())
        rack = [row[:6] for row in rows if "A09-P1-IBLEAF-04-04" in str(row)]
        for row in rack:
            row[0], row[2] = (re.sub(r"MF0;(.*):.*", r"\1", name) for name in (row[0], row[2]))
        rack[0][1], rack[1][1], rack[2][4] = rack[1][1], rack[0][1], "XDR"
        self.assertEqual(self.faults(sheet([head[:6], *rack]), dump),
                         [("miswired", 2), ("miswired", 3), ("speed", 4)])


class Live(Served):
    def faults(self):
        return sorted((row["event"], row["message"]) for row in self.osmctl("status", status=None)["findings"]
                      if row["event"].startswith("cabling."))

    def expect(self, *kinds):
        wait_for(lambda: [kind for kind, _ in self.faults()] == [f"cabling.{kind}" for kind in kinds], kinds)
        return [message for _, message in self.faults()]

    def test_the_daemon_holds_the_fabric_against_the_plan(self):
        lacking = [["leaf9", str(port), f"gpu{port}", "1"] for port in range(1, 6)]
        plan = self.write("plan.csv", sheet([HEAD + ["speed"], RACK[0] + ["NDR"], *RACK[1:], *lacking]))
        self.serve()
        self.manage(OPENSM, "-F", self.write("conf", f"expected_topology_file {plan}\n"))
        missing, speed = self.expect("missing", "speed")
        self.assertIn('"leaf9" has 5 cables', missing)
        self.assertRegex(speed, '"leaf1".* port 1 leads to "host1".* at 4x HDR, but line 2 .* at NDR')
        self.osmctl("status")
        plan.write_text(sheet([HEAD, *RACK]))
        self.osmctl("reload")
        self.expect()
        self.ctl("cut", "leaf1", 7)
        self.assertIn('"spine1" port 1, on line 5', self.expect("missing")[0])
        plan.write_text(sheet([HEAD, ["leaf1", "7 Jan", "spine1", "1"]]))
        self.assertIn("plan.csv:2:", json.dumps(self.osmctl("reload", status=1)))
        self.expect("error", "missing")

    def test_a_subnet_comes_up_without_its_plan(self):
        conf = self.write("conf", f"expected_topology_file {self.write('plan', 'nonsense')}\n")
        self.assertIn("no cables found", self.call(OPENSM, "--check_config", "-F", conf, status=1))
        self.serve()
        self.manage(OPENSM, "-F", conf)
        self.expect("unread")
        self.logged("no cables found")

    def test_verify_counts_all_broken_routes(self):
        text = rig.topology("fattree2:4")
        hosts = re.findall(r'^Ca\s+1 "(H-\w+)"', text, re.M)
        self.serve(self.write("net", text))
        manager = self.manage(OPENSM, host=hosts[0])
        ports = [node for node in self.osmctl("nodes")["nodes"] if node["type"] == "adapter"]
        trunks = [link for link in self.osmctl("links")["links"] if "spine" in link["from"] + link["to"]]
        cut = [trunks[0], next(link for link in trunks[::-1] if link["from"] != trunks[0]["from"])]
        ends = {(link[end], link[end + "_port"]) for link in cut for end in ("from", "to")}
        lost = sum(any((hop["from"], hop["from_port"]) in ends
                       for hop in self.osmctl("path", a["lid"], b["lid"])["hops"])
                   for a in ports for b in ports if a is not b)
        whole = json.loads(self.on(hosts[0], OSMCTL, "verify", "--json", errors=False))
        self.stop(manager)
        for link in cut:
            self.ctl("cut", link["from"], link["from_port"])
        hurt = json.loads(self.on(hosts[0], OSMCTL, "verify", "--json", "--expect", "net", status=1, errors=False))
        self.assertEqual([whole[key] for key in ("faults_found", "broken_routes", "host_pairs_cut_off")], [0, 0, 0])
        self.assertEqual(hurt["host_pairs_cut_off"], lost)
        self.assertEqual({re.search(r'ends at "([^"]+)', row["message"])[1] for row in hurt["findings"]},
                         {name for name, _ in ends})
        self.assertEqual(hurt["faults_found"], len(hurt["findings"]) + 2)
        self.assertFalse(hurt["credit_loop"])
        self.assertTrue(0 < hurt["random_bandwidth"] < whole["random_bandwidth"])


unittest.main()
