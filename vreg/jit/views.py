"""Arrays whose memory is shared: with another argument, or among their own elements."""

import numpy as np

from vreg.launch.tensor_table import HostTensor


def overlaps_itself(array: np.ndarray) -> bool:
    """Whether two elements share a byte, as with a stride of 0 or a sliding window."""
    if array.flags.forc:
        return False
    axes = sorted((abs(stride), n) for stride, n in zip(array.strides, array.shape, strict=True) if n > 1)
    extent, is_nested = array.itemsize, True
    for stride, n in axes:
        is_nested &= stride >= extent
        extent += stride * (n - 1)
    if is_nested:
        return False
    if extent < array.nbytes or not axes[0][0]:
        return True
    offsets = np.zeros(1, np.int64)  # the axes interleave, which only `as_strided` can arrange
    for stride, n in axes:
        offsets = np.add.outer(offsets, stride * np.arange(n)).ravel()
    return bool((np.diff(np.sort(offsets)) < array.itemsize).any())


def first_overlap(tensor: HostTensor, others: list[HostTensor]) -> HostTensor | None:
    for other in others:
        if other is not tensor and np.shares_memory(tensor.original, other.original):
            return other
    return None


def refuse_overlap(written: HostTensor, others: list[HostTensor], reason: str) -> None:
    if overlaps_itself(written.original):
        raise ValueError(
            f"`{written.name}` is written, but its elements overlap each other "
            f"(its strides are {written.original.strides}). Pass a copy."
        )
    if other := first_overlap(written, others):
        raise ValueError(f"`{written.name}` is written and overlaps `{other.name}`, but {reason}")


def changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each element of two contiguous arrays, whether its bits differ."""
    bits = f"u{before.itemsize}"
    return before.reshape(-1).view(bits) != after.reshape(-1).view(bits)
