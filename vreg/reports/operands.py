"""Reports of operands that do not fit their parameters, or that overlap."""

from typing import Any

from vreg.faults import Fault, Overflow, Race
from vreg.reports.scene import Scene, span
from vreg.state.addresses import position_of, tag_of
from vreg.state.codes import Problem, Quantity


def overflow(scene: Scene, quantity: int, given: int, result: int, size: int, signed: int, *_: int) -> Fault:
    noun, c_type = Quantity(quantity).name.lower().replace("_", " "), f"{'' if signed else 'u'}int{8 * size}"
    if given < 0 and not signed:
        advice = "Look for a subtraction that goes below 0."
    elif size == 2 and quantity in (Quantity.BURST_LENGTH, Quantity.BURST_STRIDE):
        advice = "Split the copy, or use DataCopyPad with DataCopyExtParams, whose fields are wider."
    else:
        advice = "Split the work into calls that fit."
    return scene.fault(
        Overflow,
        f"the {noun} {given} becomes {result} in a parameter of type {c_type}_t",
        [("", "", scene.place)],
        advice,
        f"If the change is meant, write vreg.static_cast(np.{c_type}, ...).",
    )


def overlap(
    scene: Scene, dst: int, dst_length: int, src: int, src_length: int, overtakes: int, *_: int
) -> Fault:
    def extent(word: int, length: int) -> str:
        start = position_of(word) - scene.buffer(tag_of(word)).start
        return f"{span(start, start + length)} of {scene.buffer_name(tag_of(word))}"

    return scene.fault(
        Race,
        "a call overwrites part of its source before it reads that part"
        if overtakes
        else "a call's destination overlaps its source in part",
        [("", "", scene.place)],
        f"The destination is {extent(dst, dst_length)}, and the source is {extent(src, src_length)}.",
        "Give the destination bytes of its own. It may start where a source does only if it is no wider.",
    )


WRITERS: dict[int, Any] = {Problem.OVERFLOW: overflow, Problem.OVERLAP: overlap}
