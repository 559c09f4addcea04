"""Incidents as an admin on call meets them: the verdict, the log and the memory."""
import json
import re
import unittest
from pathlib import Path

from served import OPENSM, OSMCTL, SAMPLE, TENANTS, Served, wait_for
from common import REAL
import rig


def gpu_site(servers=8, without=(), rates=None, swapped=None):
    """Servers with an adapter on each of two rails, whose leaves hang under two spines."""
    text = ""
    for server in range(1, servers + 1):
        for rail in 0, 1:
            name = f"gpu{server:02} mlx5_{rail}"
            if name not in without:
                text += (f'Ca 1 "{name}"\n[1] "MF0;leaf{rail ^ (server == swapped)}:MQM8700/U1"[{server}] '
                         f'# {(rates or {}).get(name, "4xHDR")}\n\n')
    for leaf in 0, 1:
        text += f'Switch 40 "MF0;leaf{leaf}:MQM8700/U1"\n'
        text += "".join(f'[{37 + n}] "spine{n % 2}"[{1 + 2 * leaf + n // 2}] # 4xHDR\n' for n in range(4)) + "\n"
    return text + 'Switch 40 "spine0"\n\nSwitch 40 "spine1"\n'


class Dumps(Served):
    def faults(self, text):
        said = self.osmctl("health", "--topology", self.write("net", text), status=None)
        self.assertEqual(said["ok"], not said["faults"])
        return [(fault["kind"], fault["hosts"]) for fault in said["faults"]]

    def test_sound_fabrics_have_no_fault(self):
        for text in gpu_site(), SAMPLE.read_text(), *map(rig.topology, (
                "fattree3:8", "fattree2:8 --sharp", "torus:3x3x3:2", "dragonfly+:5:8")):
            self.assertEqual(self.faults(text), [])

    def test_a_dump_with_no_cable_is_no_clean_bill(self):
        said = self.osmctl("health", "--topology", self.write("net", 'Ca 1 "host1"\n'), status=2)
        self.assertEqual(said["error"], "the dump has no cable")

    def test_what_differs_from_its_like(self):
        self.assertEqual(self.faults(gpu_site(without=["gpu03 mlx5_1"])), [("host.short", ["gpu03"])])
        self.assertEqual(self.faults(gpu_site(swapped=5)), [("host.rail", ["gpu05"])])
        self.assertEqual(self.faults(gpu_site(rates={"gpu02 mlx5_0": "1xHDR", "gpu04 mlx5_0": "4xEDR"})),
                         [("link.narrow", ["gpu02"]), ("link.slow", ["gpu04"])])

    def test_a_leaf_that_hangs_by_one_cable(self):
        text = re.sub(r'^\[8\] "spine2"\[3\].*\n|^\[3\] "leaf3"\[8\].*\n', "", SAMPLE.read_text(), flags=re.M)
        faults = self.faults(text)
        self.assertEqual({kind for kind, _ in faults}, {"leaf.short", "fabric.single_point"})
        self.assertEqual({tuple(hosts) for _, hosts in faults}, {("host7", "host8", "host9")})

    @unittest.skipUnless(REAL.exists(), "no files of real sites")
    def test_a_real_site(self):
        kinds = [kind for kind, _ in self.faults((REAL / "topologies" / "ndr-40sw.topo").read_text())]
        self.assertEqual((kinds.count("leaf.short"), kinds.count("host.short")), (12, 11))


class Incidents(Served):
    def start(self, topology=SAMPLE, host="host1"):
        self.serve(topology)
        self.flags = "-F", self.write("conf", "log_format json\n"), *(("-P", TENANTS) if topology == SAMPLE else ())
        manager = self.manage(OPENSM, *self.flags, host=host)
        self.assertEqual(self.faults(), [("sm.no_standby", "manager", [])])
        self.osmctl("accept", "sm.no_standby", "--reason", "a test")
        self.osmctl("health")
        return manager

    def happen(self, *orders):
        for order in orders:
            self.ctl(*order)
        self.osmctl("sweep", "light", status=None)

    def faults(self):
        return [(fault["kind"], fault["subject"], fault["hosts"])
                for fault in self.osmctl("health", status=None)["faults"]]

    def warnings(self):
        return [line for line in map(json.loads, self.log.read_text().splitlines()) if line["level"] != "info"]

    def test_a_leaf_that_is_off_is_one_fault(self):
        hosts = ["host7", "host8", "host9"]
        self.start()
        self.happen(("off", "leaf3"))
        self.assertEqual(self.faults(), [("switch.absent", "leaf3", hosts)])
        self.assertEqual([(line["node"], line["hosts"]) for line in self.warnings()], [("leaf3", hosts)])
        self.assertIn("osmctl health", self.osmctl("status")["health"])
        self.assertIn("node.gone", self.call(OSMCTL, "events", "host8", "--level", "warning"))
        self.assertEqual(self.call(OSMCTL, "events", "--node", "host4", "--level", "warning"), "")
        self.happen(("on", "leaf3"))
        self.assertEqual(self.faults(), [])

    def test_a_misspelled_word_is_no_clean_bill(self):
        self.start()
        self.happen(("off", "host5"))
        for word in "lnk", "hots5", "host5.example.org":
            self.assertIn(word, self.osmctl("health", word, status=1)["error"])
            self.assertIn(word, self.osmctl("events", "--node", word, status=1)["error"])
        for word in "host4", "leaf1:7", "link", "link.*", "link.errors", "cabling.missing", "hook":
            self.assertEqual(self.osmctl("health", word)["faults"], [])
        for command in ["health"], ["events", "--kind"], ["health", "--topology", SAMPLE]:
            for word in "link.erors", "host.*,link,link.erors" if command[0] == "health" else "link,link.erors":
                self.assertRegex(self.osmctl(*command, word, status=1 + (SAMPLE in command))["error"],
                                 r"^'link.erors' names no .*; did you mean link.errors\?$")
        self.assertIn("no kind of event", self.osmctl("events", "--kind", "host.absent", status=1)["error"])
        self.assertEqual(self.call(OSMCTL, "events", "--kind", "link.errors,trap"), "")
        self.assertIn("link.down", self.call(OSMCTL, "events", "--kind", "LINK"))
        self.assertIn("--absent", self.osmctl("nodes", "host5", status=1)["error"])
        for command in "nodes", "links":
            self.assertIn("'hots5'", self.osmctl(command, "--absent", "hots5", status=1)["error"])
            self.assertEqual(self.osmctl(command, "--absent", "host6")[command], [])
        self.osmctl("events", "--since", "1h", "--until", "2h", status=2)
        self.osmctl("forget", "host5")
        self.assertIn("link.down", self.call(OSMCTL, "events", "--node", "host5"))

    def test_a_description_that_looks_like_a_list(self):
        def absent(*words):
            return [node["name"] for node in self.osmctl("nodes", "--absent", *words)["nodes"]]

        name, switch = "host8, host11", "leaf [2-1], top"
        self.start(self.write("net", SAMPLE.read_text().replace('Ca 1 "host5"', f'Ca 1 "host5" # "{name}"')
                              .replace('Switch 8 "spine2"', f'Switch 8 "spine2" # "{switch}"')))
        self.osmctl("drain", switch)
        self.happen(("off", "host5"), ("off", "host8"), ("off", "spine2"))
        self.osmctl("undrain", switch)
        self.assertEqual((absent(name), absent(name + ":1"), absent("host8,host7")), ([name], [name], ["host8"]))
        self.assertEqual([fault["subject"] for fault in self.osmctl("health", switch, status=1)["faults"]], [switch])
        self.assertIn("link.down", self.call(OSMCTL, "events", name))
        self.assertEqual([row["name"] for row in self.osmctl("forget", name, switch)["forgotten"]], [switch, name])
        self.assertEqual(absent(), ["host8"])

    def test_sentences_fit_one_thing_and_no_name(self):
        self.serve()
        rules = "Default=0x7fff: ALL=limited, SELF=full;\n=0x10: 0x0002c90300000021=full, 0x0002c90300000031;\n"
        flags = "-P", self.write("rules", rules)
        manager = self.manage(OPENSM, *flags)
        self.logged("Partition '(no name)' (0x0010) has 1 full and 1 limited member.")
        self.assertRegex(self.call(OSMCTL, "partitions"), r"\n- +0x0010 +1 +1\n")
        self.assertEqual(self.osmctl("path", "host3", "host4", status=1)["from_is_in"],
                         "Default 0x7fff (limited), 0x0010 (limited)")
        self.osmctl("partitions", "16gpus", status=1)
        self.stop(manager)
        self.env["OSM_CACHE_DIR"] = str(self.dir / "empty")
        self.manage(OPENSM, *flags)
        self.logged("The fabric keeps the tables configured on all switches.")
        self.assertNotRegex(self.call(OSMCTL, "events"), r"\b1 (read|write|member|port)s")

    def test_several_words(self):
        def subjects(*words):
            return [fault["subject"] for fault in self.osmctl("health", *words, status=1)["faults"]]

        self.start()
        self.happen(("off", "host5"), ("off", "host8"), ("off", "host11"), ("cut", "leaf3", 7))
        self.assertEqual(subjects("host5", "host7", "host8"), ["host5", "host8", "leaf3:7"])
        self.assertEqual(subjects("host5", "host7", "link"), ["leaf3:7"])
        self.assertEqual(len(subjects("host", "link")), 4)
        self.osmctl("accept", "host5", "host8", status=1)
        self.assertEqual(len(self.osmctl("accept", "leaf3", "spine1")["accepted"]), 1)

    def test_a_leaf_restarts(self):
        self.start()
        self.happen(("reset", "leaf3"))
        self.assertEqual([fault[:2] for fault in self.faults()], [("switch.restarted", "leaf3")])
        self.assertEqual([line["event"] for line in self.warnings()], ["switch.restarted"])

    def test_a_leaf_hangs(self):
        self.start()
        self.happen(("mute", "leaf3"))
        self.assertEqual([fault[:2] for fault in self.faults()], [("switch.hung", "leaf3")])
        self.assertIn("host8", self.on("host1", "saquery", "-N"))

    def test_a_server_is_one_object(self):
        self.start(self.write("net", gpu_site()), "gpu01 mlx5_0")
        self.assertEqual(len(self.osmctl("nodes", "gpu[02-04]")["nodes"]), 6)
        self.assertEqual(len(self.osmctl("links", "leaf1")["links"]), 12)
        self.happen(("off", "gpu03 mlx5_0"), ("off", "gpu03 mlx5_1"))
        self.assertEqual(self.faults(), [("host.absent", "gpu03", ["gpu03"])])
        self.assertEqual(len(self.warnings()), 1)
        self.osmctl("forget", "gpu03")
        self.assertEqual((self.faults(), self.osmctl("nodes", "--absent")["nodes"]), ([], []))

    def test_memory_that_an_editor_has_saved(self):
        manager = self.start()
        self.happen(("off", "host5"))
        self.stop(manager)
        file = Path(self.env["OSM_CACHE_DIR"], "memory")
        text = file.read_bytes()
        for saved, is_damaged in (text.replace(b"\n", b"\r\n") + b" \n\n", False), (text.replace(b"\n", b"\r"), True):
            file.write_bytes(saved)
            manager = self.manage(OPENSM, *self.flags)
            self.assertEqual(len(self.osmctl("nodes", "--absent")["nodes"]), not is_damaged)
            self.assertEqual("state.damaged" in self.log.read_text(), is_damaged)
            self.stop(manager)
        self.assertEqual(file.with_suffix(".damaged").read_bytes(), saved)

    def test_memory_outlasts_a_restart_and_a_takeover(self):
        def memory():
            return (self.osmctl("nodes", "--absent")["nodes"], self.osmctl("links", "--absent")["links"],
                    [fault for fault in self.faults() if fault[0] != "sm.no_standby"],
                    re.findall(r"^(\S+) warning link.down", self.call(OSMCTL, "events", "--since", "1h"), re.M))

        manager = self.start()
        self.happen(("off", "host5"), ("cut", "leaf3", 7))
        nodes, links, faults, events = before = memory()
        self.assertEqual(([node["name"] for node in nodes], len(links), len(events)), (["host5"], 2, 2))
        self.assertEqual([fault[:2] for fault in faults], [("host.absent", "host5"), ("link.absent", "leaf3:7")])
        self.assertRegex(nodes[0]["last_seen"], r"^20\d\d-")
        self.stop(manager)
        manager = self.manage(OPENSM, *self.flags)
        self.assertEqual(memory(), before)
        self.assertRegex(self.log.read_text(), r'partitions.absent.*host5')
        self.env |= {name: str(self.dir / "second") for name in ("OSM_CACHE_DIR", "RUNTIME_DIRECTORY")}
        self.manage(OPENSM, *self.flags, host="host9", until="sm.mirrored")
        manager.kill()
        manager.wait()
        manager.returncode = 0
        self.logged("SUBNET UP")
        self.assertEqual(memory(), before)
        self.happen(("on", "host5"), ("mend", "leaf3", 7))
        wait_for(lambda: memory()[:3] == ([], [], []), "their return")


unittest.main()
