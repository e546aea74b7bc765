"""The text of each cause of a HazardWarning, from its place and the other place that was recorded."""

from collections.abc import Callable

from vreg.reports import races, simt
from vreg.reports.scene import Scene
from vreg.state.codes import Caution


def _unaligned_base(scene: Scene, place: int, _: int) -> str:
    return "\n".join(
        [
            "the base of a Gather or Scatter is not on a 32-byte boundary",
            *scene.rows(("", "", place)),
            "The vendor's manual asks for one, but its own kernels do without. "
            "To be safe, align the base and add the rest to the indices.",
        ]
    )


def _equal_stores(scene: Scene, place: int, other: int) -> str:
    return "\n".join(
        [
            "two cores store the same values to the same bytes of GM in no order",
            *scene.rows(("write", "", other), ("write", "", place)),
            "That is harmless only if the values are equal for every input. "
            "To be safe, let one core store them.",
        ]
    )


def _equal_copies(scene: Scene, place: int, other: int) -> str:
    return "\n".join(
        [
            "two copies of one core write the same values to the same bytes of GM in no order",
            *scene.rows(("write", "MTE3", other), ("write", "MTE3", place)),
            "That is harmless only if the values are equal for every input. "
            "To be safe, put PipeBarrier(PIPE_MTE3) between them.",
        ]
    )


def _empty_buffer(scene: Scene, place: int, _: int) -> str:
    return "\n".join(
        [
            "InitBuffer has a length of 0",
            *scene.rows(("", "", place)),
            "The vendor's debug build refuses that, but its own kernels do it for a buffer that is not used.",
        ]
    )


def _padding(scene: Scene, place: int, _: int) -> str:
    return "\n".join(
        [
            "a block that is copied to GM ends in undefined bytes",
            *scene.rows(("write", "MTE3", place)),
            "That is harmless if they are padding, which nothing reads. "
            "To be safe, copy the exact length with DataCopyPad.",
        ]
    )


def _dequeued_again(scene: Scene, place: int, other: int) -> str:
    return "\n".join(
        [
            "DeQue finds nothing in a queue of depth 1, and gives its last tensor again",
            *scene.rows(("first", "", other), ("again", "", place)),
            "The vendor's debug build refuses that, but its own kernels do it. "
            "To be safe, keep the tensor that the first DeQue gave.",
        ]
    )


WRITERS: dict[int, Callable[[Scene, int, int], str]] = {
    Caution.SAME_REGISTER: lambda scene, load, store: races.same_register_hazard(scene, store, load),
    Caution.UNALIGNED_BASE: _unaligned_base,
    Caution.EQUAL_STORES: _equal_stores,
    Caution.EQUAL_COPIES: _equal_copies,
    Caution.EMPTY_BUFFER: _empty_buffer,
    Caution.PADDING: _padding,
    Caution.PATCHED_STORE: races.patched_store,
    Caution.DIFFERENT_BARRIERS: simt.different_barriers,
    Caution.DEQUEUED_AGAIN: _dequeued_again,
}
