"""Timing things side by side. Only ratios within one run mean anything."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

import vreg
from vreg.dtypes import BF16, F16
from vreg.launch import library
from vreg.settings import Tier
from vreg.state.accesses import memos_of

ROUND_SECONDS = 0.003


class Way(NamedTuple):
    checks: bool
    memos: bool = True  # without them each call runs every check, as one that never comes again does


WAYS = Way(True), Way(False), Way(True, memos=False)


def best_of(
    *contenders: Callable[[], Any], rounds: int = 15, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The least seconds of each contender, run in turns so that a busy host slows them alike."""
    for run in contenders:
        run()
    best = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for index, run in enumerate(contenders):
            start = clock()
            run()
            best[index] = min(best[index], clock() - start)
    return best


def per_repeat(
    *contenders: Callable[[int], Any], rounds: int = 25, seconds: float = ROUND_SECONDS
) -> list[float]:
    """Seconds for one repetition of each `run(repeats)`, without what a call costs whatever it repeats."""
    counts = []
    for run in contenders:
        run(8)
        once, more = best_of(
            lambda run=run: run(1), lambda run=run: run(33), rounds=3, clock=time.thread_time
        )
        counts.append(int(np.clip(32 * seconds / max(more - once, 1e-7), 8, 20000)))
    runs = [
        lambda run=run, n=n: run(n)
        for run, count in zip(contenders, counts, strict=True)
        for n in (1, count + 1)
    ]
    times = best_of(*runs, rounds=rounds, clock=time.thread_time)
    return [
        (long - short) / count for short, long, count in zip(times[::2], times[1::2], counts, strict=True)
    ]


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy on a cache line, as UB buffers are, so that a plain loop is not handicapped."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@vreg.callee
def _staged(pipe: vreg.TPipe, tensors: tuple[Any, ...], sizes: tuple[int, ...]) -> tuple[Any, ...]:
    tiles: tuple[Any, ...] = ()
    for tensor, nbytes in zip(tensors, sizes, strict=True):
        buffer = vreg.TBuf()
        pipe.InitBuffer(buffer, (nbytes + 255) // 256 * 256)
        tile = buffer.Get(tensor.dtype)
        vreg.DataCopyPad(tile, tensor, vreg.DataCopyExtParams(1, nbytes), vreg.DataCopyPadExtParams())
        tiles = tiles + (tile,)  # noqa: RUF005
    return tiles


@vreg.kernel
def _repeat(
    tensors: tuple[Any, ...], sizes: tuple[int, ...], scalars: tuple[Any, ...], repeats: int, *, function: Any
) -> None:
    tiles = _staged(vreg.TPipe(), tensors, sizes)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    for _ in range(repeats):
        function(*(tiles + scalars))
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(tensors[0], tiles[0], vreg.DataCopyExtParams(1, sizes[0]))


@contextmanager
def memos_in_use(wanted: bool) -> Iterator[None]:
    """For a launch of one block, which takes the core that was returned last."""
    core = library.take_core()
    library.return_core(core)
    memos_of(core.state).is_off = not wanted
    yield
    memos_of(core.state).is_off = False


def in_one_launch(
    function: Any,
    arrays: tuple[np.ndarray, ...],
    scalars: tuple[Any, ...],
    checks: bool,
    memos: bool = True,
    tier: Tier = "hot",
) -> Callable[[int], None]:
    """`run(repeats)` repeats a vector function with its data in the UB. The first array is the output."""

    def run(repeats: int) -> None:
        with vreg.options(checks=checks, tier=tier), memos_in_use(memos):
            _repeat[1](arrays, tuple(array.nbytes for array in arrays), scalars, repeats, function=function)

    return run


def beside_plain_loop(
    name: str,
    function: Any,
    scalars: tuple[Any, ...],
    loop: Callable[..., None],
    loop_scalars: tuple[Any, ...],
    arrays: tuple[np.ndarray, ...],
    tolerance: float,
    ways: tuple[Way, ...] = WAYS[:2],
    **rounds: Any,
) -> list[float]:
    """Seconds for the plain loop, and for the function in each way. All must agree."""
    theirs = [aligned(array) for array in arrays]
    # Numba has no 16-bit floats, so its loops take their bits.
    views = [array.view(np.uint16) if array.dtype in (F16, BF16) else array for array in theirs]
    ours = {way: tuple(array.copy() for array in arrays) for way in ways}
    times = per_repeat(
        lambda repeats: loop(*views, *loop_scalars, repeats),
        *(in_one_launch(function, copies, scalars, *way) for way, copies in ours.items()),
        **rounds,
    )
    for copies in ours.values():
        got, wanted = copies[0].astype(np.float64), theirs[0].astype(np.float64)
        np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=name)
    return times
