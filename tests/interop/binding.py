"""The Python module. tools.py runs this against the installed copy."""
import random
import unittest

import weft


class Binding(unittest.TestCase):
    def test_fixed_bytes(self):
        wire = weft.pack("trap257", key=0x80010203, sl=5, qp1=0xabcdef, gid1=b"\xfe\x80")
        self.assertEqual(wire[6:20].hex(), "8001020350abcdef00000000fe80")
        self.assertRegex(weft.describe("Trap257", wire), r"gid1 +fe80::\n")

    def test_every_layout_packs_what_it_unpacks(self):
        self.assertIn("PortInfo", weft.layouts())
        for name in weft.layouts():
            wire = random.Random(1).randbytes(weft.size(name))
            fields = weft.unpack(name, wire)
            self.assertEqual(weft.pack(name, wire, **fields), wire)
            self.assertEqual(weft.unpack(name, weft.pack(name, **fields)), fields)

    def test_bad_input(self):
        for fields in {"lmc": 8}, {"lid": -1}, {"lid": [1]}, {"lidd": 1}:
            self.assertRaises(ValueError, weft.pack, "PortInfo", **fields)
        self.assertRaises(ValueError, weft.unpack, "PortInfo", b"short")
        self.assertRaises(ValueError, weft.size, "Nothing")


if __name__ == "__main__":
    unittest.main()
