"""Values as text: C's formats, the vendor's dumps, and registers. No format can fail or take much memory."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from vreg import dtypes
from vreg.dtypes import DType

Lanes: TypeAlias = "np.ma.MaskedArray[Any, Any]"  # np.ma is slow to import
UNDEFINED = "undefined"
WIDEST = 256  # of a width or a precision
CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d{0,9})(?:\.(\*|\d{0,9}))?(?:hh|ll|[hlzjtL])?([diuxXocfFeEgGsp%])")
REALS = (*dtypes.FLOATS, dtypes.F64, dtypes.E4M3, dtypes.E5M2, dtypes.E8M0)
MAX_SHAPED = 1 << 18  # elements


class Shown(NamedTuple):
    """What has no value in Python. `address` is a pointer's."""

    text: str
    address: int | None = None

    def __repr__(self) -> str:
        return self.text

    def __format__(self, spec: str) -> str:
        return self.text


def lanes(data: np.ndarray, undefined: np.ndarray, dtype: DType) -> Lanes:
    """Both are bytes, with a row for each lane. A type that NumPy lacks is shown as its bits."""
    values = np.ascontiguousarray(data).view(np.uint8 if dtype.names else dtype).ravel()
    return np.ma.MaskedArray(values, undefined.any(axis=1))


def register_lanes(data: Sequence[np.ndarray], undefined: Sequence[np.ndarray], dtype: DType) -> Lanes:
    """From the 256 bytes of one register, or of each of a pair."""
    width = dtype.itemsize // len(data)
    values, flags = (np.hstack([x.reshape(-1, width) for x in each]) for each in (data, undefined))
    return lanes(values, flags, dtype)


def _texts(values: Lanes) -> list[str]:
    pairs = zip(values.data, np.ma.getmaskarray(values), strict=True)
    return [UNDEFINED if hidden else str(x) for x, hidden in pairs]


def vector(values: Lanes, dtype: DType) -> str:
    return f"RegTensor({dtypes.name(dtype)}) [{', '.join(_texts(values))}]"


def mask(bits: Lanes) -> str:
    text = "".join(np.where(np.ma.getmaskarray(bits), "?", bits.data.astype(np.uint8).astype(str)))
    note = f" (? is {UNDEFINED})" if "?" in text else ""
    return f"MaskReg [{' '.join(text[start : start + 32] for start in range(0, 256, 32))}]{note}"


def dump(values: Lanes, count: int, shape: Sequence[int], end: str) -> str:
    """`count` elements were asked for. `end` says why `values` has fewer."""
    texts = _texts(values)
    note = f"\n({count - len(texts)} more {end})" if count > len(texts) else ""
    if not shape or min(shape) < 1 or math.prod(shape) > MAX_SHAPED:
        return f"[{', '.join(texts)}]{note}"
    texts = (texts + ["-"] * math.prod(shape))[: math.prod(shape)]
    for depth, length in enumerate(reversed(shape)):
        comma = ",\n" if depth else ", "
        texts = [f"[{comma.join(texts[at : at + length])}]" for at in range(0, len(texts), length)]
    return texts[0] + note


def _is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer | np.bool_)


def _size(given: str, values: Iterator[Any]) -> int:
    size = next(values, 0) if given == "*" else int(given or 0)
    return max(min(int(size), WIDEST), -WIDEST) if _is_integer(size) else 0


def _converted(value: Any, flags: str, width: str, precision: str, letter: str) -> str:
    """A value that does not suit its conversion is shown as what it is."""
    if isinstance(value, Shown) and value.address is not None and letter != "s":
        value = value.address
    is_real = isinstance(value, float) or (isinstance(value, np.generic) and value.dtype in REALS)
    if letter in "fFeEgG" and (is_real or _is_integer(value)):
        return f"%{flags}{width}{precision}{letter}" % float(value)
    if letter != "s" and _is_integer(value):
        bits, number = max(8 * getattr(value, "itemsize", 8), 32), int(value)
        if letter in "di":
            return f"%{flags}{width}{precision}d" % number
        if letter in "uxXo":
            flags = re.sub(r"[+ ]" if number else r"[+ #]", "", flags)
            if letter == "o" and "#" in flags:  # Python's prefix is 0o
                precision = f".{max(int(precision[1:] or 0), len(f'{number % 2**bits:o}') + 1)}"
                flags = flags.replace("#", "")
            return f"%{flags}{width}{precision}{letter}" % (number % 2**bits)
        value = chr(number % 256) if letter == "c" else hex(number % 2**64)
    return f"%{'-' * ('-' in flags)}{width}{precision * (letter == 's' and isinstance(value, str))}s" % (
        value,
    )


def printf(format_: object, values: Sequence[object]) -> str:
    """A conversion that C lacks, or that has no value left, stays as it is."""
    supply = iter(values)

    def convert(found: re.Match[str]) -> str:
        if found[4] == "%":
            return "%"
        width, precision = _size(found[2], supply), -1 if found[3] is None else _size(found[3], supply)
        if (value := next(supply, supply)) is supply:
            return found[0]
        flags = found[1] + "-" * (width < 0)
        return _converted(value, flags, str(abs(width) or ""), f".{precision}" * (precision >= 0), found[4])

    return CONVERSION.sub(convert, str(format_))
