"""QoS and counters on ibsim, beside Debian's OpenSM."""
import random
import re
import unittest

from common import OPENSM, PEER, REAL, Case, need, wait_for
import rig

TABLES = ["", "qos_high_limit 6\nqos_vlarb_high 0:4,5:9\nqos_ca_sl2vl 0,1,2,3,4,5,6,7,15\n"
          "qos_swe_max_vls 8\nqos_swe_vlarb_low 0:0,1:64,2:128,3:192,4:0,5:64,6:64,7:64,8:1\nqos_swe_sl2vl 7,6,5,4\n"]
RULES = "Default=0x7fff: ALL=full;\nred=0x10, sl=6: 0x0002c90300000021=full, 0x0002c90300000031=full, SELF=full;\n"
GUIDS = [0x0002c90300000011 + 0x10 * n for n in range(4)]


def policy(seed):
    rng = random.Random(seed)

    def block(name, *lines):
        return "\n".join([name, *lines, f"end-{name}"])

    # No port-name: it matches nothing in this OpenSM, whatever its manual says.
    members = [f"port-guid: {rng.choice(GUIDS):#x}", f"port-guid: {GUIDS[1]:#x}-{GUIDS[2]:#x}", "partition: red",
               "pkey: 0x10", "node-type: SELF", "node-type: SWITCH"]
    criteria = ["source: g0", "destination: g1", "destination: g2", "qos-class: 2-3", "pkey: 0x10",
                "service-id: 0x10000-0x10050"]
    ulps = ["sdp", "sdp, port-num 80", "rds", "iser", "ipoib", "ipoib, pkey 0x10", "any, service-id 0x6234",
            f"srp, target-port-guid {GUIDS[3]:#x}", f"any, source-port-guid {GUIDS[0]:#x}"]
    return "\n".join([
        block("port-groups", *(block("port-group", f"name: g{n}", rng.choice(members)) for n in range(3))),
        block("qos-levels", *(block("qos-level", f"name: {name}", f"sl: {rng.randrange(8)}",
                                    *rng.sample(["mtu-limit: 3", "rate-limit: 2", "packet-life: 8"], 1))
                              for name in ("DEFAULT", "a", "b"))),
        block("qos-match-rules", *(block("qos-match-rule", *rng.sample(criteria, rng.randint(1, 2)),
                                         f"qos-level-name: {name}") for name in "ab")),
        block("qos-ulps", *(f"{ulp} : {rng.randrange(8)}" for ulp in rng.sample(ulps, 4))), ""])


class Qos(Case):
    def setUp(self):
        super().setUp()
        need("ibsim", PEER, "smpquery")

    def start(self, fabric, binary, *flags):
        manager = fabric.start(binary, "-d2", "-s", 0, *flags)
        wait_for(lambda: "SUBNET UP" in manager.said(), "the subnet")
        return manager

    def test_tables_equal_opensms(self):
        real = [(REAL / "opensm-conf" / "qos.conf").read_text()] if REAL.exists() else []
        for text in TABLES + ["".join(re.findall(r"^qos_.*\n", conf, re.M)) for conf in real]:
            tables = []
            for binary in PEER, OPENSM:
                with rig.Fabric("fattree2:4") as fabric:
                    self.start(fabric, binary, "-Q", "-F", self.write("conf", text))
                    tables.append([fabric.run("smpquery", "-D", table, path, *port).stdout
                                   for table in ("sl2vl", "vlarb")
                                   for path, *port in (["0"], ["0,1,2"], ["0,1", 2], ["0,1", 3], ["0,1,3", 4])])
            self.assertTrue(all("|" in table for table in tables[0]), tables[0])
            self.assertEqual(*tables)

    def test_paths_equal_opensms_on_seeded_policies(self):
        extras = [[], ["--qos_class", 3], ["--pkey", "0x8010"], ["--pkey", "0xffff"], ["--service_id", 0x10050],
                  ["--service_id", 0x10100], ["--service_id", 0x10648ca], ["--service_id", 0x1060cbc], ["--sl", 1]]
        seen = set()
        for seed in range(10):
            answers = []
            for binary in PEER, OPENSM:
                rng = random.Random(seed)
                with rig.Fabric("fattree2:4") as fabric:
                    self.start(fabric, binary, "-Q", "-Y", self.write("qos", policy(seed)), "-P",
                               self.write("rules", RULES))
                    queries = [[
                        "--sgid-to-dgid", "-".join(f"fe80::2:c903:0:{guid & 0xff:x}"
                                                   for guid in rng.sample(GUIDS, 2)), *rng.choice(extras)
                    ] for _ in range(16)]
                    answers.append([(query, re.findall(r"(sl|pkey|mtu|rate|pkt_life)\.+(\w+)",
                                                       fabric.run("saquery", *query).stdout)) for query in queries])
            for theirs, ours in zip(*answers):
                self.assertEqual(ours, theirs, f"seed {seed}")
            seen |= {dict(fields).get("sl") for _, fields in answers[0]}
        self.assertGreater(len(seen), 6)

    def test_a_raised_counter_is_one_line_that_names_the_cable(self):
        with rig.Fabric("fattree2:4") as fabric:
            manager = self.start(fabric, OPENSM, "--perfmgr", "--perfmgr_sweep_time_s", 1, "-v")
            wait_for(lambda: "counters.done" in manager.said(), "a collection")
            fabric.console(f"PerformanceSet {fabric.uplinks()[1]} PortCounters.SymbolErrorCounter=77")
            wait_for(lambda: "link.errors" in manager.said(), "the finding")
            found = re.findall("warning .*", manager.said())
            self.assertEqual(len(found), 1, found)
            self.assertRegex(found[0], r'from ".*port 4 to ".*port 1: 77 symbol errors')


if __name__ == "__main__":
    unittest.main()
