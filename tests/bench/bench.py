"""bench.py [SECTION...]: Weft beside Debian's OpenSM in one run, from the build folder. See doc/performance.md."""
import contextlib
import datetime
import functools
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "rig"))
import rig  # noqa: E402

OURS, OSMCTL, OSMSIM = "opensm/opensm", "opensm/ctl/osmctl", "vendor/sim/osmsim"
REAL = Path(__file__).resolve().parents[3] / "shared" / "real" / "topologies"
scratch = tempfile.TemporaryDirectory(prefix="weft-bench-")


def show(title, peer, ours, more_is_better=False):
    print(f"{title:52}{peer:12.6g}{ours:12.6g}{ours / peer if more_is_better else peer / ours:9.2f}", flush=True)


def show_medians(runs, titles):
    for key, title in titles.items():
        show(title, *(statistics.median(run[side][key] for run in runs) for side in (0, 1)), key.endswith("per_s"))


def file_of(shape):
    path = Path(scratch.name) / "topology"
    path.write_text(rig.topology(shape))
    return path


@contextlib.contextmanager
def served(shape):
    """A fabric on osmsim. Yields a folder for a daemon's files, and the environment for it and its clients."""
    with tempfile.TemporaryDirectory(dir=scratch.name) as name:
        socket = Path(name) / "socket"
        env = os.environ | dict.fromkeys(("OSM_CACHE_DIR", "OSM_TMP_DIR", "RUNTIME_DIRECTORY"), name)
        env["OSMSIM_SOCKET"] = str(socket)
        with subprocess.Popen([OSMSIM, "serve", file_of(shape)], env=env, stdout=subprocess.DEVNULL) as simulator:
            try:
                while not socket.exists() and simulator.poll() is None:
                    time.sleep(0.1)
                yield Path(name), env
            finally:
                simulator.terminate()


def in_process(program, shape):
    return json.loads(subprocess.check_output([f"tests/bench/{program}", file_of(shape)],
                                              env=os.environ | {"OSM_CACHE_DIR": scratch.name}))


def once(shape, binary, *flags, audit=True):
    with rig.Fabric(shape) as fabric:
        cost = fabric.start(binary, "-o", "-n", 32, *flags).finish()
        verdict = fabric.audit() if audit else {}
    good = not cost["exit"] and (not audit or (rig.sound(verdict) and not verdict["credit_loop"]))
    if binary == OURS and not good:
        sys.exit(f"{shape} failed: {cost} {verdict}")
    return cost | verdict | {"smps": cost["gets"] + cost["sets"], "good": good}


def bringup():
    runs = [(once("fattree3:24", rig.PEER, "-R", "ftree", audit=not run), once("fattree3:24", OURS, audit=not run))
            for run in range(3)]
    show_medians(
        runs, {
            "up_s": "fattree3:24 up, beside ftree, s",
            "user_s": "  user CPU, s",
            "peak_mb": "  peak memory, MB",
            "smps": "  SMPs"
        })
    peer, ours = once("fattree3:24 --cut 100", rig.PEER, "-R", "sssp"), once("fattree3:24 --cut 100", OURS)
    show("fattree3:24 --cut 100 up, beside sssp, s", peer["up_s"], ours["up_s"])
    show("  random bandwidth", peer["random_bandwidth"], ours["random_bandwidth"], True)


def serve_and_repair(binary, *flags):
    load = rig.built("sa-load.c", "-libumad")
    with rig.Fabric("fattree3:24") as fabric:
        uplinks, hosts = fabric.uplinks(), len(fabric.hosts)
        sm = fabric.start(binary, "-n", 32, "-s", 0, *flags)
        up = sm.settle(quiet=2)
        rate = json.loads(fabric.run(load, 3, 32, hosts, host=5).stdout)["per_second"]
        cut_at = time.monotonic()
        fabric.console(f"Unlink {uplinks[len(uplinks) // 3]}")
        mended = sm.settle(quiet=2, after=up.gets + up.sets)
        seconds = mended.last_lft_ns / 1e9 - cut_at
        threading.Timer(0.5, fabric.console, [f"Unlink {uplinks[2 * len(uplinks) // 3]}"]).start()
        silence = json.loads(fabric.run(load, 2 + 1.5 * seconds, 4, hosts, host=5).stdout)["longest_silence_s"]
    return {
        "paths_per_s": rate,
        "s": seconds,
        "smps": mended.gets + mended.sets - up.gets - up.sets,
        "silence": silence
    }


def repair():
    runs = [(serve_and_repair(rig.PEER, "-R", "ftree"), serve_and_repair(OURS))]
    show_medians(
        runs, {
            "paths_per_s": "fattree3:24 PathRecords a second",
            "s": "  repair of an uplink, s",
            "smps": "  its SMPs",
            "silence": "  longest SA silence meanwhile, s"
        })


def collect(binary):
    """User CPU and all CPU of one collection, of eight. The rest of the manager is idle."""
    conf = Path(scratch.name) / "perfmgr.conf"
    conf.write_text("perfmgr TRUE\nperfmgr_sweep_time_s 2\nperfmgr_max_outstanding_queries 32\n")
    with rig.Fabric("fattree3:24") as fabric:
        sm = fabric.start(binary, "-n", 32, "-s", 0, "-F", conf)
        queries = 2 * len(re.findall(r"^\[\d+\]", fabric.text, re.M))
        marks = []
        # Either manager skips collections when it is slow, so we count queries and not time.
        for collections in 4, 12:
            while sm.counter_queries() < collections * queries:
                assert sm.process.poll() is None, sm.said()
                time.sleep(0.01)
            ticks = int(Path(f"/proc/{sm.process.pid}/stat").read_text().split()[13])
            marks.append((ticks / os.sysconf("SC_CLK_TCK"), cpu_seconds(sm.process.pid), sm.counter_queries()))
    user, total, sent = (after - before for before, after in zip(*marks))
    return {"user_s": user * queries / sent, "cpu_s": total * queries / sent}


def counters():
    show_medians([(collect(rig.PEER), collect(OURS))], {
        "user_s": "fattree3:24 collection of counters, user CPU, s",
        "cpu_s": "  user and system CPU, s"
    })


def cpu_seconds(pid):
    """User and system time of all its threads, from the clock that clock_getcpuclockid() would name."""
    return time.clock_gettime(~pid << 3 | 2)


def cpu_of_host_events(shape, events, binary, *flags):
    """Milliseconds for each, from the event until the manager has been quiet for a while; and the log."""
    costs = []
    with rig.Fabric(shape) as fabric:
        sm = fabric.start(binary, "-n", 32, "-s", 0, *flags)
        counts = sm.settle(quiet=3)
        for event in range(events):
            host = fabric.hosts[(event // 2 + 1) * len(fabric.hosts) // (events + 1)]
            before = cpu_seconds(sm.process.pid)
            fabric.console(f'{"ReLink" if event % 2 else "Unlink"} "{host}"')
            counts = sm.settle(quiet=0.5 if binary == OURS else 2, after=counts.gets + counts.sets)
            costs.append(1000 * (cpu_seconds(sm.process.pid) - before))
        return costs, sm.said()


@functools.cache
def peer_loses_a_host(shape):
    """Two sections share this run, as OpenSM takes a minute for it on a large tree."""
    return cpu_of_host_events(shape, 1, rig.PEER, "-R", "ftree", "-d2")


def computing():
    """OpenSM's time is that between its log's lines about the topology and about the tables."""
    _, log = peer_loses_a_host("fattree3:36")
    began, ended = (datetime.datetime.strptime(re.search(rf"(\d\d:\d\d:\d\d \d{{6}}).*{words}", log)[1], "%H:%M:%S %f")
                    for words in ("General fabric topology", "tables configured"))
    show("fattree3:36 routes, beside ftree, s", (ended - began).total_seconds(),
         statistics.median(in_process("routes", "fattree3:36")["seconds"] for _ in range(3)))
    print("fattree3:36 SA in process:", in_process("sa", "fattree3:36"))


def plot(rows, path):
    """Two panels on linear scales, as SVG."""
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" width="720" height="250" font-family="sans-serif" font-size="12">',
        '<rect width="720" height="250" fill="white"/>'
    ]
    for left, key, title in (50, "seconds", "Routing and proof, s"), (410, "mb", "Daemon and simulator, peak MB"):
        top = max(row[key] for row in rows)
        points = [(left + 270 * row["lids"] / rows[-1]["lids"], 210 - 165 * row[key] / top, row[key]) for row in rows]
        parts += [
            f'<text x="{left}" y="20" font-weight="bold">{title}</text>',
            f'<path d="M{left} 35V210h280" fill="none" stroke="gray"/><text x="{left + 125}" y="243">LIDs</text>',
            '<polyline fill="none" stroke="#06c" points="' + " ".join(f"{x:.0f},{y:.0f}" for x, y, _ in points) + '"/>'
        ]
        for (x, y, value), row in zip(points, rows):
            parts.append(
                f'<g text-anchor="middle"><circle cx="{x:.0f}" cy="{y:.0f}" r="3" fill="#06c"/><text x="{x:.0f}" '
                f'y="{y - 8:.0f}">{value:g}</text><text x="{x:.0f}" y="226">{row["lids"]}</text></g>')
    path.write_text("\n".join(parts) + "\n</svg>\n")


def sizes():
    rows = []
    for radix in 24, 36, 48, 56:
        row = in_process("routes", f"fattree3:{radix}")
        started = time.monotonic()
        daemon = subprocess.Popen([OURS, "-o", "-F", os.devnull, "-f", os.devnull, "--sim_topology",
                                   Path(scratch.name) / "topology"])
        _, status, usage = os.wait4(daemon.pid, 0)
        assert status == 0
        rows.append(row | {"mb": usage.ru_maxrss // 1024})
        print(f"fattree3:{radix}: {row['lids']} LIDs routed and proved in {row['seconds']} s; up on sim in "
              f"{time.monotonic() - started:.1f} s with {rows[-1]['mb']} MB, the simulator's included", flush=True)
    plot(rows, Path("scaling.svg"))


SECTIONS = [bringup, repair, counters, computing, sizes]


def main():
    """Each Python file in this folder lists its functions in SECTIONS, and may import this one."""
    modules = [importlib.import_module(path.stem) for path in sorted(Path(__file__).parent.glob("*.py"))]
    sections = {section.__name__: section for module in modules for section in module.SECTIONS}
    if unknown := set(sys.argv[1:]) - set(sections):
        sys.exit(f"No such section: {' '.join(unknown)}. There are: {' '.join(sections)}")
    print(f"{'':52}{'OpenSM':>12}{'Weft':>12}{'ratio':>9}")
    for name in sys.argv[1:] or sections:
        started = time.monotonic()
        sections[name]()
        print(f"-- {name} took {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
