"""Time and the checker's memory for scattered stores to GM: `python -m bench.scatters`. Linux only."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import vreg
from bench.scaling import status_bytes
from vreg import Simt

ELEMENTS = 2_000_000
SHARES = (1, 4)  # one element in so many is written


@vreg.kernel
def by_scalar_pipe(y: Any, index: Any, n: int) -> None:
    for i in range(n):
        y.SetValue(index.GetValue(i), 1)


@vreg.simt_vf
def by_threads(y: Any, index: Any, n: int) -> None:
    for i in range(Simt.threadIdx.x, n, Simt.blockDim.x):
        y.SetValue(index.GetValue(i), 1)


def measure(name: str, share: int) -> tuple[float, float]:
    """Nanoseconds a store, and bytes for each element of the tensor."""
    launch = by_threads[1, 1024] if name == "SIMT threads" else by_scalar_pipe[1]
    index = np.random.default_rng(0).permutation(ELEMENTS)[: ELEMENTS // share]
    y = np.full(ELEMENTS, 2, np.int32)
    with vreg.options(tier="hot"):
        launch(np.zeros(1, np.int32), np.zeros_like(index[:1]), 1)
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before, start = status_bytes("VmRSS"), time.process_time()
        launch(y, index, len(index))
        seconds, nbytes = time.process_time() - start, status_bytes("VmHWM") - before
    assert (y[index] == 1).all() and (y == 1).sum() == len(index)
    return 1e9 * seconds / len(index), nbytes / ELEMENTS


def main() -> None:
    print(f"{'':14}{'written':>8}{'ns a store':>12}{'bytes an element':>18}")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in ("scalar pipe", "SIMT threads"):
            for share in SHARES:
                ns, nbytes = pool.submit(measure, name, share).result()
                print(f"{name:14}{1 / share:8.0%}{ns:12.1f}{nbytes:18.1f}")


if __name__ == "__main__":
    main()
