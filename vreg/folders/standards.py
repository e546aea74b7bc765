"""TTK's ways to compare an output with its golden."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from vreg.folders.elements import IN_EN_DTYPES, converted
from vreg.operators import Tolerance
from vreg.sweep.compare import CHUNK, Comparison, address_of, compare
from vreg.sweep.inputs import is_float
from vreg.sweep.literals import parse_dtype

SPELLINGS = {"mix_tolerance": "mixed", "isclose": "close", "binary_equal": "binary", "bin": "binary"}
EIGHT_BITS = ("float8_e4m3fn", "float8_e5m2", "hifloat8")
REQUANT_SHARE = 0.001  # of 8-bit floats, that may be more than one step away
HIFLOAT8_NAN = 0x80
MATCHED_SHARE, CAP_STEPS, WORST_RATIO = 0.99, 32, 10


class Figures(NamedTuple):
    rtol: float  # these three are `mixed`'s
    atol: float
    cap: float
    mean: float  # these two are `stat_rel_err`'s: the mean relative error, and what is added to its divisor
    floor: float
    close: float  # `close`'s relative tolerance, and its share of elements that may exceed it


FIGURES = {
    "float16": Figures(2**-9, 2**-9, 0.1, 2**-10, 2**-11, 0.001),
    "bfloat16": Figures(2**-6, 2**-6, 1, 2**-7, 2**-8, 0.001),
    "float32": Figures(2**-10, 2**-16, 0.01, 2**-13, 2**-23, 0.0001),
}


def judge(
    actual: np.ndarray,
    expected: np.ndarray,
    dtype: str,
    declared: Mapping[str, Any],
    from_sheet: Tolerance | None,
    method: str | None,
) -> Comparison:
    """The arrays have one shape. `declared` is the golden's own tolerance for the dtype; `method` wins."""
    standard = str(declared.get("standard", "")).lower()
    method, own = method or SPELLINGS.get(standard, standard), parse_dtype(dtype)
    figures = FIGURES.get(dtype, FIGURES["float32"])
    is_narrow = dtype in (*EIGHT_BITS, *IN_EN_DTYPES)
    if is_narrow or not is_float(own) or method == "binary":
        is_near = method != "binary" and (dtype in EIGHT_BITS or standard == "quant")
        share = declared.get("ptol", REQUANT_SHARE) if is_near and dtype in EIGHT_BITS else 0
        held = np.dtype(np.uint8) if own.names else own
        expected = converted(expected, dtype)
        if dtype == "hifloat8" and is_near:  # TTK takes 0, which a saturating cast gives, for this NaN
            codes = expected.view(np.uint8)
            expected = np.where((codes == HIFLOAT8_NAN) & (actual.view(np.uint8) == 0), np.uint8(0), codes)
        return compare(actual.view(held), expected.view(held), Tolerance(steps=int(is_near), outliers=share))
    if method == "close" or "complex" in dtype:
        tolerance = from_sheet or Tolerance(figures.close, 1e-8, 0, figures.close)
        return compare(actual, converted(expected, dtype), tolerance)
    if expected.dtype == actual.dtype and _same_bits(actual, expected):
        return compare(actual, expected, Tolerance())
    if method == "stat_rel_err":
        return _statistical(
            actual, expected, figures._replace(mean=declared.get("threshold") or figures.mean)
        )
    rtol, atol = declared.get("rtol", figures.rtol), declared.get("atol", figures.atol)
    return _mixed(actual, expected, figures._replace(rtol=rtol, atol=atol))


def _same_bits(a: np.ndarray, b: np.ndarray) -> bool:
    return np.array_equal(a.view(f"u{a.itemsize}"), b.view(f"u{a.itemsize}"))


def _errors(actual: np.ndarray, expected: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
    """A chunk's errors and the golden's magnitudes. An unmatched NaN or infinity is infinitely far."""
    wide = np.float64 if actual.itemsize == 8 else np.float32
    a, b = (each[start : start + CHUNK].astype(wide, copy=False) for each in (actual, expected))
    error, size = np.abs(np.subtract(a, b)), np.abs(b)
    odd = np.flatnonzero(~np.isfinite(error))
    if odd.size:
        rounded = b[odd].astype(actual.dtype).astype(wide)  # a wider golden may overflow only here
        error[odd] = np.where((a[odd] == rounded) | (np.isnan(a[odd]) & np.isnan(rounded)), 0, np.inf)
        size[odd] = 0
    return error, size


def _example(actual: np.ndarray, expected: np.ndarray, at: int) -> str:
    index = tuple(map(int, np.unravel_index(at, actual.shape)))
    return f"at {list(index)}, is {actual[index]} and should be {expected[index]}"


@np.errstate(all="ignore")
def _mixed(actual: np.ndarray, expected: np.ndarray, figures: Figures) -> Comparison:
    got, want, step = np.ravel(actual), np.ravel(expected), float(ml_dtypes.finfo(actual.dtype).eps)
    wrong, far, first = 0, 0, 0
    for start in range(0, got.size, CHUNK):
        error, size = _errors(got, want, start)
        apart = error > figures.atol + figures.rtol * size
        capped = np.flatnonzero(error > figures.cap)
        capped = capped[error[capped] > CAP_STEPS * step * np.exp2(np.floor(np.log2(size[capped])))]
        if capped.size and not far:
            first = start + int(capped[0])
        elif not (wrong or far):
            first = start + int(apart.argmax())
        wrong, far = wrong + int(np.count_nonzero(apart)), far + capped.size
    within = f"mixed: rtol={figures.rtol:.3g}, atol={figures.atol:.3g}"
    if not (wrong or far):
        return Comparison(True, got.size, 0, f"all {got.size:,} elements match the reference ({within})")
    detail = f"{max(wrong, far):,} of {got.size:,} elements differ from the reference ({within})"
    detail += f", {far:,} by more than {figures.cap:g} and {CAP_STEPS} steps" if far else ""
    matches = not far and got.size - wrong >= MATCHED_SHARE * got.size
    return Comparison(
        matches,
        got.size,
        max(wrong, far),
        f"{detail}; the first, {_example(actual, expected, first)}",
        address_of(actual, first),
    )


@np.errstate(all="ignore")
def _statistical(actual: np.ndarray, expected: np.ndarray, figures: Figures) -> Comparison:
    got, want = np.ravel(actual), np.ravel(expected)
    total, worst, at, wrong = 0.0, 0.0, 0, 0
    for start in range(0, got.size, CHUNK):
        error, size = _errors(got, want, start)
        error /= size + figures.floor
        total += float(error.sum(dtype=np.float64))
        wrong += int(np.count_nonzero(error >= WORST_RATIO * figures.mean))
        if error.max() > worst:
            worst, at = float(error.max()), start + int(error.argmax())
    mean = total / max(got.size, 1)
    detail = (
        f"the relative error of {got.size:,} elements has a mean of {mean:.3g} and a maximum of {worst:.3g} "
        f"(stat_rel_err: below {figures.mean:.3g} and {WORST_RATIO * figures.mean:.3g})"
    )
    matches = mean < figures.mean and not wrong
    return Comparison(
        matches,
        got.size,
        wrong,
        detail if matches else f"{detail}; the worst, {_example(actual, expected, at)}",
        0 if matches else address_of(actual, at),
    )
