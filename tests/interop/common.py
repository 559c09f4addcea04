"""What the tests that run the real programs share."""
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(os.environ.get("WEFT_SOURCE", Path(__file__).resolve().parents[2]))
BUILD = Path(os.environ.get("WEFT_BUILD", SOURCE / "build"))
BACKENDS = os.environ.get("WEFT_BACKENDS", "umad sim al").split()
REAL = SOURCE / ".." / "shared" / "real"
OPENSM = BUILD / "opensm" / "opensm"
OSMCTL = BUILD / "opensm" / "ctl" / "osmctl"
SAMPLE = SOURCE / "etc" / "fabrics" / "two-tenants.topo"
TENANTS = SAMPLE.with_suffix(".partitions")
PEER = "/usr/sbin/opensm"

sys.path.insert(0, str(SOURCE / "tests" / "rig"))
# ibsim's shim comes before ASan's library, and reads past its own buffer.
os.environ["ASAN_OPTIONS"] = f"verify_asan_link_order=0:suppressions={SOURCE}/tests/interop/asan.supp"
# ibnd_destroy_fabric() does not free its table of LIDs.
os.environ["LSAN_OPTIONS"] = f"print_suppressions=0:suppressions={SOURCE}/tests/interop/lsan.supp"


def need(*programs):
    """A missing tool skips the test, but in CI fails it."""
    for program in programs:
        if not shutil.which(program):
            raise (AssertionError if os.environ.get("CI") else unittest.SkipTest)(f"{program} is missing")


def wait_for(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Case(unittest.TestCase):
    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="weft-test-"))
        self.addCleanup(shutil.rmtree, self.dir)
        self.env = os.environ | {"OSM_CACHE_DIR": str(self.dir / "state"), "OSM_TMP_DIR": str(self.dir),
                                 "RUNTIME_DIRECTORY": str(self.dir)}

    def write(self, name, content):
        path = self.dir / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def call(self, *command, status=0, stdin=b"", errors=True):
        """What it printed, after checking its exit status unless that is None."""
        done = subprocess.run(list(map(str, command)), env=self.env, cwd=self.dir, input=stdin, timeout=600,
                              capture_output=True, check=False)
        if status is not None:
            self.assertEqual(done.returncode, status, (done.stdout + done.stderr).decode(errors="replace")[-3000:])
        return (done.stdout + (done.stderr if errors else b"")).decode(errors="replace")

    def opensm(self, *flags, status=0):
        """With no opensm.conf but one that the flags name."""
        return self.call(OPENSM, "-F", os.devnull, *flags, status=status)

    def osmctl(self, *words, status=0):
        return json.loads(self.call(OSMCTL, *words, "--json", status=status, errors=False))
