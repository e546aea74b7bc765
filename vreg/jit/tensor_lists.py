"""A list of tensors as the framework passes it to a kernel."""

from collections.abc import Sequence

import numpy as np


def describe(shapes: Sequence[tuple[int, ...]], addresses: Sequence[int]) -> bytes:
    """64-bit words: the byte offset of the addresses; each tensor's header and lengths; then the addresses.

    A header has the rank in its low half. Its high half has the count of tensors in the first, and the
    tensor's index in the others. A tensor of rank 0 is described as one element.
    """
    words = [0]
    for index, shape in enumerate(each or (1,) for each in shapes):
        words += [len(shape) | (index or len(shapes)) << 32, *shape]
    words[0] = 8 * len(words)
    return np.array([*words, *addresses], np.int64).tobytes()
