"""bringup.py SM [FABRIC]: cold bring-up on ibsim beside Debian's OpenSM, as ratios of medians."""
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "rig"))
import rig  # noqa: E402

RUNS = 5
MEASURES = {"up_s": "time to the last Set, s", "user_s": "user CPU, s", "peak_mb": "peak memory, MB", "smps": "SMPs"}


def measure(shape, binary, *flags, audit=False):
    with rig.Fabric(shape) as fabric:
        cost = fabric.start(binary, "-o", "-n", 32, *flags).finish()
        verdict = fabric.audit() if audit else None
    if cost["exit"] or (verdict and (not rig.sound(verdict) or verdict["credit_loop"])):
        sys.exit(f"{binary} failed: {cost} {verdict}")
    return cost | {"smps": cost["gets"] + cost["sets"]}


def main(binary, shape="fattree3:24"):
    runs = [(measure(shape, rig.PEER, "-R", "ftree", audit=not run), measure(shape, binary, audit=not run))
            for run in range(RUNS)]
    print(f"{shape + f', median of {RUNS}':28}{'OpenSM ftree':>14}{'Weft':>10}{'ratio':>8}")
    for key, title in MEASURES.items():
        peer, ours = (statistics.median(run[side][key] for run in runs) for side in (0, 1))
        print(f"{title:28}{peer:14g}{ours:10g}{peer / ours:8.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
