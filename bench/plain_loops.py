"""The loops that vector functions are timed against: branch-free, vectorised, repeated in one call."""

import numpy as np
from numba import njit

F = np.float32
COEFFICIENTS = (0.25, -0.125, 0.0625, 1.5, -2.0, 1.0)
loop = njit(cache=True, error_model="numpy")


@loop
def select(out, var, updates, index, repeats):
    for _ in range(repeats):
        for row in range(out.shape[0]):
            k = np.int32(row)
            for i in range(out.shape[1]):
                new, old = updates[i], var[row, i]
                out[row, i] = new if index[i] == k else old


@loop
def axpy(out, x, y, factor, repeats):
    for _ in range(repeats):
        for i in range(out.size):
            out[i] = x[i] * factor + y[i]


@loop
def clamp(x, low, high, repeats):
    for _ in range(repeats):
        for i in range(x.size):
            x[i] = min(max(x[i], low), high)


@loop
def add_rows(out, x, y, width, repeats):
    for _ in range(repeats):
        for row in range(out.shape[0]):
            for i in range(width):
                out[row, i] = x[row, i] + y[row, i]


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def sigmoid(out, x, repeats):
    """libm's expf would not vectorise, so this is a polynomial of the same accuracy."""
    for _ in range(repeats):
        for i in range(out.size):
            t = min(max(-x[i], F(-87)), F(88))
            n = np.rint(t * F(1.442695))
            r = t - n * F(0.693359375) - n * F(-2.12194440e-4)
            p = F(1 / 720) + r * F(1 / 5040)
            p = F(1) + r * (
                F(1) + r * (F(1 / 2) + r * (F(1 / 6) + r * (F(1 / 24) + r * (F(1 / 120) + r * p))))
            )
            out[i] = F(1) / (F(1) + p * np.int32((np.int32(n) + 127) << 23).view(F))


@loop
def polynomial(out, x, repeats):
    for _ in range(repeats):
        for i in range(out.size):
            value = F(0.5)
            for coefficient in COEFFICIENTS:
                value = value * x[i] + F(coefficient)
            out[i] = value


@njit(cache=True, fastmath={"reassoc", "nsz"})
def row_sums(out, x, repeats):
    for _ in range(repeats):
        for row in range(x.shape[0]):
            total = F(0)
            for i in range(x.shape[1]):
                total += x[row, i]
            out[row] = total


@loop
def to_bfloat16(out, x, repeats):
    bits = x.view(np.uint32)
    for _ in range(repeats):
        for i in range(out.size):
            rounded = np.uint32(bits[i] + np.uint32(0x7FFF) + (bits[i] >> np.uint32(16) & np.uint32(1)))
            kept = np.uint32(bits[i] | np.uint32(0x400000)) if x[i] != x[i] else rounded
            out[i] = kept >> np.uint32(16)


@loop
def to_uint8(out, x, repeats):
    for _ in range(repeats):
        for i in range(out.size):
            out[i] = min(max(x[i], np.int32(0)), np.int32(255))


@loop
def gather(out, x, index, repeats):
    for _ in range(repeats):
        for i in range(out.size):
            out[i] = x[index[i]]


@loop
def scatter(out, x, index, repeats):
    for _ in range(repeats):
        for i in range(out.size):
            out[index[i]] = x[i]


@loop
def shifted_add(out, x, addend, count, repeats):
    target, source = out[1 : count + 1], x[3 : count + 3]
    for _ in range(repeats):
        for i in range(count):
            target[i] = source[i] + addend


@loop
def axpy_in_one(pool, factor, repeats):
    axpy(pool[0], pool[1], pool[2], factor, repeats)


@loop
def rows_in_one(pool, width, repeats):
    add_rows(pool[0], pool[1], pool[2], width, repeats)


@loop
def clamp_rows(x, low, high, width, repeats):
    for _ in range(repeats):
        for row in range(x.shape[0]):
            for i in range(width):
                x[row, i] = min(max(x[row, i], low), high)


@loop
def three_passes(out, x, y, scratch, factor, repeats):
    for _ in range(repeats):
        axpy(out, x, y, factor, 1)
        axpy(scratch, out, x, factor, 1)
        axpy(out, scratch, y, factor, 1)


@njit(cache=True, fastmath={"reassoc", "nsz"})
def centre_rows(out, x, sums, repeats):
    for _ in range(repeats):
        for row in range(x.shape[0]):
            total = F(0)
            for i in range(x.shape[1]):
                total += x[row, i]
            sums[row] = total
            for i in range(x.shape[1]):
                out[row, i] = x[row, i] - total * F(1 / 256)


@loop
def two_passes(pool, factor, repeats):
    out, x, y = pool[0], pool[1], pool[2]
    for _ in range(repeats):
        for i in range(out.size):
            out[i] = x[i] * factor
        for i in range(out.size):
            out[i] += y[i]


@loop
def axpy_by_row(out, x, y, factor, repeats):
    for _ in range(repeats):
        for row in range(out.shape[0]):
            for i in range(out.shape[1]):
                out[row, i] = x[row, i] * factor + y[row, i]
