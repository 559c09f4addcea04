"""Captures, osmctl decode, and the installed library with its Python module."""
import json
import re
import shlex
import sys
import unittest

from common import BACKENDS, BUILD, OSMCTL, SAMPLE, SOURCE, Case, need

TRAP_259 = ("01010105" + "00" * 12 + "0002" + "00" * 46 + "8200000201030007" + "0000"
            + "ffff000100028010" + "50123456" + "00abcdef").ljust(512, "0")


class Tools(Case):
    def capture(self):
        self.opensm("-o", "--sim_topology", SAMPLE, "--capture", "mads")
        return self.dir / "mads"

    def decode(self, *arguments, **options):
        return [json.loads(line) for line in self.call(OSMCTL, "decode", "--json", *arguments, **options).splitlines()]

    def test_tshark_reads_a_capture_as_we_do(self):
        need("tshark")
        capture = self.capture()
        self.assertEqual(capture.stat().st_mode & 0o777, 0o600)
        fields = ["mad.method", "mad.attributeid", "smpdirected.hopcount", "portinfo.lid", "nodeinfo.portguid"]
        rows = self.call("tshark", "-r", capture, "-Tfields", *[f"-einfiniband.{field}" for field in fields],
                         errors=False).splitlines()
        theirs = [[int(cell, 0) if cell else None for cell in row.split("\t")] for row in rows]
        ours = [[head["method"], head["attr_id"], head.get("hop_count"), mad.get("PortInfo", {}).get("lid"),
                 int(mad["NodeInfo"]["port_guid"], 0) if "NodeInfo" in mad else None]
                for mad in self.decode(capture) for head in [mad.get("DirectedSMP") or mad["SMP"]]]
        self.assertGreater(len(ours), 400)
        self.assertEqual(theirs, ours)

    def test_hexadecimal_in_any_dress(self):
        trap = self.decode(TRAP_259)[0]["Trap259"]
        self.assertEqual([trap[key] for key in ("pkey", "sl", "qp1", "qp2")], [0x8010, 5, 0x123456, 0xabcdef])
        dressed = "\r\n".join("0x" + TRAP_259[i:i + 2].upper() + "," for i in range(0, 512, 2))
        self.assertEqual(self.decode(stdin=dressed.encode())[0]["Trap259"], trap)
        self.assertRegex(self.call(OSMCTL, "decode", "--as", "nodedescription", "611b0a".ljust(128, "0")),
                         r"text +a\\x1b\\x0a\n")

    def test_cut_or_garbled_input_is_an_error(self):
        whole = self.capture().read_bytes()
        for content, why in ((whole[:1100], "packet 4 is cut short"), (whole[:10], "neither a pcap file"),
                             (whole[:57] + b"\0" + whole[58:], "packet 1 is not a whole MAD"),
                             (TRAP_259[:100], "50 bytes, but a MAD has 256"), ("01\n0g", ":2: expected pairs"),
                             ("", "0 bytes")):
            self.assertIn(why, self.call(OSMCTL, "decode", self.write("bad", content), status=1))

    def install(self):
        for variable in "MAKEFLAGS", "MAKELEVEL":
            self.env.pop(variable, None)
        self.call("make", "-C", BUILD, "install", f"DESTDIR={self.dir}/root")
        library = next(self.dir.rglob("libweft.so.0"))
        described = library.parent / "pkgconfig" / "weft.pc"
        described.write_text(described.read_text().replace("prefix=/", f"prefix={self.dir}/root/", 1))
        self.env |= {"LD_LIBRARY_PATH": str(library.parent), "WEFT_LIBRARY": str(library),
                     "PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
        return library

    def test_the_installed_library_serves_c_and_python(self):
        library = self.install()
        self.assertEqual(list(self.dir.rglob("etc/opensm/*")), [])
        symbols = re.findall(r" T (\S+)", self.call("nm", "-D", "--defined-only", library))
        self.assertEqual([name for name in symbols if not name.endswith("@@WEFT_0")], [])
        headers = "".join(path.read_text() for path in self.dir.rglob("include/weft/*/*.h"))
        self.assertEqual([name for name in symbols if name[:-8] + "(" not in headers and "_layout@" not in name], [])

        cflags = shlex.split(re.search(r"^CFLAGS = (.*)", (BUILD / "Makefile").read_text(), re.M)[1])
        flags = self.call("pkg-config", "--cflags", "--libs", "weft")
        self.call("cc", "-Wall", "-Werror", *cflags, SOURCE / "doc" / "example.c", *flags.split(), "-o", "example")
        for backend in set(BACKENDS) - {"umad"}:
            self.assertRegex(self.call("./example", backend, SAMPLE), r"node_guid +0x0002c90200000010")

        if "address" in " ".join(cflags):
            self.env |= {"LD_PRELOAD": self.call("cc", "-print-file-name=libasan.so").strip(),
                         "ASAN_OPTIONS": "detect_leaks=0"}
        self.env["PYTHONPATH"] = str(next(self.dir.rglob("py.typed")).parents[1])
        self.call(sys.executable, SOURCE / "tests" / "interop" / "binding.py")


if __name__ == "__main__":
    unittest.main()
