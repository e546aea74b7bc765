"""Reports of a missing DataCacheCleanAndInvalid."""

from typing import Any

from vreg.checks.scalar_cache import Line
from vreg.faults import Fault, Race
from vreg.native.structs import ctype
from vreg.reports.scene import Row, Scene, access_row, an_access, span
from vreg.state.addresses import PLACE_BITS
from vreg.state.codes import Incoherence, Problem, Use


def _on_core(block: int, use: int, place: int) -> Row:
    action, pipe, _ = access_row(use, place)
    return f"core {block} {action}", pipe, place


def _race(scene: Scene, headline: str, rows: list[Row], advice: str, start: int, end: int) -> Fault:
    tensor = scene.tensor_at(start)
    extent = span(start - tensor.base, end - tensor.base)
    return scene.fault(Race, headline.replace("{}", f"`{tensor.name}`"), rows, advice, extent=extent)


def incoherent(scene: Scene, rule: int, use: int, address: int, start: int, end: int, *_: int) -> Fault:
    line, here = ctype(Line).from_address(address), access_row(use, scene.place)
    if rule in (Incoherence.READS_DIRTY, Incoherence.WRITES_DIRTY_LINE):
        headline = (
            "a read of {} misses a value that is still in the scalar cache"
            if rule == Incoherence.READS_DIRTY
            else f"{an_access(use)} of {{}} is lost when the scalar cache writes its 64-byte line back"
        )
        advice = f"Add DataCacheCleanAndInvalid after {scene.where(line.written)}."
        return _race(scene, headline, [access_row(Use.S_WRITE, line.written), here], advice, start, end)
    block = line.changed >> PLACE_BITS
    is_own = block == scene.core.block
    change = (
        access_row(line.changed_by, line.changed)
        if is_own
        else _on_core(block, line.changed_by, line.changed)
    )
    headline = (
        "a scalar read of {} may get an old value from the scalar cache"
        if rule == Incoherence.READS_STALE
        else "a scalar write to {} puts back old bytes with the rest of its 64-byte cache line"
    )
    advice = (
        f"Wait until the write at {scene.where(line.changed)} is over, "
        f"then call DataCacheCleanAndInvalid before {scene.where(scene.place)}."
    )
    return _race(scene, headline, [("cached", "S", line.fetched), change, here], advice, start, end)


def not_written_back(
    scene: Scene, use: int, other_use: int, other: int, start: int, end: int, *_: int
) -> Fault:
    sides = [(other >> PLACE_BITS, other_use, other), (scene.core.block, use, scene.place)]
    (holder, _dirty, write), (user, access, place) = sides[::-1] if use == Use.DIRTY else sides
    scene.place, scene.core.block = place, user
    return _race(
        scene,
        f"core {user} accesses bytes of {{}} that are still in the scalar cache of core {holder}",
        [_on_core(holder, Use.S_WRITE, write), _on_core(user, access, place)],
        f"SyncAll writes no line back. Add DataCacheCleanAndInvalid after {scene.where(write)}.",
        start,
        end,
    )


WRITERS: dict[int, Any] = {Problem.INCOHERENT: incoherent, Problem.NOT_WRITTEN_BACK: not_written_back}
