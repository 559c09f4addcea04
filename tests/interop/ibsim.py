"""The daemon through libibumad on ibsim, judged by reading the fabric back."""
import os
import shutil
import signal
import unittest

from common import OPENSM, PEER, REAL, Case, need, wait_for
import rig

RULES = """Default=0x7fff: ALL=limited, 0x0002c90300000031=both;
red=0x10, defmember=full: 0x0002c90300000021, 0x0002c90300000031; red=0x10: 0x0002c90300000021=limited;
unnumbered: 0x0002c90300000021=full; unnumbered: 0x0002c90300000041=both;
0x30: ALL_CAS;
first=0x20, indx0: 0x0002c90300000041=full;
"""


class Ibsim(Case):
    def setUp(self):
        super().setUp()
        need("ibsim", PEER)

    def once(self, fabric, *flags, binary=OPENSM):
        manager = fabric.start(binary, "-o", *flags)
        self.assertEqual(manager.finish()["exit"], 0, manager.said())
        return manager

    def audit(self, fabric):
        audit = fabric.audit("--pkeys")
        self.assertTrue(rig.sound(audit) and not audit["credit_loop"], audit)
        return audit

    def test_shapes_come_up_sound(self):
        shapes = [("fattree3:6 --cut 9",), ("fattree2:8 --cut 3",), ("torus:3x3x4:1",), ("dragonfly+:3:4",),
                  ("random:24:4:2",), ("torus:4x5:2", "-l", 2)]
        if REAL.exists():
            shapes.append((str(REAL / "topologies" / "ndr-40sw.topo"),))
        for shape, *flags in shapes:
            with self.subTest(shape), rig.Fabric(shape) as fabric:
                self.once(fabric, *flags)
                self.audit(fabric)

    def test_a_whole_tree_carries_every_shift_at_full_speed(self):
        with rig.Fabric("fattree2:12") as fabric:
            self.once(fabric)
            self.assertEqual(self.audit(fabric)["shift_bandwidth"], 1)

    def test_partitions_mean_what_they_mean_to_opensm(self):
        for flags in [], ["-W"]:
            keys = []
            for binary in PEER, OPENSM:
                with rig.Fabric("fattree2:4") as fabric:
                    self.once(fabric, "-P", self.write("rules", RULES), *flags, binary=binary)
                    keys.append({guid: (set(port["pkeys"]), set(port["switch_pkeys"]))
                                 for guid, port in self.audit(fabric)["ports"].items()})
            # OpenSM's manual promises its own port full membership, whatever ALL says.
            keys[0]["0x0002c90300000011"] = ({0xffff, 0x30}, {0xffff, 0x30})
            self.assertEqual(*keys)

    def test_a_site_swaps_opensm_for_us_and_back(self):
        rules = self.write("rules", RULES.replace("ALL=limited", "ALL=limited, SELF=full"))
        with rig.Fabric("fattree3:4") as fabric:
            self.once(fabric, "-P", rules, "-R", "ftree", binary=PEER)
            before = self.audit(fabric)["ports"]
            ours = self.once(fabric, "-P", rules)
            self.assertEqual(ours.counts().lft_sets, 0, ours.said())
            self.assertEqual(self.audit(fabric)["ports"], before)
            # Only our guid2lid can now tell OpenSM the LID of a host that has lost it.
            fabric.console(f'Clear "{fabric.hosts[5]}"[1]\nReLink "{fabric.hosts[5]}"[1]')
            self.once(fabric, "-P", rules, "-R", "ftree", binary=PEER)
            self.assertEqual(self.audit(fabric)["ports"], before)

    def test_the_daemon_answers_repairs_and_stops(self):
        with rig.Fabric("fattree2:8") as fabric:
            manager = fabric.start(OPENSM, "-s", 0, "-p", 6)
            wait_for(lambda: "SUBNET UP" in manager.said(), "the subnet")
            self.assertRegex(fabric.run("sminfo", host=5).stdout, "priority 6 state 3 SMINFO_MASTER")
            self.assertRegex(fabric.run("sminfo", "-D", "0,1,1", host=1).stdout, "SMINFO_MASTER")
            fabric.console(f"Unlink {fabric.uplinks()[9]}")
            wait_for(lambda: "1 link lost" in manager.said(), "the repair")
            self.audit(fabric)
            manager.process.send_signal(signal.SIGTERM)
            self.assertEqual(manager.process.wait(), 0, manager.said())

    def test_saquery_and_osmtest_pass(self):
        with rig.Fabric("fattree2:4") as fabric:
            manager = fabric.start(OPENSM, "-s", 0)
            wait_for(lambda: "SUBNET UP" in manager.said(), "the subnet")
            for query in ("-c", "-s", "-g", "NR 2", "PIR 2/1", "PR --slid 1 --dlid 5", "--src-to-dst 1:5", "LR", "SWIR",
                          "SMIR", "LFTR", "SL2VL", "VLAR", "GIR", "MCMR", "--smkey 1 PKTR",
                          "--sgid-to-dgid fe80::2:c903:0:11-fe80::2:c903:0:21"):
                done = fabric.run("saquery", *query.split(), host=3)
                self.assertTrue(done.returncode == 0 and "...." in done.stdout, (query, done))
            for flow in "c", "m -M 2", "m -M 4", "e", "t", "q", "f -s 1", "f -s 2", "f -s 3", "f -s 4":
                done = fabric.run("osmtest", "-f", *flow.split(), "-i", "inventory", "-l", "/dev/null", host=3)
                self.assertIn('" PASS', done.stdout, flow)

    def test_we_leave_a_running_opensm_alone(self):
        with rig.Fabric("fattree2:4") as fabric:
            peer = fabric.start(PEER, "-d2", name="peer")
            wait_for(lambda: "SUBNET UP" in peer.said(), "OpenSM")
            ours = fabric.start(OPENSM, "-o", host=3)
            self.assertEqual(ours.finish()["exit"], 1)
            self.assertIn("Standing by", ours.said())
            self.assertEqual(ours.counts().sets, 0)

    def test_we_and_opensm_take_turns(self):
        """Each hands over to the other's higher priority, and takes over when the other dies."""
        quick = self.write("quick", "sminfo_polling_timeout 300\npolling_retry_number 3\n")
        for low, high in (PEER, OPENSM), (OPENSM, PEER), (OPENSM, OPENSM):
            with self.subTest(low=low, high=high), rig.Fabric("fattree2:4") as fabric:
                def is_master(priority):
                    return f"priority {priority} state 3" in fabric.run("sminfo", host=5).stdout

                # An OpenSM that finds a lower master sends a trap, and on ibsim waits for ever for the repress.
                priority = 12 if high == PEER else 1
                first = fabric.start(low, "-d2", "-F", quick, "-s", 1, "-p", priority, name="low")
                wait_for(lambda: is_master(priority), "the first master")
                second = fabric.start(high, "-d2", "-F", os.devnull, "-s", 1, "-p", 9, host=3, name="high")
                if high == PEER:
                    wait_for(lambda: "STANDBY" in second.said(), "the standby")
                    self.osmctl("priority", 1, "--socket", first.dir)
                wait_for(lambda: is_master(9) and "SUBNET UP" in second.said(), "the handover")
                self.audit(fabric)
                second.kill()
                wait_for(lambda: is_master(1), "the takeover")
                wait_for(lambda: rig.sound(fabric.audit()), "one SM LID")

    def test_ibdmchk_reads_our_dumps(self):
        need("ibdmchk")
        with rig.Fabric("torus:3x4:1") as fabric:
            shutil.copytree(self.once(fabric, "-D", "0x43").dir, self.dir, dirs_exist_ok=True)
        # It crashes after its verdict, so only a line buffer lets that out.
        said = self.call("stdbuf", "-oL", "ibdmchk", "-s", "opensm-subnet.lst", "-f", "opensm.fdbs",
                         "-m", "opensm.mcfdbs", status=None)
        self.assertIn("Scanned:132 CA to CA paths", said)
        self.assertIn("no credit loops found", said)


if __name__ == "__main__":
    unittest.main()
