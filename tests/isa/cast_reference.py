"""Conversions by search in sorted tables of values, and on Python integers. Shares no code with vreg.

Types go by the vendor's names. Values are raw unsigned codes, with a 4-bit code in a byte of its own.
"""

import functools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np

NUMPY = {
    **{f"{sign}int{bits}_t": np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "half": np.dtype(np.float16),
    "float": np.dtype(np.float32),
    "bfloat16_t": np.dtype(ml_dtypes.bfloat16),
    "fp8_e4m3fn_t": np.dtype(ml_dtypes.float8_e4m3fn),
    "fp8_e5m2_t": np.dtype(ml_dtypes.float8_e5m2),
    "fp8_e8m0_t": np.dtype(ml_dtypes.float8_e8m0fnu),
    "fp4x2_e2m1_t": np.dtype(ml_dtypes.float4_e2m1fn),
    "int4x2_t": np.dtype(ml_dtypes.int4),
}


def bits_of(name):
    return 4 if "4x2" in name else 8 if name == "hifloat8_t" else 8 * NUMPY[name].itemsize


def code_type(name):
    return np.dtype(f"u{max(1, bits_of(name) // 8)}")


def hifloat8_value(code):
    if code & 0x7F in (0, 0x6F):
        return {0: 0.0, 0x80: math.nan, 0x6F: math.inf, 0xEF: -math.inf}[code]
    text = f"{code:08b}"
    sign, rest = (-1) ** int(text[0]), text[1:]
    for prefix, digits in {"11": 4, "10": 3, "01": 2, "001": 1, "0001": 0}.items():
        if rest.startswith(prefix):
            field, mantissa = rest[len(prefix) :][:digits], rest[len(prefix) + digits :]
            exponent = (-1) ** int(field[0]) * int("1" + field[1:], 2) if field else 0
            return sign * 2.0**exponent * int("1" + mantissa, 2) / 2 ** len(mantissa)
    return sign * 2.0 ** (int(rest, 2) - 23)


def values(codes, name):
    """What the codes stand for: float64, or int64 for an integer type."""
    if name == "hifloat8_t":
        return np.array([hifloat8_value(code) for code in range(256)])[codes]
    if name == "fp4x2_e1m2_t":
        return np.where(codes & 8, -0.25, 0.25) * (codes & 7)
    with np.errstate(invalid="ignore"):
        return codes.view(NUMPY[name]).astype(np.int64 if "int" in name else np.float64)


@functools.cache
def ladder(name):
    """The finite magnitudes in order, then the value that would come next; and the finite ones' codes."""
    codes = np.arange(2 ** (bits_of(name) - 1)).astype(code_type(name))
    codes = codes[np.isfinite(values(codes, name))]
    codes = codes[np.argsort(values(codes, name))]
    sizes = values(codes, name)
    return np.append(sizes, 49152 if name == "hifloat8_t" else 2 * sizes[-1] - sizes[-2]), codes


def rounds_away(mode, negative, fraction, odd):
    """Whether a magnitude that lies `fraction` of a step above a value goes to the next one."""
    return {
        "CAST_RINT": (fraction > 0.5) | (fraction == 0.5) & odd,
        "CAST_ROUND": fraction >= 0.5,
        "CAST_FLOOR": (fraction > 0) & negative,
        "CAST_CEIL": (fraction > 0) & np.logical_not(negative),
        "CAST_TRUNC": fraction < 0,
        "CAST_ODD": (fraction > 0) & np.logical_not(odd),
    }[mode]


def hybrid_rounds_away(size, fraction, codes, source):
    digits, threshold = (2, codes % 2 * 2 + 1) if source == "half" else (14, codes % 2**14)
    by_own_bits = (np.floor(fraction * 2**digits) >= threshold) & (size >= 2.0**-23)
    return np.where((size >= 1 / 8) & (size < 16), fraction >= 0.5, by_own_bits)


def round_to(x, name, mode, saturate=False, keep_nan=False, hybrid=None):
    """The value that float64 `x` takes in a float format of at most 16 bits."""
    steps, codes = ladder(name)
    size = np.where(np.isfinite(x), abs(x), 0)
    below = np.minimum(np.searchsorted(steps, size, "right") - 1, len(codes) - 1)
    fraction = (size - steps[below]) / (steps[below + 1] - steps[below])
    if mode == "CAST_HYBRID":
        away = hybrid_rounds_away(size, fraction, *hybrid) | (fraction >= 1)
    else:
        away = rounds_away(mode, np.signbit(x), fraction, codes[below] % 2 == 1)
    rung = np.where(np.isinf(x), len(codes), below + away)
    clamps = saturate or "4x2" in name
    beyond = steps[-2] if clamps else np.nan if "e4m3" in name else np.inf
    y = np.copysign(np.append(steps[:-1], beyond)[rung], x)
    y = y + 0.0 if name == "hifloat8_t" else y  # it has no -0
    return np.where(np.isnan(x), 0.0 if clamps and not (keep_nan and "fp8" in name) else np.nan, y)


def round_whole(x, mode):
    """Float64 rounded to whole numbers, keeping signs, infinities and NaNs."""
    with np.errstate(invalid="ignore"):
        fraction, whole = np.modf(abs(x))
        return np.copysign(whole + rounds_away(mode, np.signbit(x), fraction, whole % 2 == 1), x)


def integer_to_float32(number, mode):
    step = 2 ** max(0, abs(number).bit_length() - 24)
    steps, rest = divmod(abs(number), step)
    steps += bool(rounds_away(mode, number < 0, Fraction(rest, step), steps % 2 == 1))
    return math.copysign(steps * step, number)


def to_integer(x, name, mode, saturate):
    count = 2 ** bits_of(name)
    low = 0 if name.startswith("u") else -count // 2
    if x.dtype.kind == "f":
        x = np.where(np.isnan(x), 0, round_whole(x, mode))
    distinct, places = np.unique(x, return_inverse=True)
    fitted = [
        int(min(max(v, low), low + count - 1)) if saturate or math.isinf(v) else (int(v) - low) % count + low
        for v in distinct.tolist()
    ]
    return np.array(fitted)[places]


def cast(codes, source, target, mode="CAST_RINT", saturate=False, keep_nan=False):
    """The values that converting `codes` gives, comparable with `values` of the result."""
    x = values(codes, source)
    if "int" in target:
        return to_integer(x, target, mode, saturate or (source, target) == ("int16_t", "uint32_t"))
    if target == "fp8_e8m0_t":
        return np.where(np.isfinite(x), 2.0 ** (np.frexp(np.maximum(abs(x), 2.0**-127))[1] - 1), np.nan)
    if source == "fp8_e8m0_t":
        return np.where(codes == 0, 0.0, x)
    if target == "float" and source in ("int32_t", "int64_t"):
        return np.array([integer_to_float32(number, mode) for number in x.tolist()])
    if target == "float":
        return x.astype(np.float64)
    return round_to(x.astype(np.float64), target, mode, saturate, keep_nan, (codes, source))


def inputs(name):
    """Every code of a type of up to 16 bits. For wider types, ties and their neighbours at every scale."""
    bits = bits_of(name)
    if bits <= 16:
        return np.resize(np.arange(2**bits), max(256, 2**bits)).astype(code_type(name))
    rng = np.random.default_rng(bits)
    if name == "float":
        exponents = [*range(3), *range(98, 196), 253, 254, 255]
        ties = [(top << shift) + d for shift in range(23) for top in (1, 3, 5, 7, -1) for d in (-1, 0, 1)]
        mantissas = np.array([0, *ties, *rng.integers(0, 2**23, 38)]) % 2**23
        codes = (np.array(exponents)[:, None] << 23 | mantissas).ravel()
        return np.concatenate([codes, codes | 2**31]).astype(np.uint32)
    tops = (1, 3, 2**24 + 1, 2**24 + 3, 2**25 - 1)
    edges = [s * (top << k) + d for top in tops for k in range(bits) for d in (-1, 0, 1) for s in (1, -1)]
    noise = [
        int.from_bytes(rng.bytes(8), signed=True) >> int(k) for k in rng.integers(0, 64, 4096 - len(edges))
    ]
    return np.array([number % 2**bits for number in edges + noise], code_type(name))
