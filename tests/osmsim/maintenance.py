"""A bad cable from start to end, drains, and a standby's answers. infiniband-diags judge the ports."""
import getpass
import re
import unittest

from served import OPENSM, OSMCTL, SAMPLE, TENANTS, Served, wait_for
import rig

COUNTING = "perfmgr TRUE\nperfmgr_sweep_time_s 1\n"


class Site(Served):
    def start(self, conf="", topology=SAMPLE):
        self.serve(topology)
        self.flags = "-F", self.write("conf", conf), *(("-P", TENANTS) if topology == SAMPLE else ())
        self.first = re.search(r'^Ca\s+1 "([^"]+)"', topology.read_text(), re.M)[1]
        return self.manage(OPENSM, *self.flags, host=self.first)

    def lid(self, node):
        return self.osmctl("nodes", node)["nodes"][0]["lid"]

    def port_state(self, switch, port):
        said = self.on(self.first, "ibportstate", self.lid(switch), port, "query")
        return re.search(r"^LinkState:\.+(\w+)\nPhysLinkState:\.+(\w+)", said, re.M).groups()

    def carries_hosts(self, switch, port):
        return bool(re.search(rf"^0x\w+ 0*{port} : \(Channel", self.on(self.first, "ibroute", self.lid(switch)), re.M))

    def warnings(self):
        return re.findall(r" (?:warning|error) ([\w.]+):", self.log.read_text())

    def drains(self):
        return self.osmctl("status", status=None)["drains"]

    def await_counts(self):
        wait_for(lambda: len(self.osmctl("counters")["counters"]) == 2 * len(self.osmctl("links")["links"]), "counts")


class Cables(Site):
    def test_a_bad_cable_from_start_to_end(self):
        self.start(COUNTING)
        self.await_counts()
        self.ctl("count", "leaf2", 8, "symbol_errors", 3)
        self.ctl("count", "spine1", 3, "symbol_errors", 500)
        wait_for(lambda: len(self.osmctl("counters", "--errors")["counters"]) == 2, "the errors")
        worst, other = self.osmctl("counters", "--errors")["counters"]
        self.assertEqual({(worst[end], worst[end + "_port"]) for end in ("from", "to")}, {("leaf3", 7), ("spine1", 3)})
        self.assertGreater(worst["errors_per_minute"], other["errors_per_minute"])
        self.assertIn("leaf3:7", self.osmctl("health", status=1)["faults"][0]["message"])
        self.assertIn("leaf3", self.call(OSMCTL, "path", "host[1-3]", "host[7-9]", status=None))
        before = self.warnings()

        self.osmctl("drain", "leaf3:7", "--reason", "ticket 12")
        self.assertFalse(self.carries_hosts("leaf3", 7))
        self.osmctl("port", "disable", "leaf3:7")
        self.assertEqual(self.port_state("leaf3", 7), ("Down", "Disabled"))
        self.assertIn("enable first", self.osmctl("undrain", "leaf3:7", status=1)["error"])
        self.osmctl("port", "enable", "leaf3:7")
        self.assertEqual(self.port_state("leaf3", 7), ("Active", "LinkUp"))
        self.ctl("set", "leaf3", "drop_errors=1")
        self.osmctl("port", "reset", "leaf3:7")
        self.assertEqual(self.port_state("leaf3", 7), ("Active", "LinkUp"))
        self.assertRegex(self.on("host1", "perfquery", self.lid("leaf3"), 7), r"LinkDownedCounter:\.+1\n")
        self.assertFalse(self.carries_hosts("leaf3", 7))
        self.osmctl("counters", "--zero", "leaf3:7")
        self.assertRegex(self.on("host1", "perfquery", self.lid("spine1"), 3), r"SymbolErrorCounter:\.+0\n")
        self.assertRegex(self.on("host1", "perfquery", self.lid("leaf2"), 8), r"SymbolErrorCounter:\.+3\n")
        self.osmctl("port", "readmit", "leaf3:7")
        self.assertTrue(self.carries_hosts("leaf3", 7))
        self.assertEqual(self.warnings(), before)
        self.assertNotIn("leaf3", str(self.osmctl("health", status=1)["faults"]))

    def test_a_port_stays_disabled_through_restarts(self):
        manager = self.start()
        self.osmctl("port", "disable", "host5")
        self.assertEqual(self.port_state("leaf2", 2), ("Down", "Disabled"))
        self.stop(manager)
        self.ctl("reset", "leaf2")
        self.manage(OPENSM, *self.flags)
        self.assertEqual(self.port_state("leaf2", 2), ("Down", "Disabled"))
        self.osmctl("port", "enable", "host5")
        self.assertEqual(self.port_state("leaf2", 2), ("Active", "LinkUp"))
        self.assertEqual(self.drains(), [])

    def test_the_manager_never_cuts_itself_off(self):
        self.start()
        for words in ["leaf1:1"], ["host1"], ["leaf1:7", "leaf1:8"]:
            self.assertIn("even --force", self.osmctl("port", "disable", "--force", *words, status=1)["error"])
        self.assertIn("host[7-9]", self.osmctl("port", "disable", "leaf3:7", "leaf3:8", status=1)["error"])
        self.assertEqual(self.on("host1", "iblinkinfo").count("Active"), 40)

    def test_a_damped_port_is_readmitted(self):
        self.start()
        for flap in range(4):
            for order, event in ("cut", "link.down"), ("mend", "link.up"):
                self.ctl(order, "leaf3", 7)
                self.osmctl("sweep", "light")
        self.assertEqual(self.osmctl("links", "leaf3:7")["links"][0]["state"], "damped")
        self.assertFalse(self.carries_hosts("leaf3", 7))
        self.osmctl("port", "readmit", "leaf3:7")
        self.assertTrue(self.carries_hosts("leaf3", 7))

    def test_isolation_keeps_to_its_share(self):
        self.start(COUNTING + "isolate_bad_links TRUE\n")
        self.await_counts()
        for switch, port, errors in ("leaf3", 7, 900), ("leaf3", 8, 500), ("leaf2", 7, 100), ("leaf2", 1, 5000):
            self.ctl("count", switch, port, "symbol_errors", errors)
        wait_for(lambda: self.log.read_text().count("link.kept") >= 2, "the two that stay")
        self.osmctl("sweep", "light")
        self.assertEqual([(drain["state"], drain["user"]) for drain in self.drains()],
                         [("isolated", "isolate_bad_links")])
        self.assertEqual([self.carries_hosts("leaf3", port) for port in (7, 8)], [False, True])
        self.assertIn("link.isolated", [fault["kind"] for fault in self.osmctl("health", status=1)["faults"]])


class Drains(Site):
    def test_who_when_and_why_outlast_a_restart(self):
        manager = self.start()
        trial = self.osmctl("drain", "--dry-run", "spine1")
        self.assertEqual([row["would_be_in_use"] for row in trial["switches"]], [1] * 4)
        self.assertTrue(self.carries_hosts("leaf2", 7))
        self.osmctl("drain", "spine1", "--reason", 'new # "firmware"\tnow')
        drain, = self.drains()
        self.assertEqual((drain["user"], drain["reason"]), (getpass.getuser(), 'new # "firmware"\\x09now'))
        self.assertRegex(drain["since"], r"^20\d\d-")
        self.ctl("off", "spine1")
        self.osmctl("sweep", "light")
        self.assertEqual(self.warnings(), [])
        self.stop(manager)
        self.manage(OPENSM, *self.flags)
        self.assertEqual(self.drains(), [drain])
        self.assertNotIn("switch.absent", str(self.osmctl("health", status=1)))
        self.assertIn("absent", self.osmctl("undrain", "spine1")["state"])
        self.assertEqual(self.osmctl("health", status=1)["faults"][0]["kind"], "switch.absent")

    def test_force_gives_the_hosts_up(self):
        self.start()
        self.assertIn("host[7-9]", self.osmctl("drain", "leaf3", status=1)["error"])
        self.assertEqual(self.osmctl("drain", "leaf3", "--force")["cuts_off"], "host[7-9]")
        self.ctl("off", "leaf3")
        self.osmctl("sweep", "light")
        self.assertEqual(self.warnings(), [])
        self.osmctl("status")

    def test_a_port_is_never_taken_for_a_lid(self):
        self.start()
        lid = self.lid("spine1")
        for command in ("drain",), ("undrain",), ("port", "readmit"), ("links",), ("forget",), ("health",):
            self.assertIn(f"spine1:{lid}", self.osmctl(*command, "spine1", lid, status=2)["error"])
            for ports in "leaf2:7,8", "leaf2:7,leaf3:7", "leaf2:[7-8]", "leaf2:7-8":
                self.assertIn("each port", self.osmctl(*command, ports, status=2)["error"])
        self.assertEqual(self.drains(), [])
        self.assertEqual(len(self.osmctl("nodes", lid, self.lid("leaf2"), "leaf3")["nodes"]), 3)
        self.assertEqual(self.osmctl("port", "disable", "host5", "--dry-run")["would_take_out"],
                         [{"name": "leaf2", "port": 2, "to": "host5"}])

    def test_patterns_name_switches(self):
        self.start(topology=self.write("net", rig.topology("fattree2:8")))
        self.osmctl("drain", "spine[1-2]")
        self.assertEqual(sorted(drain["name"] for drain in self.drains()), ["spine1", "spine2"])
        self.assertIn("would cut off", self.osmctl("drain", "spine*", status=1)["error"])
        self.osmctl("undrain", "spine*")
        self.assertEqual(self.drains(), [])


class Standby(Site):
    def test_it_answers_as_the_master_does(self):
        self.start()
        master = "--socket", self.dir / "opensm.sock"
        self.env |= {name: str(self.dir / "second") for name in ("OSM_CACHE_DIR", "RUNTIME_DIRECTORY")}
        self.manage(OPENSM, *self.flags, host="host9", until="sm.mirrored")

        def facts(*flags):
            def cable(link):
                return sorted((link[end], link[end + "_port"]) for end in ("from", "to"))

            return (sorted((node["name"], node["lid"]) for node in self.osmctl("nodes", *flags)["nodes"]),
                    sorted(map(cable, self.osmctl("links", *flags)["links"])),
                    sorted(port["name"] for port in self.osmctl("partitions", "red", *flags)["members"]),
                    self.osmctl("path", "host2", "host6", *flags)["hops"],
                    [node["name"] for node in self.osmctl("nodes", "--absent", *flags)["nodes"]])

        self.assertEqual(facts(), facts(*master))
        self.ctl("cut", "leaf2", 7)
        self.ctl("off", "host4")
        self.osmctl("sweep", "light", *master)
        wait_for(lambda: facts() == facts(*master), "the standby's news")
        self.assertEqual(self.osmctl("status")["state"], "standby")
        self.assertEqual(self.warnings(), [])


unittest.main()
