"""What an event costs the daemon, and how long its loop is ever silent."""
import os
import socket
import statistics
import struct
import subprocess
import threading
import time

from bench import OSMCTL, OSMSIM, OURS, cpu_of_host_events, peer_loses_a_host, served, show

SO_TIMESTAMP = 29


def hosts():
    medians = []
    for shape in "fattree3:16", "fattree3:36":
        peer, _ = peer_loses_a_host(shape)
        ours, log = cpu_of_host_events(shape, 12, OURS)
        assert log.count("link.down") == 6, log[-2000:]
        medians.append(statistics.median(ours))
        show(f"{shape} a host goes or comes, CPU, ms", statistics.median(peer), medians[-1])
        print(f"  Weft's median for going {statistics.median(ours[::2]):.1f}, for coming "
              f"{statistics.median(ours[1::2]):.1f}; mean, with the dumps that fell due, {statistics.mean(ours):.1f}")
    print(f"  at 11,664 hosts it costs {medians[1] / medians[0]:.2f} times as much as at 1,024", flush=True)


class Heartbeat:
    """Plays systemd's watchdog, which the loop feeds every 5 ms. The kernel stamps each message as it is sent."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))
        self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        self.env = {"NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": "15000"}
        self.longest, self.status = 0, ""
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self):
        last = None
        while True:
            message, ancillary, _, _ = self.socket.recvmsg(4096, 64)
            seconds, microseconds = struct.unpack("ll", ancillary[0][2])
            now = seconds + microseconds / 1e6
            if message.startswith(b"STATUS="):
                self.status = message.decode()
            elif message in (b"READY=1", b"WATCHDOG=1"):
                self.longest, last = max(self.longest, now - (last or now)), now

    def take_longest_ms(self):
        time.sleep(0.2)
        longest, self.longest = self.longest, 0
        return round(1000 * longest)


def longest_silences(folder, env, number, *flags):
    """Starts a daemon and gives it a day's work, on the pod of that number. Returns milliseconds for each step."""
    heart, log = Heartbeat(folder / f"notify{number}"), folder / f"log{number}"
    host, leaf = f"node{1000 * number:05}", f"pod{number}-leaf0"
    command = [OSMSIM, "run", "--", OURS, "--vendor", "umad", "-F", os.devnull, "-f", log, *flags]
    with subprocess.Popen(command, env=env | heart.env) as daemon:
        def wait_until(condition):
            while not condition():
                assert daemon.poll() is None, log.read_text()[-2000:]
                time.sleep(0.1)

        try:
            wait_until(lambda: "Subnet up" in heart.status)
            silences = {"start": heart.take_longest_ms()}
            for words in f"off {host}", f"on {host}", f"cut {leaf} 55":
                sweeps = log.read_text().count("sweep.done")
                subprocess.run([OSMSIM, "ctl", *words.split()], env=env, check=True)
                wait_until(lambda: log.read_text().count("sweep.done") > sweeps)
                silences[words.split()[0]] = heart.take_longest_ms()
            for words in "status", "links", f"drain {leaf}:56", "reload":
                subprocess.run([OSMCTL, *words.split()], env=env, stdout=subprocess.DEVNULL, check=True)
                silences[words.split()[0]] = heart.take_longest_ms()
        finally:
            daemon.terminate()
    return silences


def silence(shape="fattree3:56"):
    """The second daemon finds the fabric up, so it reads all tables and keeps them."""
    with served(shape) as (folder, env):
        for number, (title, flags) in enumerate([("cold start", ()), ("restart, all dumps on", ("-D", "0x43"))], 1):
            silences = longest_silences(folder, env, number, *flags)
            print(f"{shape}, {title}: the loop's longest silence is {max(silences.values())} ms; {silences}",
                  flush=True)


SECTIONS = [hosts, silence]
