"""What each lanewise instruction gives, in NumPy, Python integers and fractions. Shares no code with vreg."""

import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np

PART = {np.dtype(ml_dtypes.complex32): np.float16, np.dtype(np.complex64): np.float32}


def sample(dtype, count, seed):
    """Edge values, values near 1 and arbitrary bit patterns, shuffled."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype in PART:
        return sample(PART[dtype], 2 * count, seed).view(dtype)
    noise = rng.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        edges = np.array([info.min, info.min + 1, info.max, info.max - 1, 0, 1, 2, info.max // 2 + 1], dtype)
        edges, usual = np.append(edges, ~edges), rng.integers(-70, 70, count).astype(dtype)
    elif dtype.name in ("float16", "bfloat16", "float32"):
        info = ml_dtypes.finfo(dtype)
        sizes = [0, 1, 0.5, 2.5, info.max, info.tiny, info.tiny / 2, info.smallest_subnormal, np.inf, np.nan]
        edges = np.array([sign * float(size) for size in sizes for sign in (1, -1)]).astype(dtype)
        usual = rng.normal(0, 4, count).astype(dtype)
    else:
        return rng.integers(0, 2, count).astype(bool) if dtype.kind == "b" else noise
    pool = np.concatenate([rng.choice(edges, count), usual, noise])
    return rng.choice(pool, count, replace=False)


def fitted(exact, dtype, saturate=False):
    """Python integers wrapped or clamped into `dtype`."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    fit = (lambda v: min(max(v, low), high)) if saturate else (lambda v: (v - low) % (high - low + 1) + low)
    return np.array([fit(v) for v in exact], dtype)


def nearest(exact, dtype):
    """A nonzero Fraction rounded to a float type, ties to even, as a Python float."""
    info = ml_dtypes.finfo(dtype)
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    size = float(abs(round(exact / step) * step))
    return math.copysign(size if size <= float(info.max) else math.inf, -1 if exact < 0 else 1)


def flushed(x):
    return np.where(abs(x) < np.finfo(x.dtype).tiny, np.copysign(x.dtype.type(0), x), x)


class Reference:
    """Methods are named after instructions. `saturate` stands for both half and integer saturation."""

    def __init__(self, saturate=False, ftz=True):
        self.saturate, self.ftz = saturate, ftz

    def settled(self, y):
        return np.nan_to_num(y) if self.saturate and y.dtype == np.float16 else y

    def flush(self, x):
        return flushed(x) if self.ftz else x

    def ring(self, operation, x, y):
        if x.dtype.kind in "iu":
            return fitted(map(operation, x.tolist(), y.tolist()), x.dtype, self.saturate and x.itemsize < 8)
        if x.dtype in PART:
            return self.ring(operation, x.view(PART[x.dtype]), y.view(PART[x.dtype])).view(x.dtype)
        return self.settled(operation(x, y))

    def Add(self, x, y):
        return self.ring(operator.add, x, y)

    def Sub(self, x, y):
        return self.ring(operator.sub, x, y)

    def Mul(self, x, y):
        if x.dtype not in PART:
            return self.ring(operator.mul, x, y)
        (a, b), (c, d), mul = parts(x), parts(y), self.Mul
        return whole(self.Sub(mul(a, c), mul(b, d)), self.Add(mul(b, c), mul(a, d)), x.dtype)

    def Div(self, x, y):
        if x.dtype.kind in "iu":
            pairs = zip(x.tolist(), y.tolist(), strict=True)
            return fitted((int(Fraction(a, b)) if b else -1 for a, b in pairs), x.dtype)
        if x.dtype not in PART:
            return self.settled(self.flush(self.flush(x) / self.flush(y)))
        (a, b), (c, d) = parts(x), parts(y)
        add, sub, mul, div, one = self.Add, self.Sub, self.Mul, self.Div, np.ones_like(a)
        r, s = div(d, c), div(c, d)
        p, q = div(one, add(c, mul(d, r))), div(one, add(d, mul(c, s)))
        size_c, size_d = self.Abs(c), self.Abs(d)
        cases = [(size_c == 0) & (size_d == 0), size_c >= size_d]
        re = np.select(cases, [div(a, size_c), mul(add(a, mul(b, r)), p)], mul(add(mul(a, s), b), q))
        im = np.select(cases, [div(b, size_d), mul(sub(b, mul(a, r)), p)], mul(sub(mul(b, s), a), q))
        return whole(re, im, x.dtype)

    def Max(self, x, y):
        return self.settled(np.where((x > y) | (x != x) | (x == y) & np.signbit(y), x, y))

    def Min(self, x, y):
        return self.settled(np.where((x < y) | (x != x) | (x == y) & np.signbit(x), x, y))

    def Relu(self, x):
        return self.Max(x, np.zeros_like(x))

    def Prelu(self, x, y):
        return self.settled(np.where((x > 0) | (x == 0) & ~np.signbit(x), x, x * y))

    def Neg(self, x):
        return self.settled(-x)

    def Abs(self, x):
        if x.dtype not in PART:
            return self.settled(abs(x))
        a, b = parts(x)
        return self.Sqrt(self.Add(self.Mul(a, a), self.Mul(b, b)))

    def AbsSub(self, x, y):
        return self.Abs(self.Sub(x, y))

    def Sqrt(self, x):
        return self.settled(np.sqrt(self.flush(x)))

    def rounded(self, function, x):
        return self.settled(self.flush(function(self.flush(x).astype(np.float64)).astype(x.dtype)))

    def Exp(self, x):
        return self.rounded(np.exp, x)

    def Ln(self, x):
        return self.rounded(np.log, x)

    def Log2(self, x):
        return self.rounded(np.log2, x)

    def Log10(self, x):
        return self.rounded(np.log10, x)

    def fma(self, x, y, z):
        if x.dtype.kind in "iu":
            return x * y + z
        results = []
        for a, b, c in zip(*(each.astype(np.float64).tolist() for each in (x, y, z)), strict=True):
            plain = a * b + c
            exact = math.isfinite(plain) and Fraction(a) * Fraction(b) + Fraction(c)
            results.append(nearest(exact, x.dtype) if exact else plain)
        return self.settled(np.array(results).astype(x.dtype))

    def MulAddDst(self, x, y, old):
        return self.fma(x, y, old)

    def MulDstAdd(self, x, y, old):
        return self.fma(old, x, y)

    def Not(self, x):
        return (~x.view(np.uint8)).view(x.dtype)

    def ShiftLeft(self, x, counts):
        return shifted(x, counts.tolist())

    def ShiftRight(self, x, counts):
        return shifted(x, [-count for count in counts.tolist()])

    Adds, Muls, Maxs, Mins, LeakyRelu, Log, Axpy = Add, Mul, Max, Min, Prelu, Ln, MulAddDst
    ShiftLefts, ShiftRights = ShiftLeft, ShiftRight
    And, Or, Xor = np.bitwise_and, np.bitwise_or, np.bitwise_xor


def shifted(x, leftward):
    bits = 8 * x.itemsize

    def one(value, count):
        if count < 0:
            return value >> -count
        if count >= bits:
            return 0
        return value << count

    return fitted(map(one, x.tolist(), leftward), x.dtype)


def parts(z):
    return z.view(PART[z.dtype])[::2], z.view(PART[z.dtype])[1::2]


def whole(re, im, dtype):
    return np.stack([re, im], axis=1).ravel().view(dtype)
