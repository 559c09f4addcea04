"""The manual: its examples run, its links lead somewhere, and the code is laid out as it says."""
import re
import unittest

from served import BUILD, OPENSM, OSMCTL, OSMSIM, SAMPLE, SOURCE, TENANTS, Served, wait_for

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "doc").glob("*.md"))]


def examples(page):
    return re.findall(r"^    ((?:opensm|osmctl|osmsim) .*)", page.read_text(), re.M)


class Manual(Served):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{OPENSM.parent}:{OSMCTL.parent}:{OSMSIM.parent}:{self.env['PATH']}"
        self.write("site.topo", SAMPLE.read_text())
        self.write("partitions.conf", TENANTS.read_text())
        self.write("plan.csv", self.call(OSMCTL, "topology", "--format", "csv", "--topology", SAMPLE))
        self.write("mad.hex", "01010101".ljust(512, "0"))

    def test_commands_run_beside_a_master_and_a_standby(self):
        lines = [line for page in PAGES for line in examples(page) if "osmsim" not in line]
        self.assertGreater(len(lines), 20)
        flags = "-P", TENANTS, "--perfmgr"
        self.serve()
        self.manage(OPENSM, *flags)
        first = self.env
        self.env = first | {name: str(self.dir / "second") for name in ("OSM_CACHE_DIR", "RUNTIME_DIRECTORY")}
        self.manage(OPENSM, *flags, host="host9", until="sm.mirrored")
        self.env = {name: value for name, value in first.items() if name != "OSM_CACHE_DIR"}
        for line in sorted(lines, key=lambda line: "handover" in line):
            with self.subTest(line):
                self.on("host5", "sh", "-c", line)

    def test_the_simulators_example_runs(self):
        self.env["OSMSIM_SOCKET"] = str(self.dir / "socket")
        (self.dir / "etc").symlink_to(SOURCE / "etc")
        signs = ["Serving", "SUBNET UP"]
        for line in examples(SOURCE / "doc" / "simulator.md"):
            if line.endswith("&"):
                self.spawn("sh", "-c", "exec " + line[:-1])
                wait_for(lambda: signs[0] in (self.dir / "output").read_text(), signs[0])
                del signs[0]
            elif "osmsim" in line:
                self.call("sh", "-c", line)
        wait_for(lambda: "link.down" in (self.dir / "output").read_text(), "the cut")

    def test_the_demo_tells_its_story(self):
        self.assertRegex(self.call(SOURCE / "etc" / "fabrics" / "demo", "page.html"),
                         r"(?s)SUBNET UP.*faults: none.*link lost; wrote.*switch.absent: leaf4.*link.absent: leaf2:7")
        self.assertIn("switch.absent", (self.dir / "page.html").read_text())

    def test_options_draw_no_complaint(self):
        blocks = [block for page in PAGES for block in re.findall(r"```conf\n(.*?)```", page.read_text(), re.S)]
        self.assertGreater(len(blocks), 3)
        for block in blocks:
            self.assertNotRegex(self.call(OPENSM, "--check_config", "-F", self.write("conf", block), "-P", TENANTS),
                                "warning|error")

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
                name = name or page.name
                self.assertTrue((page.parent / name).exists(), f"{page.name}: {name}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", (page.parent / name).read_text().lower(), re.M)
                    self.assertIn(anchor, [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings])

    def test_manual_pages_are_well_formed(self):
        for page in [*(SOURCE / "doc").glob("*.[58]"), *(BUILD / "doc").glob("*.[58]")]:
            self.assertEqual(self.call("groff", "-man", "-Kutf8", "-Tutf8", "-ww", "-Wbreak", "-z", page), "")

    def test_help_manual_pages_and_completion_agree(self):
        def flags(text):
            return set(re.findall(r"(?<![\w-])--[a-z][a-z_-]*", text)) - {"--help", "--help-all"}

        def page(name):
            return self.call("groff", "-man", "-Kutf8", "-Tascii", "-P-cbou", "-rLL=900n", SOURCE / "doc" / name)

        def completed(*words):
            return set(self.call("bash", "-c", '. "$0"; COMP_WORDS=(osmctl "$@"); COMP_CWORD=$#; _osmctl; '
                                 'printf "%s\\n" "${COMPREPLY[@]}"',
                                 SOURCE / "etc" / "osmctl.bash", *words).split())

        commands = set(re.findall(r"^  ([a-z-]+)  ", self.call(OSMCTL, "--help"), re.M))
        self.assertEqual(set(re.findall(r"^ {7}([a-z][a-z-]+)\b", re.search(
            r"COMMANDS TO.*EXIT STATUS", page("osmctl.8"), re.S)[0], re.M)), commands)
        self.assertEqual(completed(""), commands)
        helps = {command: flags(self.call(OSMCTL, command, "--help")) for command in commands}
        self.assertEqual(flags(page("osmctl.8")) - {"--capture"}, set().union(*helps.values()))
        for command in commands:
            self.assertEqual(completed(command, "--") - {"--help"}, helps[command])
        self.assertEqual(flags(page("osmsim.8")), flags(self.call(OSMSIM, "--help")))
        for order in re.findall(r"^  ctl ([a-z|]+)", self.call(OSMSIM, "--help"), re.M):
            for word in order.split("|"):
                self.assertRegex(page("osmsim.8"), rf"(?m)^ {{7}}(\w+ ?[|,] ?)*{word}\b")

    def test_each_event_is_in_the_table_that_osmctl_goes_by(self):
        def listed(page):
            return {name for line in (SOURCE / "doc" / page).read_text().splitlines() if line.startswith("| `")
                    for name in re.findall("`(.*?)`", line.split("|")[1])}

        named = {name for folder in ("opensm", "complib", "vendor") for path in (SOURCE / folder).rglob("*.c")
                 for name in re.findall(r'"([a-z]+\.[a-z_]+)"', path.read_text())}
        files = {"fabric.html", "opensm.fdbs", "opensm.mcfdbs", "osmsim.socket", "partitions.conf", "tenants.log",
                 "weft.state"}
        self.assertEqual(named - files - listed("health.md") - listed("log.md"), set())
        self.assertEqual(listed("log.md") - named, {"mad", "trap"})

    def test_folders_use_only_what_the_architecture_says(self):
        def included(folder, pattern):
            return {name for path in (SOURCE / folder).rglob("*.[ch]")
                    for name in re.findall(f'#include "{pattern}', path.read_text())}

        rows = re.findall(r"^\| `(\w+)` \|.*\|([a-z ]*)\|$", (SOURCE / "doc" / "architecture.md").read_text(), re.M)
        order = [folder for folder, _ in rows]
        self.assertEqual(sorted(order), sorted({path.parent.name for path in SOURCE.glob("opensm/*/*.c")}))
        for folder, uses in rows:
            self.assertEqual(included(f"opensm/{folder}", r"opensm/(\w+)") - {folder}, set(uses.split()), folder)
            self.assertLessEqual(set(uses.split()), set(order[:order.index(folder)]))
        self.assertEqual(included("opensm", r'(?:vendor|tests)/(.*)"'), {"vendor.h"})
        for folder, barred in ("include", "vendor|opensm"), ("complib", "vendor|opensm"), ("vendor", "opensm"):
            self.assertEqual(included(folder, f"({barred}|tests)/"), set())


unittest.main()
