"""What a checked call and a barrier cost, whatever they do: `python -m bench.fixed_costs [CHECKOUT]`.

CHECKOUT is another clone of vreg to compare with, so this file uses nothing but the public interface.
A call that is new has a count that no earlier call had, so no memo holds for it.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import vreg
from vreg import Reg

CALLS, ROWS, TURNS = 20000, 16, 3


@vreg.vf
def add(out, x, y, count, rows, *, barriers):
    a, b = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    for at in range(0, 64 * rows, 64):
        mask, _ = Reg.UpdateMask(np.float32, count)
        Reg.LoadAlign(a, x + at)
        Reg.LoadAlign(b, y + at)
        Reg.Add(a, a, b, mask)
        Reg.StoreAlign(out + at, a, mask)
        if barriers:
            Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD)


@vreg.callee
def filled(pipe):
    buffer = vreg.TBuf()
    pipe.InitBuffer(buffer, 256 * ROWS)
    vreg.Duplicate(buffer.Get(np.float32), 1, 64 * ROWS)
    return buffer.Get(np.float32)


@vreg.kernel
def repeat(calls, rows, count, step, *, barriers):
    pipe = vreg.TPipe()
    out, x, y = filled(pipe), filled(pipe), filled(pipe)
    for call in range(calls):
        add(out, x, y, count + step * call, rows, barriers=barriers)


def measure() -> dict[str, float]:
    """Nanoseconds."""
    counts = iter(range(64, 2**31, CALLS))

    def least(rows: int, step: int, barriers: bool) -> float:
        times = []
        for _ in range(8):
            start = time.thread_time()
            repeat[1](CALLS, rows, next(counts), step, barriers=barriers)
            times.append(time.thread_time() - start)
        return 1e9 * min(times) / CALLS

    found = {}
    for name, step in (("repeated", 0), ("new", 1)):
        found[f"a {name} call of one trip"] = least(1, step, False)
        found[f"a barrier in a {name} call"] = (least(ROWS, step, True) - least(ROWS, step, False)) / ROWS
    return found


def measure_in(checkout: Path) -> dict[str, float]:
    environment = os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-P", __file__, "--json"]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", nargs="?", type=Path)
    parser.add_argument("--json", action="store_true", help="measure the vreg that Python finds, once")
    options = parser.parse_args()
    if options.json:
        return print(json.dumps(measure()))
    if options.checkout and not (options.checkout / "vreg").is_dir():
        parser.error(f"{options.checkout} is not a clone of vreg")
    checkouts = [Path(__file__).parents[1], *filter(None, [options.checkout])]
    turns = [[measure_in(each) for each in checkouts] for _ in range(TURNS)]
    for name in turns[0][0]:
        ours, *theirs = np.median([[each[name] for each in turn] for turn in turns], axis=0)
        beside = "".join(f"  against {each:6.1f} ns: {ours / each:.2f}" for each in theirs)
        print(f"{name:30} {ours:6.1f} ns{beside}")


if __name__ == "__main__":
    main()
