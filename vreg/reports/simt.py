"""Reports about SIMT threads."""

from typing import Any

from vreg.faults import Fault, KernelError, NotModelled, OutOfBounds, Race, SyncFault
from vreg.reports.scene import Scene, plural, span
from vreg.state.addresses import PLACE_BITS, PLACE_MASK, is_in_gm, tag_of
from vreg.state.codes import Problem
from vreg.state.simt import ATOMICS, KIND_BITS, LANES, MAX_THREADS, READS, WRITES, Kind, Trouble

ACTIONS = {READS: "read", WRITES: "write", ATOMICS: "atomic"}


def _advice(kinds: set[int], is_one_core: bool) -> str:
    if Kind.POLL in kinds:
        return "If this is a flag, put asc_threadfence() before its store. Otherwise order the two accesses."
    order = "asc_syncthreads()" if is_one_core else "a SyncAll"
    if {kind & 3 for kind in kinds} == {WRITES}:
        return f"The values differ. Put {order} between the two, or give each thread elements of its own."
    return f"Put {order} between the two, use atomics, or give each thread elements of its own."


def _race(scene: Scene, kinds: int, other: int, origin: int, offset: int, size: int) -> Fault:
    name = f"`{scene.tensor_of(origin).name}`" if is_in_gm(origin) else scene.buffer_name(tag_of(origin))
    threads = divmod(other >> PLACE_BITS, MAX_THREADS), (scene.core.block, scene.core.simt_thread - 1)
    is_one_core = threads[0][0] == threads[1][0]
    names = [f"thread {thread}" + f" of core {core}" * (not is_one_core) for core, thread in threads]
    both, places = divmod(kinds, 1 << KIND_BITS)[::-1], (other & PLACE_MASK, scene.place)
    rows = [(who, ACTIONS[kind & 3], at) for who, kind, at in zip(names, both, places, strict=True)]
    headline = f"{names[0]} and {names[1]} access the same bytes of {name} in no order"
    return scene.fault(
        Race, headline, rows, _advice({*both}, is_one_core), extent=span(offset, offset + size)
    )


def _error(scene: Scene, cls: type[KernelError | NotModelled], headline: str, note: str) -> Exception:
    return cls("\n".join([headline, *scene.rows(("", "", scene.place)), note]), *scene.lines(scene.place)[0])


def _too_many_threads(scene: Scene, x: int, y: int, z: int, bound: int, _: int) -> Fault:
    shape = str(x) if y == z == 1 else f"{x} x {y} x {z}"
    headline = f"a SIMT function is launched with {shape} threads, and its launch bound is {bound}"
    note = f"The bound is 1024 unless the function declares another, and at most {MAX_THREADS}."
    return scene.fault(OutOfBounds, headline, [("launch", "", scene.place)], note)


def _hang(scene: Scene, looping: int, waiting: int, word: int, barrier: int, _: int) -> Exception:
    first = ((looping & -looping).bit_length() - 1) * LANES
    if scene.launch.program.polls:
        headline = f"threads of core {scene.core.block} wait in a loop, as does their kernel's scalar code"
        note = "vreg runs a SIMT function to its end before its caller goes on, so it cannot wait for that."
        return _error(scene, NotModelled, headline, note)
    if is_in_gm(word) and scene.core.block + 1 < scene.launch.shared.blocks:
        headline = f"threads of core {scene.core.block} wait for a change in GM that no lower core makes"
        note = "vreg runs SIMT functions in the order of the cores, so it cannot wait for a higher one."
        return _error(scene, NotModelled, headline, note)
    headline = f"the warp of threads {first}..{first + LANES - 1} never leaves a loop, as nothing changes"
    rows = [("loop", "", scene.place), *[("barrier", "", barrier)] * bool(waiting)]
    count = (waiting % 2**64).bit_count()
    blocked = f"{plural(count, 'other warp')} wait{'s' * (count == 1)} at the barrier. " * bool(waiting)
    note = "No thread that can run changes what it reads. A lane that has left a loop waits for its warp."
    return scene.fault(SyncFault, headline, rows, blocked + note)


def _callers_variable(scene: Scene, kind: int, *_: int) -> Fault:
    if kind < 0:
        headline = "a SIMT function is given a pointer to a variable of its caller"
    elif kind & 3 == ATOMICS:
        headline = "an atomic operation is on a variable"
    else:
        headline = "a thread writes a variable that is not its own"
    return scene.fault(OutOfBounds, headline, [("", "", scene.place)], "Threads share only GM and the UB.")


def _too_many_events(scene: Scene, *_: int) -> Exception:
    headline = "this launch has too many fences and separate SIMT accesses for vreg to tell apart"
    return _error(scene, NotModelled, headline, "Run it on less data, or with checks=False.")


def different_barriers(scene: Scene, later: int, earlier: int) -> str:
    return "\n".join(
        [
            "the threads of a block do not all wait at the same barrier",
            *scene.rows(("barrier", "", earlier), ("barrier", "", later)),
            "The vendor does not say what the chip does then. vreg lets all go on.",
        ]
    )


TROUBLES: dict[int, Any] = {
    Trouble.RACE: _race,
    Trouble.TOO_MANY_THREADS: _too_many_threads,
    Trouble.HANG: _hang,
    Trouble.CALLERS_VARIABLE: _callers_variable,
    Trouble.TOO_MANY_EVENTS: _too_many_events,
}
WRITERS: dict[int, Any] = {Problem.SIMT: lambda scene, trouble, *details: TROUBLES[trouble](scene, *details)}
