"""Reports of unordered accesses."""

from typing import Any

from vreg.core.addresses import PLACE_BITS
from vreg.core.codes import PIPE_NAMES, Problem, Use
from vreg.faults import Fault, Race
from vreg.reports.scene import PIPE_WORDS, Scene, access_row, span, verb


def _between_pipes(scene: Scene, use: int, earlier_use: int, earlier: int, name: str, extent: str) -> Fault:
    source, target = PIPE_NAMES[earlier_use & 3], PIPE_NAMES[use & 3]
    action = "read" if verb(use) == "read" else "overwrite"
    first = "an earlier one" if source == target else PIPE_WORDS[earlier_use & 3]
    headline = f"{PIPE_WORDS[use & 3]} may {action} {name} before {first} has {'read' if verb(earlier_use) == 'read' else 'written'} it"
    if source == target:
        advice = f"Copies on one pipe may overlap. Add PipeBarrier(PIPE_{source}) after {scene.outermost(earlier)}."
    else:
        advice = (
            f"Nothing orders {source} before {target} here. "
            f"Add SetFlag and WaitFlag with HardEvent.{source}_{target} after {scene.outermost(earlier)}."
        )
    rows = [access_row(earlier_use, earlier), access_row(use, scene.place)]
    return scene.fault(Race, headline, rows, advice, extent=extent)


def in_ub(scene: Scene, use: int, earlier_use: int, earlier: int, tag: int, start: int, end: int) -> Fault:
    base = scene.buffer(tag).start
    return _between_pipes(
        scene, use, earlier_use, earlier, scene.buffer_name(tag), span(start - base, end - base)
    )


def in_gm(scene: Scene, use: int, earlier_use: int, earlier: int, start: int, end: int, *_: int) -> Fault:
    tensor = scene.tensor_at(start)
    return _between_pipes(
        scene, use, earlier_use, earlier, f"`{tensor.name}`", span(start - tensor.base, end - tensor.base)
    )


def between_cores(scene: Scene, use: int, other_use: int, other: int, start: int, end: int, *_: int) -> Fault:
    tensor, cores = scene.tensor_at(start), (other >> PLACE_BITS, scene.core.block)
    rows = []
    for core, each, place in zip(cores, (other_use, use), (other, scene.place), strict=True):
        action, pipe, _ = access_row(Use.S_WRITE if each == Use.CACHE_LINE else each, place)
        rows.append((f"core {core} {action}", pipe, place))
    if Use.CACHE_LINE in (use, other_use):
        headline = f"cores {cores[0]} and {cores[1]} write one 64-byte cache line of `{tensor.name}`"
        advice = (
            "A scalar write puts back its whole line. Give each core whole lines, or write with DataCopyPad."
        )
    else:
        headline = f"cores {cores[0]} and {cores[1]} access the same bytes of `{tensor.name}` in no order"
        advice = "Put a SyncAll between the two, or give each core bytes of its own."
    return scene.fault(Race, headline, rows, advice, extent=span(start - tensor.base, end - tensor.base))


def _barrier(earlier_use: int, use: int) -> str:
    first, second = ("VEC_LOAD" if each == Use.V_READ else "VEC_STORE" for each in (earlier_use, use))
    return f"Add Reg.LocalMemBar(Reg.MemType.{first}, Reg.MemType.{second}) between them."


def in_vector_function(
    scene: Scene, use: int, earlier_use: int, earlier: int, tag: int, position: int, user: int
) -> Fault:
    rows = [access_row(earlier_use, earlier), access_row(use, scene.place)]
    headline = f"a {rows[1][0]} may overtake an earlier {rows[0][0]} of {scene.buffer_name(tag)} in one vector function"
    rows += [("used", "V", user)] * bool(user)
    advice = f"Accesses through different registers are not ordered. {_barrier(earlier_use, use)}"
    return scene.fault(Race, headline, rows, advice, extent=f"byte {position - scene.buffer(tag).start}")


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
