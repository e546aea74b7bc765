"""Philox 4x32, the counter-based random generator of Salmon, Moraes, Dror and Shaw."""

from collections.abc import Sequence

from vreg.dtypes import F32, U32, U64
from vreg.native.vec import IRValue

MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def advanced(counter: Sequence[IRValue], steps: IRValue) -> list[IRValue]:
    """A counter of four uint32 words, the lowest first, plus the uint64 `steps`."""
    words = []
    for word in counter:
        steps = steps + word.astype(U64)
        words.append(steps.astype(U32))
        steps = steps >> 32
    return words


def philox(counter: Sequence[IRValue], key: Sequence[IRValue], rounds: int) -> list[IRValue]:
    """The four random words for a counter and a key of two words."""
    a, b, c, d = counter
    for _ in range(rounds):
        first, second = a.astype(U64) * MULTIPLIERS[0], c.astype(U64) * MULTIPLIERS[1]
        a, c = (second >> 32).astype(U32) ^ b ^ key[0], (first >> 32).astype(U32) ^ d ^ key[1]
        b, d = second.astype(U32), first.astype(U32)
        key = [word + step for word, step in zip(key, KEY_STEPS, strict=True)]
    return [a, b, c, d]


def uniform(word: IRValue) -> IRValue:
    """A float32 in [0, 1), from the low 23 bits."""
    return (word & 0x7F_FFFF | 0x3F80_0000).view(F32) - 1
