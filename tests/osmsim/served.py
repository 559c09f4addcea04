"""A fabric on osmsim, with managers and clients on its hosts."""
import json
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "interop"))
from common import BUILD, OPENSM, OSMCTL, PEER, SAMPLE, SOURCE, TENANTS, Case, free_port, need, wait_for  # noqa: E402

__all__ = ["BUILD", "OPENSM", "OSMCTL", "OSMSIM", "PEER", "SAMPLE", "SOURCE", "TENANTS", "Served", "free_port", "need",
           "wait_for"]
OSMSIM = BUILD / "vendor" / "sim" / "osmsim"


class Served(Case):
    def spawn(self, *command, status=0):
        with open(self.dir / "output", "ab") as output:
            process = subprocess.Popen(list(map(str, command)), env=self.env, cwd=self.dir, stdin=subprocess.DEVNULL,
                                       stdout=output, stderr=output)
        self.addCleanup(self.stop, process, status)
        return process

    def stop(self, process, status=0):
        process.terminate()
        self.assertEqual(process.wait(), status, (self.dir / "output").read_text(errors="replace")[-3000:])

    def serve(self, topology=SAMPLE):
        self.env["OSMSIM_SOCKET"] = str(self.dir / "socket")
        (self.dir / "state").mkdir()
        self.spawn(OSMSIM, "serve", topology)
        wait_for(lambda: "Serving" in (self.dir / "output").read_text(), "osmsim")

    def manage(self, binary, *flags, host="host1", until="SUBNET UP"):
        """A manager, once its log says that."""
        self.log = self.write(f"{host}.log", "")
        flags += ("--vendor", "umad") if binary == OPENSM else ("-d2",)
        if "-F" not in flags:
            flags += ("-F", os.devnull)
        process = self.spawn(OSMSIM, "run", "--host", host, "--", binary, "-f", self.log, *flags)
        self.logged(until)
        return process

    def logged(self, text):
        wait_for(lambda: text in self.log.read_text(errors="replace"), repr(text))

    def on(self, host, *command, **options):
        return self.call(OSMSIM, "run", "--host", host, "--", *command, **options)

    def ctl(self, *words, status=0):
        return self.call(OSMSIM, "ctl", *words, status=status)

    def ask(self, host, requests):
        """The SA's status and records for each method, attribute, mask, record and key."""
        return json.loads(self.on(host, sys.executable, Path(__file__).with_name("ask.py"),
                                  stdin=json.dumps(requests).encode(), errors=False))
