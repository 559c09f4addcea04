"""Debian's own clients, and Debian's OpenSM, on osmsim."""
import concurrent.futures
import re
import unittest

from served import OPENSM, PEER, TENANTS, Served, need, wait_for


class Clients(Served):
    def osmtest(self, *flows):
        """One after the other on each host, since they share the SA."""
        need("osmtest")
        self.assertIn("PASS", self.on("host5", "osmtest", "-f", "c", "-i", "inventory", "-l", "/dev/null"))

        def run(host, flows):
            for flow in flows:
                log = self.write(f"{host}.osmtest", "")
                said = self.on(host, "osmtest", *flow.split(), "-i", "inventory", "-l", log, status=None)
                self.assertIn('" PASS', said, flow + log.read_text(errors="replace")[-3000:])

        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(run, ["host5", "host9"], flows))

    def test_opensm_brings_a_fabric_up_and_passes_osmtest(self):
        need(PEER)
        self.serve()
        # Each of OpenSM's sweeps may reach a switch by another port, which osmtest takes for a fault.
        self.manage(PEER, "-s", 0, "-F", self.write("conf", "sweep_on_trap FALSE\n"))
        self.osmtest(["-f a"], ["-f q"])

    def test_opensm_with_a_higher_priority_gets_the_subnet(self):
        need(PEER)
        self.serve()
        self.manage(OPENSM)
        self.env["OSM_CACHE_DIR"] = str(self.dir)
        self.manage(PEER, "-p", 9, host="host9")
        self.assertEqual(self.osmctl("status")["state"], "standby")

    def test_the_managers_of_two_ports_share_one_cache_folder(self):
        self.serve(self.write("net", 'caguid=0x100\nCa 2 "hub"\n[1] "west"[1]\n[2] "east"[1]\n'
                                     'Ca 1 "west"\nCa 1 "east"\n'))
        state = self.dir / "state"
        own = state / "0x0000000000000102"
        for order in ("0x101", "0x102"), ("0x102", "0x101"):
            daemons = []
            for guid in order:
                self.env["RUNTIME_DIRECTORY"] = str(self.dir / guid)
                daemons.append(self.manage(OPENSM, "-g", guid, host="hub"))
            for host in "west", "east":
                self.assertIn("Active", self.on(host, "ibstat"))
            for guid in order:
                self.assertIn("Another opensm uses", self.on("hub", OPENSM, "-g", guid, "-f", "stdout", status=1))
            for daemon in daemons:
                self.stop(daemon)
            self.assertEqual([path for path in state.rglob("0x*") if path.is_dir()], [own])
            self.assertIn(own.name, (own / "guid2lid").read_text())
            self.assertNotIn(own.name, (state / "guid2lid").read_text())

    def test_we_pass_osmtest(self):
        self.serve()
        self.manage(OPENSM)
        self.osmtest(["-f v", "-f a", "-f s"], ["-f q", "-f f -s 1", "-f f -s 2", "-f f -s 3"])
        self.osmtest([f"-f m -M {mode}" for mode in range(1, 5)], ["-f f -s 4"])

    def test_saquery_lists_what_each_tenant_may_see(self):
        self.serve()
        self.manage(OPENSM, "-P", TENANTS)
        self.assertEqual(self.on("host9", "saquery", "--smkey", "1", "-N").count("NodeRecord dump"), 18)
        self.assertEqual(sorted(map(int, re.findall(r"host(\d+)", self.on("host9", "saquery", "-N")))),
                         [1, *range(7, 13)])
        self.assertEqual(self.on("host1", "saquery", "LR").count("LinkRecord dump"), 2 * (12 + 8))
        self.assertEqual(self.on("host9", "saquery", "-g").count("group dump"), 2)

    def test_opensm_loads_our_dump_and_we_load_its(self):
        need(PEER)
        self.serve()
        conf, dump = self.write("opensm.conf", "sa_db_dump TRUE\n"), self.dir / "opensm-sa.dump"
        manager = self.manage(PEER, "-F", conf, "-s", 1)
        gid, pad = "fe800000000000000002c90300000051", "00" * 16
        self.ask("host5", [(2, 0x38, 0x130c7, f"ff12{n:028x}{gid}00000b1b00000000ffff00000000000021", 0)
                           for n in (1, 2, 0x401bffff000000000000ffffffff)] +
                 [(2, 0x31, 0x57, f"{7:016x}{gid}ffff0000ffffffff{pad}6462{pad * 5}00001234", 0),
                  (2, 0x03, 0, f"{pad}ffff000000000101ffff00400000001200ffffff", 0)])
        self.ctl("describe", "host4", "a cause to sweep")
        wait_for(lambda: dump.exists() and "InformInfo" in dump.read_text(), "OpenSM's dump")

        def records():
            tables = self.ask("host5", [(0x12, attribute, 0, "", 1) for attribute in (0x38, 0x31, 0xf3)])
            return [
                sorted(record[:size] for record in table)
                for (_, table), size in zip(tables, (2 * 43, 2 * 176, 2 * 60))
            ]

        before = records()
        self.assertEqual(list(map(len, before)), [3, 1, 1])
        for binary in OPENSM, PEER:
            self.stop(manager)
            manager = self.manage(binary, "-F", conf, "-S", dump.rename(self.dir / "handed-over"))
            self.assertEqual(records(), before, binary)

    def test_a_dump_keeps_any_name_of_a_service(self):
        self.serve()
        conf, dump = self.write("opensm.conf", "sa_db_dump TRUE\n"), self.dir / "opensm-sa.dump"
        manager = self.manage(OPENSM, "-F", conf)
        gid = "fe800000000000000002c90300000051"
        names = [name.ljust(64, b"\0").hex() for name in (b"it's", b"a\nb\xff", rb"c:\x41", rb"d:\e", 64 * b"'")]
        self.ask("host5", [(2, 0x31, 0x57, f"{n:016x}{gid}ffff0000ffffffff{0:032x}{name}", 0)
                           for n, name in enumerate(names, 1)])
        wait_for(lambda: dump.exists() and dump.read_text().count("Service Record") == len(names), "the dump")
        self.stop(manager)
        self.env["OSM_CACHE_DIR"] = str(self.dir / "empty")
        self.manage(OPENSM, "-F", conf, "-S", dump.rename(self.dir / "handed-over"))
        (_, table), = self.ask("host5", [(0x12, 0x31, 0, "", 1)])
        self.assertEqual([record[2 * 48:2 * 112] for record in sorted(table)], names)

    def test_ibccquery_and_perfquery_agree_with_us(self):
        conf = (
            "congestion_control TRUE\ncc_sw_cong_setting_control_map 0x1f\ncc_sw_cong_setting_victim_mask 0x1e\n"
            "cc_sw_cong_setting_threshold 15\ncc_sw_cong_setting_credit_starvation_return_delay 1:5\n"
            "cc_ca_cong_setting_control_map 5\n"
            "cc_ca_cong_setting_ccti_timer 0 150\ncc_ca_cong_setting_ccti_timer 2 75\n"
            f"cc_cct {','.join(f'{n % 4}:{n}' for n in range(100))}\n"
            "perfmgr TRUE\nperfmgr_sweep_time_s 1\nevent_db_dump_file totals\n")
        self.serve()
        self.manage(OPENSM, "-F", self.write("conf", conf), until="congestion.set")

        def ask(*command):
            return re.sub(r":\.+", "=", self.on("host2", *command))

        said = ask("ibccquery", "-G", "SwitchCongestionSetting", "0x0002c90200000030")
        for part in "Control_Map=0x0000001f", "0001e\n", "Threshold=0x0f", "CS_ReturnDelay=0x4005":
            self.assertIn(part, said)
        self.assertEqual(
            re.findall(r"CCTI_Timer=(\d+)", ask("ibccquery", "-G", "CACongestionSetting", "0x0002c90300000051"))[:3],
            ["150", "0", "75"])
        self.assertEqual(
            re.findall(r"Shift=(\d)\s+CCT_Multiplier=(\d+)",
                       ask("ibccquery", "-G", "CongestionControlTable", "0x0002c90300000051")),
            [(str(n % 4), str(n)) for n in range(100)])

        totals = self.dir / "totals"
        self.ctl("count", "leaf3", 7, "words_sent", 5 << 32)
        self.ctl("count", "leaf3", 7, "symbol_errors", 40000)
        wait_for(lambda: totals.exists() and re.search(f"030\t7\t40000\t.*\t{5 << 32}\t", totals.read_text()),
                 "the totals")
        self.assertIn(f"PortXmitData={5 << 32}", ask("perfquery", "-x", "-G", "0x0002c90200000030", 7))
        self.assertIn("SymbolErrorCounter=0", ask("perfquery", "-G", "0x0002c90200000030", 7))

    def test_ctl_breaks_and_mends(self):
        self.serve()
        self.manage(OPENSM, "-s", 0)
        for words, line in [(("cut", "leaf2", 7), "link.down"), (("mend", "leaf2", 7), "link.up"),
                            (("trap", "leaf3", 2, 129), "port 2 has many link errors"),
                            (("describe", "host4", "db 1"), '"db 1"'), (("off", "spine1"), "node.gone")]:
            self.ctl(*words)
            self.logged(line)
        self.assertIn("Active", self.on("db 1", "ibstat"))
        self.ctl("mute", "host7")
        self.on("host7", "smpquery", "-t", 50, "-D", "nodeinfo", 0, status=255)
        self.ctl("unmute", "host7")
        self.on("host7", "smpquery", "-D", "nodeinfo", 0)
        self.ctl("describe", "leaf2", "MF0;rack-2:MQM9701/U1")
        self.assertIn("from 1 to 8", self.ctl("cut", "rack-2", 9, status=1))
        self.assertIn("called 'rack'", self.ctl("cut", "rack", 9, status=1))
        self.assertIn("nobody", self.on("nobody", "true", status=1))
        self.env["OSM_CACHE_DIR"] = str(self.dir / "other")
        self.assertIn("another subnet manager", self.on("host1", OPENSM, "-f", "stdout", "--vendor", "umad", status=1))


unittest.main()
