"""Flags and opensm.conf, beside those of Debian's OpenSM."""
import re
import unittest

from common import BACKENDS, BUILD, OPENSM, PEER, REAL, SAMPLE, SOURCE, Case, need

CASES = REAL.parent / "cases"


def settings(text):
    return dict(line.split(None, 1) for line in text.splitlines() if line.strip() and line[0] != "#")


class Config(Case):
    def check(self, text, status=0):
        return self.opensm("--check_config", "-F", self.write("conf", text), status=status)

    def read(self, *flags):
        self.opensm(*flags, "-c", "out")
        return settings((self.dir / "out").read_text())

    def test_every_key_of_opensm_is_taken_in_silence_and_documented(self):
        need(PEER)
        self.call(PEER, "-c", "theirs")
        theirs = settings((self.dir / "theirs").read_text())
        self.assertEqual(len(theirs), 160)
        self.assertNotIn("warning: theirs", re.sub(".*not on this machine.*", "",
                                                   self.opensm("--check_config", "-F", "theirs")))
        self.assertLessEqual(set(theirs), set(self.read()))
        manual = (BUILD / "doc" / "opensm.conf.5").read_text()
        self.assertEqual([key for key in theirs if f"\\fB{key}\\fP" not in manual], [])

    def test_every_flag_of_opensm_is_ours(self):
        need(PEER)
        ours = self.opensm("--help")
        lines = re.findall(r"^--(\w[\w-]*)(?:, -(\w)\b)?", self.call(PEER, "--help", status=None), re.M)
        self.assertGreater(len(lines), 60)
        for name, letter in lines:
            self.assertRegex(ours, (f"-{letter}, .*" if letter else "") + f"--{name}\\b")

    def test_flags_override_the_file_in_opensms_spellings(self):
        got = self.read("-F", self.write("conf", "lmc 1\nsm_priority 2\n"), "-l3", "-guid", "2c903", "--smk=ff",
                        "-v", "-d0", "-N")
        want = {"lmc": "3", "sm_priority": "2", "guid": "0x000000000002c903", "sm_key": "0x00000000000000ff",
                "log_flags": "0x07", "ignore_other_sm": "TRUE", "no_partition_enforcement": "TRUE"}
        self.assertEqual({key: got[key] for key in want}, want)

    def test_a_written_file_reads_back_the_same(self):
        first = self.read("-R", "minhop,auto", "--log_prefix", "a # b")
        self.assertEqual(self.read("-F", self.write("conf", (self.dir / "out").read_text())), first)

    def test_files_as_people_write_them(self):
        clean = self.read("-F", self.write("conf", "sm_priority 12\nlmc_esp0 TRUE\nlog_prefix Ω x\n"))
        for text in ("\ufeffSM_Priority = 0xC # high\r\n\tlmc_esp0\tyes\r\nlog_prefix \"Ω x\"",
                     "#" + "x" * 100000 + "\rsm_priority: 12\rlmc_esp0\u00a0true\rlog_prefix Ω x  \r"):
            self.assertEqual(self.read("-F", self.write("conf", text)), clean)

    def test_bad_values_name_their_line(self):
        said = self.check("sweep_interval ten\nlmc 9\nqos ture\nrouting_engine ftre\nqos_sl2vl 0,99\n"
                          "sweep_interval 010\nm_key 0x5ecre7\nsm_priority\npartiton a=2: ALL;\n", status=1)
        self.assertEqual(re.findall(r"error: .*conf:(\d)", said), list("123456789"))
        self.assertNotIn("5ecre7", said)
        self.assertIn("conf:2:20: expected full", self.check("\npartition a=2: ALL=fill", status=1))

    def test_nothing_is_silently_ignored(self):
        said = self.check("sm_priorty 9\nscatter_ports 8\nrouting_engine ar_ftree\n")
        for part in ("'sm_priorty' is ignored. The nearest is sm_priority", "scatter_ports has no meaning",
                     "ar_ftree is taken as ftree"):
            self.assertEqual(said.count(part), 1, said)

    def test_what_only_nvidias_manager_has_gets_a_warning(self):
        for engine in "dfp", "dfp2", "chain", "pqft", "kdor-hc", "kdor-ghc":
            self.assertRegex(self.check(f"routing_engine {engine},updn"), f"warning: .*conf:1: .* engine {engine},")
        self.assertRegex(self.opensm("--check_config", "--max_seq_redisc", "2", "--enable_crashd", "-l", "1"),
                         "warning: --max_seq_redisc is ignored.*\nwarning: --enable_crashd is ignored")
        self.assertIn("conf:1:16: ALL_VCAS names no port", self.check("partition a=2: ALL_VCAS=full"))
        self.assertIn("not 'ALL_VCA'", self.check("partition a=2: ALL_VCA=full", status=1))
        self.assertIn("--Pconfg: no such flag", self.opensm("--check_config", "--Pconfg", "rules", status=1))

    def test_a_check_lists_every_ignored_key_the_weightiest_first(self):
        idle = [f"hm_setting_{n}" for n in range(8)] + ["vs_key_enable", "max_op_vls_ca", "use_ucast_cache"]
        weighty = ["sharp_enabled", "tenants_policy_enabled", "scatter_ports"]
        text = "".join(f"{key} {value}\n" for key, value in zip(idle + weighty, [1] * 9 + [0, 1, 2, "TRUE", 8]))
        said = self.check(text)
        self.assertEqual(re.findall(r"(\w+): \S*conf:\d+: (\w+) ", said),
                         [("warning", key) for key in weighty] + [("info", key) for key in idle])
        self.assertNotIn("info:", self.opensm("-F", "conf", "-c", "out"))

    def test_a_key_of_nvidias_manager_is_weighty_once_it_leaves_its_default(self):
        others = "".join(f"hm_setting_{n} 1\n" for n in range(8))
        for key, usual, chosen in (("override_create_mcg_sl", "0xFF", 0), ("max_rate_enum", 63, 18),
                                   ("consolidate_ipv4_mask", "0xFFFFFFFF", "0x007fffff"), ("client_rereg_mode", 2, 0),
                                   ("virt_default_hop_limit", 2, 64), ("aguid_default_hop_limit", 1, 2),
                                   ("hm_sw_flapping_action", "report", "isolate")):
            self.assertRegex(self.check(f"{key} {usual}\n{others}"), f"info: .*conf:1: {key} is ignored")
            self.assertRegex(self.check(f"{key} {chosen}\n{others}"), f"warning: .*conf:1: {key} is set")

    def test_flags_in_the_spellings_of_other_manuals(self):
        self.assertEqual(self.read("--cckey", "7", "--congestion-control", "-eWl2", "--pid_file=pid", "--pid", "pid"),
                         self.read("--cc_key=7", "-congestion_control", "-e", "-W", "--lmc", "2"))
        for flags, why in (["-l"], "needs a value"), (["--once=1"], "takes no value"), (["x"], "follows no flag"), \
                (["--sm"], "more than one"), (["-oj"], "no such flag"):
            self.assertIn(why, self.opensm(*flags, status=1))

    @unittest.skipIf(BACKENDS == ["umad"], "no simulator")
    def test_the_old_log_is_erased_on_request(self):
        for keep in 0, 1:
            log = self.write("log", "yesterday\n")
            self.opensm("-o", "--sim_topology", SAMPLE, "-f", log, "-F", self.write("conf", f"accum_log_file {keep}"))
            self.assertEqual(log.read_text().count("yesterday"), keep)

    def test_tools_can_tell_the_version(self):
        self.assertRegex(self.opensm("--version"), r"\AWeft .*\nOpenSM 3\.3\.23 .*Weft")

    def test_a_limit_above_its_largest_value_is_that_value(self):
        got = self.read("-F", self.write("conf", "max_op_vls 8\nqos_swe_max_vls 0x20\nmax_ports 99999999999\n"))
        self.assertEqual([got["max_op_vls"], got["qos_swe_max_vls"], got["max_ports"]], ["5", "15", "4294967295"])
        self.check("sm_priority 16\n", status=1)
        policy = self.write("qos", "qos-levels\nqos-level\nname: DEFAULT\nsl: 0\nmtu-limit: 4096\n"
                                   "end-qos-level\nend-qos-levels\n")
        self.assertIn("qos:5: mtu-limit is a code of at most 5", self.opensm("--check_config", "-Q", "-Y", policy))

    def test_the_manuals_limits_hold_and_are_named(self):
        self.assertIn("has 17000 bytes, and the limit is 16384", self.check("log_prefix " + "x" * 17000, status=1))
        rules = self.write("rules", "".join(f"n{n}=2: ;\n" for n in range(5000)))
        said = self.opensm("--check_config", "-P", rules)
        self.assertEqual(said.count("are one partition"), 1000)
        self.assertIn("warnings past the limit of 1000 are not shown", said)
        said = self.opensm("--check_config", "-P", self.write("rules", rules.read_text() + "a=3: x;" * 5000), status=1)
        self.assertEqual(said.count("expected a port GUID"), 1000)
        self.assertIn("giving up at the limit of 1000 errors", said)

    @unittest.skipUnless(CASES.exists() and BACKENDS != ["umad"], "no reported cases")
    def test_reported_cases(self):
        for flag, name, want in (("-P", "all-vcas.partitions", "ALL_VCAS"), ("-F", "max-op-vls.conf", "at most 15"),
                                 ("-Rfile -M", "lid-matrix.dump", "Routed by file"),
                                 ("-F", "other-engine.conf", "engine dfp2"),
                                 ("--sim_topology", "prompt.topo", "1 host"),
                                 ("-Rar_updn -a", "root-group.txt", "top_level"), ("--sim_topology", "xdr.topo", "UP"),
                                 ("-P", "sl-without-qos.partitions", "needs qos TRUE")):
            self.env["OSM_CACHE_DIR"] = str(self.dir / name)
            self.assertIn(want, self.opensm("-o", "--sim_topology", CASES / "pair.topo", *flag.split(), CASES / name))

    def test_input_past_the_limits_is_refused(self):
        self.assertIn("larger than the limit", self.opensm("--check_config", "-P", "/dev/zero", status=1))
        self.assertIn("holds no rule", self.opensm("--check_config", "-P", self.write("p", "\x1b[32m# a")))
        self.assertIn("UTF-16", self.check("lmc 1\n".encode("utf-16-le"), status=1))
        self.assertEqual(*(self.check("lmc 9\n".encode(code), status=1) for code in ("utf-16", "utf-8")))
        self.assertIn("giving up", self.check("nonsense\n" * 100000, status=1))

    def test_an_unknown_key_need_not_be_utf_8(self):
        for key in b"gr\xf6\xdfe", b"\xfc" * 20, b"sharp_\xf0":
            self.assertIn("unknown key", self.opensm("--check_config", "-F", self.write("conf", key + b" 1\n")))

    def test_a_check_writes_nothing(self):
        self.opensm("--check_config", "-f", "log", "-F", SOURCE / "etc" / "opensm.conf.sample",
                    "-P", SOURCE / "etc" / "partitions.conf.sample")
        self.assertEqual(list(self.dir.iterdir()), [])

    @unittest.skipUnless(REAL.exists(), "no files of real sites")
    def test_real_sites_pass(self):
        for flag, folder in ("-F", "opensm-conf"), ("-P", "partitions"):
            for path in (REAL / folder).iterdir():
                said = self.call(OPENSM, "--check_config", flag, path)
                self.assertEqual(said.count("unknown key"), "nvidia" in path.name, said)

    def test_the_manual_lists_every_event(self):
        code = "".join(path.read_text() for path in (SOURCE / "opensm").rglob("*.c"))
        events = set(re.findall(r'OSM_LOG_[A-Z]+,\s+(?:level,\s+)?"([a-z._]+)",', code))
        events |= set(re.findall(r'"((?:link|node|sm|config|control|trap|cabling|port|drain)\.[a-z_]{2,})\\?"', code))
        pages = "".join(page.read_text() for page in (SOURCE / "doc").glob("*.md"))
        tables = "".join(re.findall(r"^\| Event \|.*\n(?:\|.*\n)+", pages, re.M))
        listed = set(re.findall(r"^\| `([a-z._]+)`", tables, re.M))
        # These are faults of osmctl health, which are never logged.
        self.assertEqual(events - {"link.absent", "link.flapping", "link.narrow", "sm.no_standby"}, listed)


if __name__ == "__main__":
    unittest.main()
