"""Reports of unordered accesses."""

from typing import Any

from vreg.checks.suspects import KEYS
from vreg.faults import Fault, Race
from vreg.reports.scene import Scene, access_row, span, verb
from vreg.state.addresses import MAX_OWNERS, PLACE_BITS, PLACE_MASK
from vreg.state.codes import PIPE_NAMES, Problem, Use, V
from vreg.state.core import SCRATCH

ACTORS = ("the scalar pipe", "the vector pipe", "a copy from GM", "a copy to GM")
MAY = {"read": "read", "write": "overwrite", "atomic": "update"}
HAS = {"read": "read", "write": "written", "atomic": "updated"}
BEFORE_A_FLAG = (
    "A polled flag orders only what is over when it is stored.\nBefore that store, clean the line of a "
    "SetValue, call DataSyncBarrier after WriteGmByPassDCache,\nand wait for copies with MTE3_S or MTE2_S."
)
TOO_MANY_TO_POLL = "A polled flag orders nothing in a launch with more blocks than the chip has cores."


def _cure(scene: Scene, source: int, target: int, earlier: int) -> str:
    first, second, line = PIPE_NAMES[source], PIPE_NAMES[target], scene.outermost(earlier)
    if source == target:
        return f"Copies on one pipe may overtake each other. Add PipeBarrier(PIPE_{first}) after {line}."
    return (
        f"Nothing orders {first} before {second} here. "
        f"Add SetFlag and WaitFlag with HardEvent.{first}_{second} after {line}."
    )


def _between_pipes(
    scene: Scene, use: int, earlier_use: int, earlier: int, name: str, extent: str, hint: str = ""
) -> Fault:
    source, target = earlier_use & 3, use & 3
    first = "an earlier one" if source == target else ACTORS[source]
    headline = f"{ACTORS[target]} may {MAY[verb(use)]} {name} before {first} has {HAS[verb(earlier_use)]} it"
    rows = [access_row(earlier_use, earlier), access_row(use, scene.place)]
    return scene.fault(Race, headline, rows, hint, _cure(scene, source, target, earlier), extent=extent)


def _hint(scene: Scene, tag: int, source: int, target: int, earlier: int) -> str:
    """Why the user may have thought that the two were ordered, or did not touch the same bytes."""
    buffer = scene.buffer(tag)
    if tag % MAX_OWNERS == SCRATCH or earlier & PLACE_MASK == scene.buffer(SCRATCH).place:
        return (
            f"{scene.filler} copies from scratch in the unallocated UB, and does not wait for those copies."
        )
    if not buffer.queue or source == target:
        return ""
    if (source, target) == (buffer.producer, buffer.consumer):
        return "The queue would order them if the tensor went through EnQue and DeQue in between."
    if (target, source) == (buffer.producer, buffer.consumer):
        return "The queue would order them if FreeTensor and AllocTensor came in between."
    return f"This queue orders only {PIPE_NAMES[buffer.producer]} and {PIPE_NAMES[buffer.consumer]}."


def in_ub(scene: Scene, use: int, earlier_use: int, earlier: int, tag: int, start: int, end: int) -> Fault:
    base, hint = scene.buffer(tag).start, _hint(scene, tag, earlier_use & 3, use & 3, earlier)
    extent = span(max(start - base, 0), end - base)
    return _between_pipes(scene, use, earlier_use, earlier, scene.buffer_name(tag), extent, hint)


def in_gm(scene: Scene, use: int, earlier_use: int, earlier: int, start: int, end: int, *_: int) -> Fault:
    tensor = scene.tensor_at(start)
    extent = span(start - tensor.base, end - tensor.base)
    return _between_pipes(scene, use, earlier_use, earlier, f"`{tensor.name}`", extent)


def between_cores(scene: Scene, use: int, other_use: int, other: int, start: int, end: int, *_: int) -> Fault:
    tensor, cores = scene.tensor_at(start), (other >> PLACE_BITS, scene.core.block)
    rows = []
    for core, each, place in zip(cores, (other_use, use), (other, scene.place), strict=True):
        action, pipe = access_row(Use.S_WRITE if each == Use.CACHE_LINE else each, place)[:2]
        rows.append((f"core {core} {action}", pipe, place))
    if Use.CACHE_LINE in (use, other_use):
        headline = f"cores {cores[0]} and {cores[1]} write one 64-byte cache line of `{tensor.name}`"
        advice = (
            "A scalar write puts back its whole line. Give each core whole lines, or write with DataCopyPad."
        )
    else:
        headline = f"cores {cores[0]} and {cores[1]} access the same bytes of `{tensor.name}` in no order"
        advice = "Put a SyncAll between the two, or give each core bytes of its own."
        if scene.launch.program.polls:
            advice += f"\n{BEFORE_A_FLAG if scene.launch.shared.observer else TOO_MANY_TO_POLL}"
    return scene.fault(Race, headline, rows, advice, extent=span(start - tensor.base, end - tensor.base))


def _barrier(earlier_use: int, use: int) -> str:
    first, second = (
        f"{'VEC' if each & 3 == V else 'SCALAR'}_{'LOAD' if verb(each) == 'read' else 'STORE'}"
        for each in (earlier_use, use)
    )
    return f"Add Reg.LocalMemBar(Reg.MemType.{first}, Reg.MemType.{second}) between them."


def in_vector_function(
    scene: Scene, use: int, earlier_use: int, earlier: int, tag: int, position: int, user: int
) -> Fault:
    rows = [access_row(earlier_use, earlier), access_row(use, scene.place)]
    headline = (
        f"a {rows[1][0]} may overtake an earlier {rows[0][0]} of {scene.buffer_name(tag)} "
        "in one vector function"
    )
    rows += [("used", "V", user)] * bool(user)
    unordered = (
        "Accesses through different registers" if use & earlier_use & V else "Scalar and vector accesses"
    )
    advice = f"{unordered} are not ordered. {_barrier(earlier_use, use)}"
    return scene.fault(Race, headline, rows, advice, extent=f"byte {position - scene.buffer(tag).start}")


def undecided(scene: Scene, suspect: Any) -> Fault:
    """The run that would tell whether a load's lanes are used has gone another way than the first."""
    place, core = int(suspect["place"]), int(suspect["key"]) // KEYS
    text = [
        f"nothing orders a write against a register load of its bytes (core {core})",
        *scene.rows(access_row(int(suspect["use"]), place)),
        "That is harmless if the loaded lanes are never used. vreg ran the kernel again to find out, "
        "but it did not repeat its first run.",
    ]
    return Race("\n".join(text), *scene.lines(place)[0], core=core, errcode=None)


def patched_store(scene: Scene, later: int, earlier: int) -> str:
    return "\n".join(
        [
            "a store under a mask from loaded data may overtake an earlier store of the same bytes",
            *scene.rows(access_row(Use.V_WRITE, earlier), access_row(Use.V_WRITE, later)),
            f"The vendor's manual forbids that, but its sine does it. {_barrier(Use.V_WRITE, Use.V_WRITE)}",
        ]
    )


def same_register_hazard(scene: Scene, store: int, load: int) -> str:
    return "\n".join(
        [
            "a load may overtake an earlier store of the same bytes through the same register",
            *scene.rows(access_row(Use.V_WRITE, store), access_row(Use.V_READ, load)),
            f"The vendor's documents disagree on whether that is safe. {_barrier(Use.V_WRITE, Use.V_READ)}",
        ]
    )


WRITERS: dict[int, Any] = {
    Problem.UB_RACE: in_ub,
    Problem.GM_RACE: in_gm,
    Problem.CORE_RACE: between_cores,
    Problem.HAZARD: in_vector_function,
}
