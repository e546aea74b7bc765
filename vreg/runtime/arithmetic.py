"""Scalar arithmetic that is too long to repeat at each call."""

from vreg.native.functions import native

SIGN = -(2**63)


@native
def division_magic(divisor: int, shift: int, width: int) -> int:
    """`2**width * (2**shift - divisor) // divisor + 1` of unsigned numbers, by long division."""
    rest, quotient = (1 << shift if shift < 64 else 0) - divisor, 0
    for _ in range(width):
        carries, rest = rest < 0, rest << 1
        fits = carries or rest ^ SIGN >= divisor ^ SIGN
        rest, quotient = rest - divisor * fits, quotient << 1 | fits
    return quotient + 1
