"""The fabric page in Chromium, from plans, dumps and a daemon on osmsim."""
import itertools
import math
import os
import re
import unittest

from served import OPENSM, SAMPLE, TENANTS, Served, free_port, need, wait_for
from browser import ENTER, ESCAPE, RIGHT, TAB, UP, Browser
from common import REAL
import rig

MARKUP = "</script><img src=x onerror=document.title=1>&amp;@DATA@"


def wired(cables, hosts):
    """A topology with those pairs of switches, and so many hosts on each switch that `hosts` names."""
    ports, text = {}, ""
    for a, b in [*cables, *((switch, f"h{switch}-{i}") for switch, n in hosts.items() for i in range(n))]:
        near, far = ports.setdefault(a, []), ports.setdefault(b, [])
        near.append((b, len(far) + 1))
        far.append((a, len(near)))
    for name, peers in ports.items():
        text += f'\n{"Ca" if name[0] == "h" else "Switch"} {len(peers)} "{name}"\n'
        text += "".join(f'[{port}] "{peer}"[{far}]\n' for port, (peer, far) in enumerate(peers, 1))
    return text


class Page(Served):
    @classmethod
    def setUpClass(cls):
        need("chromium", "chromedriver")
        # A new process for each page would cost more than the tests do.
        cls.browser = Browser("--disable-site-isolation-trials", "--disable-features=BackForwardCache,RenderDocument,"
                              "ProactivelySwapBrowsingInstance,SpareRendererForSitePerProcess")
        cls.addClassCleanup(cls.browser.close)
        cls.browser.watch_canvas()

    def tearDown(self):
        if "WEFT_SCREENSHOTS" in os.environ:
            self.browser.save(f"{os.environ['WEFT_SCREENSHOTS']}/{self._testMethodName}.png")
        self.browser.set_screen()
        self.assertEqual(self.browser.complaints(), [])

    def open(self, *flags, net=None):
        self.osmctl("report", *flags, *(("--topology", self.write("net", net)) if net else ()))
        self.browser.open((self.dir / "fabric.html").as_uri())

    def text(self, selector):
        return "\n".join(self.browser.texts(selector))

    def expect(self, text, selector="#selected"):
        """Returns the details of the selection."""
        wait_for(lambda: text in self.text(selector), f"{text!r} in {selector}")
        return self.text("#details")

    def find(self, word, title):
        self.browser.click("h1")
        self.browser.press(ESCAPE + "/")
        self.browser.devtools("Input.insertText", text=word)
        self.browser.press(ENTER)
        shown, details = self.browser.texts("#selected, #details")
        self.assertIn(title, shown)
        return details

    def rows(self, name):
        self.browser.click(f"#tabs [value={name}]")
        return self.browser.run("[...list.querySelectorAll('tbody tr')].map((row) => "
                                "[...row.cells].map((cell) => cell.textContent))")

    def labels(self):
        return self.browser.run("drawn.texts")

    def place(self):
        return self.browser.run("location.hash"), self.text("#selected"), self.labels()

    def test_what_a_plan_takes_out_is_absent(self):
        self.open("--topology", SAMPLE, "-P", TENANTS, "--without", "leaf3", "--without", "leaf2:7")
        self.assertEqual(self.text("#verdict"), "1 error and 1 warning")
        self.assertRegex(self.text("#source"), r"Made \d{4}-.*two-tenants.topo.*without leaf3, leaf2:7")
        self.assertLessEqual({"leaf3", "host8", "leaf2:7 to spine1:2"}, {row[0] for row in self.rows("Absent")})
        self.assertEqual(self.browser.run("drawn.dashed"), 3)
        self.browser.click("#worst a")
        self.assertIn("3 hosts hit", self.expect("switch.absent"))
        self.browser.click_picture(*self.labels()["leaf3"])
        self.expect("absentSwitch leaf3")
        (x1, y1), (x2, y2) = (self.labels()[name] for name in ("leaf2", "spine1"))
        self.browser.click_picture((x1 + x2) / 2, (y1 + y2) / 2)
        self.expect("absentCable leaf2:7 to spine1:2")

    def test_markup_stays_text(self):
        net = SAMPLE.read_text()
        for node in 'Switch 8 "leaf2"', 'Ca 1 "host12"':
            net = net.replace(node, f'{node} # "{MARKUP}"')
        self.open("-P", TENANTS, "--without", "0x0002c90200000020:7", net=net)
        for name in "Faults", "Cables", "Switches", "Adapters", "Absent":
            self.rows(name)
            self.browser.type("#list input", "onerror")
            self.expect(MARKUP, "#list tbody")
        self.find("onerror", "2 matches")
        self.assertEqual(sorted(map(int, re.findall(r"host(\d+)", self.find("blue", "Partition blue")))),
                         list(range(7, 12)))
        self.browser.type("#from", "host5")
        self.browser.type("#to", "host1")
        self.assertIn(MARKUP, self.expect("4 hops in partition red"))
        self.browser.type("#to", "host9")
        self.expect("cannot talk")
        self.assertEqual((self.browser.run("document.title"), self.text("img")), ("1 warning · Fabric", ""))

    def test_anything_is_one_search_away(self):
        self.open(net=rig.topology("fattree2:8 --rails 4"))
        name, _, lid, guid = self.rows("Adapters")[5][:4]
        server, digits = name.split()[0], guid[2:]
        for word in (server.upper(), f"{server}.example.org", lid, f"lid {int(lid):#x}", guid.upper(), digits,
                     digits.lstrip("0"), ":".join(re.findall("..", digits)), ":".join(re.findall("....", digits)),
                     "fe80::" + ":".join(f"{int(part, 16):x}" for part in re.findall("....", digits))):
            self.assertRegex(self.find(word, f"Host {server}"), "4 adapter ports.*Planned LID")
        self.assertIn("spine0", self.find("leaf3:5", "Cable "))
        self.find("leaf[1-3,6]", "4 matches")
        self.find(f"{server}.example.org,leaf[1-3,6], spine0", "6 matches")
        self.browser.type("#q", "leaf5")
        self.expect("Switch leaf5")
        self.find("0xffff", "Partition Default")
        self.find("(nobody[", "No match")

    def test_a_dump_keeps_its_lids_and_gets_a_verdict(self):
        self.open(net=SAMPLE.read_text().replace('[1] "leaf4"[3] # 4xHDR', '[1] "leaf4"[3] # lid 700 lmc 1 1xSDR'))
        self.assertIn("LID in the dump700 to 701", self.find("701", "Host host12"))
        self.assertIn("LID in the dumpnone", self.find("host1", "Host host1"))
        self.find("lid 2", "No match")
        self.assertIn("leaf4:3 to host12 runs at 1x SDR", self.text("#worst"))
        self.rows("Cables")
        self.browser.type("#list input", "sdr")
        self.assertEqual([row[0] for row in self.rows("Cables")], ["leaf4:3 to host12"])

    def test_small_fabrics_get_proper_words(self):
        self.open(net=wired([], {"only": 1}))
        self.assertEqual(self.text("#size"), "1 switch, 1 host, 1 cable")
        self.open(net=wired([("h1", "h2")], {}))
        self.assertNotRegex(self.browser.run("document.body.innerText"), "null|undefined|NaN|false")
        self.assertLessEqual({"h1", "h2"}, set(self.labels()))

    def test_what_has_no_name_goes_by_one_number(self):
        guid = "0x0002c903000000c0"
        net = SAMPLE.read_text().replace('Ca 1 "host12"', 'Ca 1 "host12" # "MT4123 ConnectX6 Mellanox Technologies"')
        self.open("-P", self.write("rules", "=0x10: ALL;\n"),
                  net=net.replace('[1] "leaf4"[3] # 4xHDR', '[1] "leaf4"[3] # 1xSDR'))
        self.assertIn(f"leaf4:3 to {guid} runs", self.text("#worst"))
        self.assertIn(f"leaf4:3 to {guid}", [row[0] for row in self.rows("Cables")])
        self.assertIn(["0x0010", "0x0010"], [row[:2] for row in self.rows("Partitions")])

    def test_islands_that_are_not_drawn_are_counted(self):
        self.open("--without", "a:1", net=wired([], {"a": 3, "b": 1}))
        self.assertEqual(self.text("#size"), "1 switch, 2 hosts, 2 cables. "
                         "This is only the largest part of the file; 2 nodes have no way to it")

    def test_a_leaf_without_hosts_is_a_leaf(self):
        net = wired(itertools.product(["ash", "elm", "fir"], ["north", "south"]), {"ash": 4, "elm": 4})
        self.open(net=net.replace('1 "hash-0"', '1 "hash-0" # "étage-du-vieux-café"'))
        at = self.labels()
        self.assertIn("étage-du-vieux-café", at)
        self.assertEqual(at["fir"][1], at["ash"][1])
        self.assertLess(at["north"][1], at["ash"][1])

    def test_no_switch_hides_another_or_a_cable(self):
        groups = [[f"{group}{i}" for i in range(5)] for group in "abcd"]
        dragonfly = [pair for group in groups for pair in itertools.combinations(group, 2)] + [
            (groups[g][h], groups[h][g]) for g, h in itertools.combinations(range(4), 2)]
        for net, cut in ((rig.topology("torus:4x4:1"), "sw0-1:3"), (rig.topology("random:12:3:1"), "sw3:2"),
                         (rig.topology("dragonfly+:3:4"), "group0-spine0:3"),
                         (wired(dragonfly, dict.fromkeys(sum(groups, []), 1)), "a1:5")):
            self.open("--without", cut, net=net)
            self.browser.click("#tabs [value=Switches]")
            at = self.labels()
            spots = [at[row[0]] for row in self.rows("Switches")]
            self.assertGreater(min(itertools.starmap(math.dist, itertools.combinations(spots, 2))), 30)
            # The absent cable is one within a level, and no box covers its red.
            self.assertGreater(self.browser.run(
                "new Uint32Array(picture.getContext('2d').getImageData(0, 0, picture.width, picture.height)"
                ".data.buffer).filter((pixel) => pixel === 0xff2e22cf).length"), 15, cut)

    def test_a_link_keeps_the_place_in_a_large_tree(self):
        self.open(net=re.sub(r'"(pod\d+-\w+)"', r'"MF0;hall-one-row-a-\1:MQM8700/U1"', rig.topology("fattree3:12")))
        self.assertLessEqual({"72 leaves", "72 spines", "36 cores"}, set(self.labels()))
        self.find("pod7-leaf3", "Switch hall-one-row-a-pod7-leaf3")
        self.browser.click("#closer")
        self.assertLessEqual({f"pod7-leaf{i}" for i in range(6)}, set(self.labels()))
        self.rows("Adapters")
        place = self.place()
        self.assertIn("pod7-leaf3", place[1])
        self.browser.open(self.browser.run("location.href"))
        self.assertEqual(self.place()[:2], place[:2])
        self.assertLess(math.dist(self.labels()["pod7-leaf0"], place[2]["pod7-leaf0"]), 1)
        self.browser.click(".paginate_button:last-of-type:not(.next)")
        self.assertEqual(self.rows("Adapters")[-1][0].split()[0], "node00432")
        self.find("node", "432 matches")
        for _ in range(2):
            self.browser.click("#details button")
        self.assertEqual(len(self.browser.texts("#details li")), 432)

    def test_a_phone_and_the_keyboard_reach_all(self):
        self.browser.set_screen(360, 740, "dark")
        self.open("--topology", SAMPLE, "--without", "leaf2:7")
        self.browser.press(TAB * 2 + ENTER)
        self.expect("link.absent")
        reached = []
        for _ in range(45):
            self.browser.press(TAB)
            reached.append(self.browser.run("document.activeElement.id || document.activeElement.textContent"))
            if reached[-1] == "picture":
                self.browser.press(ESCAPE + RIGHT * 2 + "+")
                self.assertRegex(self.place()[0], "zoom=2_")
                self.expect("Switch leaf2")
                self.browser.press(UP)
                self.expect("Switch spine1")
                break
        self.assertLessEqual({"from", "to", "Cables 20", "Hosts hit", "q", "closer", "picture"}, set(reached))
        for name in "Faults", "Cables", "Adapters":
            self.rows(name)
            self.assertEqual(self.browser.run("document.documentElement.scrollWidth"), 360)

    def test_a_daemon_shows_faults_and_measured_load(self):
        self.serve()
        self.ctl("set", "host2", "vports=2 vport_lids=1")
        self.manage(OPENSM, "-F", self.write("conf", "virt_enabled 2\nperfmgr TRUE\nperfmgr_sweep_time_s 1\n"))
        self.ctl("off", "leaf4")
        self.ctl("cut", "leaf2", 7)
        self.osmctl("accept", "sm.no_standby")
        wait_for(lambda: self.osmctl("nodes", "--absent")["nodes"] and self.osmctl("counters", "leaf3:8")["counters"],
                 "the loss and the first counts")
        self.ctl("count", "leaf1", 8, "symbol_errors", 900)
        wait_for(lambda: self.osmctl("health", "link.errors", status=None)["faults"], "the errors")
        words = itertools.count(1 << 30, 1 << 30)

        def has_traffic():
            self.ctl("count", "leaf3", 8, "words_sent", next(words))
            self.open()
            return self.rows("Cables")[0][3] != "0%"

        wait_for(has_traffic, "traffic")
        self.assertIn("leaf3:8", self.rows("Cables")[0][0])
        self.browser.click("th:last-child")
        self.assertIn("leaf2:8", self.rows("Cables")[0][0])
        self.assertRegex(self.text("#worst"), "^errorleaf4 is off.*leaf1:8 .* 900 errors.*leaf2:7 .* has no link.$")
        self.assertIn("1 accepted", self.text("#verdict"))
        self.assertIn("Last seen20", self.find("host11", "Host host11"))
        self.assertIn("host2 vf1", self.find(self.osmctl("nodes", "host2")["nodes"][1]["port_guid"], "Host host2"))
        self.assertIn("running manager", self.text("#source"))

    def test_the_served_page_keeps_current_and_keeps_its_place(self):
        need("openssl")
        users = self.write("users", "ann:" + self.call("openssl", "passwd", "-6", "secret"))
        self.serve()
        port = free_port()
        daemon = self.manage(OPENSM, "-F", self.write("conf", f"api_port {port}\napi_users_file {users}"))
        self.browser.open(f"http://ann:secret@127.0.0.1:{port}/")
        self.find("leaf2", "Switch leaf2")
        self.browser.click("#closer")
        self.rows("Absent")
        place = self.place()
        self.ctl("cut", "leaf2", 7)
        self.expect("leaf2:7 to spine1:2", "#list")
        self.assertIn("has no link", self.text("#details"))
        self.assertEqual(self.place(), place)
        self.stop(daemon)
        self.expect("out of date", "#stale")
        self.browser.open("about:blank")
        self.assertEqual([line for line in self.browser.complaints() if "Failed to load resource" not in line], [])

    def test_a_daemon_shows_single_points_of_failure(self):
        self.serve(self.write("net", wired([("a", "mid"), ("b", "mid"), ("c", "mid")], dict.fromkeys("abc", 2))))
        self.manage(OPENSM, host="ha-0")
        self.open()
        self.assertIn("fabric.single_point", [row[1] for row in self.rows("Faults")])

    @unittest.skipUnless(REAL.exists(), "no files of real sites")
    def test_real_dumps(self):
        for name, fault in (("grouping-2sw.topo", "1x SDR"), ("fdr10-8sw.topo", "ib1 has 7 uplinks"),
                            ("ndr-40sw.topo", "has 14 uplinks"), ("hdr-directors-400sw.log", "has 19 uplinks")):
            self.open("--topology", REAL / "topologies" / name)
            self.assertIn(fault, self.text("#worst"))
            self.browser.click("#worst a")
            self.assertIn("To do", self.text("#details"))
            switch, _, lid, guid = self.rows("Switches")[1][:4]
            self.assertRegex((REAL / "topologies" / name).read_text(errors="replace"), f'S-{guid[2:]}".* lid {lid} lmc')
            self.find(lid, f"Switch {switch}")


if __name__ == "__main__":
    unittest.main()
