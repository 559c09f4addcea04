"""The same seeded requests to Debian's OpenSM and to us, on one fabric. doc/sa.md lists what may differ."""
import random
import struct
import unittest

from served import OPENSM, PEER, SAMPLE, TENANTS, Served, need

GET, SET, TABLE, DELETE = 0x01, 0x02, 0x12, 0x15
NODE, PORT, SL2VL, SWITCH, LFT, SM, LINK = 0x11, 0x12, 0x13, 0x14, 0x15, 0x18, 0x20
GUIDS, SERVICE, PKEYS, PATH, MEMBER = 0x30, 0x31, 0x33, 0x35, 0x38
SIZES = {NODE: 108, PORT: 68, SL2VL: 16, SWITCH: 24, LFT: 72, SM: 25, LINK: 6, GUIDS: 72, SERVICE: 176, PKEYS: 72,
         PATH: 64, MEMBER: 52}
# Fields as (offset, width) in bits.
IGNORED = {
    NODE: {"local_port": (320, 8)},
    SWITCH: {"port_state_change": (125, 1), "mft_top": (176, 16)},
    SM: {"act_count": (160, 32)},
    PKEYS: {"block": (16, 16)},
    PATH: {"preference": (456, 8)},
    MEMBER: {"life": (346, 6)},
}
PREFIX = 0xfe80 << 48


def gid(host):
    return struct.pack(">QQ", PREFIX, 0x0002c90300000001 + 16 * host)


def record(size, **fields):
    """Each keyword is _OFFSET, and its value bytes."""
    data = bytearray(size)
    for offset, value in fields.items():
        data[int(offset[1:]):int(offset[1:]) + len(value)] = value
    return data.hex()


def short(number):
    return struct.pack(">H", number)


def about_the_fabric(rng, host):
    attribute = rng.choice([NODE, PORT, SWITCH, LFT, SM, LINK, GUIDS, PKEYS, SL2VL])
    mask = rng.choice([0, 1, 1, 1, 3]) if attribute in (PORT, LINK) else rng.choice([0, 1, 1])
    key = int(attribute == PKEYS and host == 1)
    if attribute in (SL2VL, GUIDS):
        mask = 1
    method = TABLE if attribute == PKEYS else rng.choice([GET, TABLE, TABLE])
    return method, attribute, mask, record(8, _0=short(rng.randrange(1, 40)), _2=bytes([rng.randrange(1, 9)])), key


def about_paths(rng, host):
    mask = rng.choice([0b1100, 0b1100, 0b110000, 0b110000, 0b100100, 0b1000]) | 1 << 12
    for bits in (1 << 11, 1 << 13, 3 << 16, 3 << 18, 3 << 20):
        mask |= bits * (rng.random() < 0.25)
    qualities = bytes([rng.randrange(4) << 6 | rng.randrange(1, 6), rng.choice([2, 7, 16, 0x43, 0x96, 0xc3]),
                       rng.randrange(4) << 6 | rng.choice([9, 18, 20])])
    return (rng.choice([GET, TABLE]) if mask & 0b10100 else TABLE, PATH, mask,
            record(64, _8=gid(rng.randrange(1, 13)), _24=gid(rng.choice([host, rng.randrange(1, 13)])),
                   _40=short(rng.randrange(1, 40)), _42=short(rng.randrange(1, 40)),
                   _49=bytes([0x80 | rng.choice([1, 2])]), _50=short(rng.choice([0xffff, 0x8010, 0x8020,
                                                                                 0x8030])), _54=qualities), 0)


def about_groups(rng, host):
    pkey = rng.choice([0xffff, 0x8010, 0x8020])
    mgid = rng.choice([bytes.fromhex(f"ff12401b{pkey:04x}000000000000ffffffff"),
                       bytes.fromhex(f"ff120000{pkey:04x}000000000000000000{rng.randrange(3):02x}")])
    method = rng.choice([SET, SET, DELETE, GET, TABLE])
    mask = rng.choice([0, 1, 0x80]) if method in (GET, TABLE) else rng.choice([0x10003, 0x1b3f7])
    state = rng.choice([2, 4] if method == DELETE and mgid[2] else [1, 1, 2, 4, 8])
    return method, MEMBER, mask, record(52, _0=mgid, _16=gid(host), _32=struct.pack(">I", 0xb1b), _38=b"\x84",
                                        _40=short(pkey), _42=b"\x83", _48=bytes([0x20 | state])), 0


def about_services(rng, host):
    method = rng.choice([SET, SET, DELETE, GET, TABLE])
    mask = {SET: 0x57, DELETE: 0x03}.get(method) or rng.choice([0x03, 0x43])
    return method, SERVICE, mask, record(176, _7=bytes([rng.randrange(3)]), _8=gid(host), _24=short(0xffff),
                                         _28=b"\xff" * 4, _48=b"name%d" % rng.randrange(2)), 0


def fields(request, reply):
    """The status and the records, in order, without what may differ."""
    method, attribute, size = request[0], request[1], SIZES[request[1]]
    records = [bytes.fromhex(text)[:size] for text in reply[1]]
    if attribute == PORT:
        records = [r if r[36] & 0xf > 1 else r[:3] + bytes(size - 3) for r in records]
    if attribute == PKEYS:
        records = [r for r in records if r[4] == 0 or r[8:].strip(b"\0") != b"\xff\xff"]
    if attribute == MEMBER and method == DELETE:
        records = [r[:32] + bytes(16) + r[48:] for r in records]
    keep = (1 << 8 * size) - 1
    for offset, width in IGNORED.get(attribute, {}).values():
        keep &= ~(((1 << width) - 1) << 8 * size - offset - width)
    return reply[0], sorted(f"{int.from_bytes(r, 'big') & keep:0{2 * size}x}" for r in records)


class Differential(Served):
    def compare(self, *flags, hosts):
        need(PEER)
        rng = random.Random(5)
        kinds = [about_the_fabric, about_paths, about_paths, about_groups, about_services]
        requests = {host: [rng.choice(kinds)(rng, host) for _ in range(600)] for host in hosts}
        self.serve(self.write("mixed.topo", SAMPLE.read_text().replace("4xHDR", "4xQDR", 3)))
        replies = []
        for binary in PEER, OPENSM:
            manager = self.manage(binary, *flags)
            replies.append([reply for host in hosts for reply in self.ask(f"host{host}", requests[host])])
            self.stop(manager)
        asked = [(host, request) for host in hosts for request in requests[host]]
        self.assertGreater(sum(len(records) for _, records in replies[0]), len(asked))
        for (host, request), theirs, ours in zip(asked, *replies):
            with self.subTest(host=host, request=request):
                self.assertEqual(fields(request, ours), fields(request, theirs))

    def test_open_fabric_with_lmc(self):
        self.compare("-l", 1, hosts=[1, 5])

    def test_two_tenants(self):
        self.compare("-P", TENANTS, hosts=[1, 2, 9])


unittest.main()
