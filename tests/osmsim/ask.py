"""An SA client on libibumad. Reads a JSON list of requests, and prints the replies."""
import ctypes
import errno
import json
import struct
import sys

umad = ctypes.CDLL("libibumad.so.3")
port = umad.umad_open_port(None, 0)
agent = umad.umad_register(port, 3, 2, 1, None)
HEADER = umad.umad_size()
with open("/sys/class/infiniband/sim0/ports/1/sm_lid") as file:
    SM_LID = int(file.read(), 0)


def ask(tid, method, attribute, mask, record, key):
    mad = struct.pack(">4BI QHHI 12x QIQ", 1, 3, 2, method, 0, tid, attribute, 0, 0, key, 0,
                      mask) + bytes.fromhex(record)
    buffer = ctypes.create_string_buffer(bytes(HEADER) + mad, HEADER + 256)
    umad.umad_set_addr(buffer, SM_LID, 1, 0, ctypes.c_uint(0x80010000))
    assert umad.umad_send(port, agent, buffer, 256, 1000, 2) == 0
    size = ctypes.c_int(256)
    while umad.umad_recv(port, buffer, ctypes.byref(size), -1) == -errno.ENOSPC:
        buffer = ctypes.create_string_buffer(HEADER + size.value)
    if umad.umad_status(buffer):
        return "silence", []
    reply = buffer.raw[HEADER:HEADER + size.value]
    status, stride = int.from_bytes(reply[4:6], "big"), 8 * int.from_bytes(reply[44:46], "big")
    if status or reply[26] & 1 == 0:
        return status, [] if status else [reply[56:].hex()]
    return status, [reply[at:at + stride].hex() for at in range(56, len(reply), stride or 256)]


json.dump([ask(tid, *request) for tid, request in enumerate(json.load(sys.stdin), 1)], sys.stdout)
