"""Running a high-level call on copies of arrays in the UB."""

import numpy as np

import vreg


def _staged(pipe, nbytes, dtype):
    buffer = vreg.TBuf(vreg.TPosition.VECCALC)
    pipe.InitBuffer(buffer, nbytes)
    return buffer.Get(dtype)


@vreg.kernel
def _kernel(y, x, y_bytes, x_bytes, tmp_bytes, given_bytes, *, body):
    pipe = vreg.TPipe()
    dst, src = _staged(pipe, y_bytes, y.dtype), _staged(pipe, x_bytes, x.dtype)
    tmp = _staged(pipe, tmp_bytes, np.uint8)
    vreg.DataCopyPad(src, x, vreg.DataCopyExtParams(1, given_bytes), vreg.DataCopyPadExtParams())
    vreg.PipeBarrier(vreg.PIPE_ALL)
    body(dst, src, tmp)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(y, dst, vreg.DataCopyExtParams(1, y_bytes))


def run(body, x, shape=None, dtype=None, scratch=16384, missing=0):
    """What `body(dst, src, tmp)` leaves in dst. The last `missing` elements of src are undefined."""
    y = np.zeros(x.shape if shape is None else shape, dtype or x.dtype)
    _kernel[1](vreg.Out(y), x, y.nbytes, x.nbytes, scratch, x.nbytes - missing * x.itemsize, body=body)
    return y


SLOT, SLOTS = 15360, 6


def at(slots, number, dtype):
    return (slots + SLOT * number).ReinterpretCast(dtype)


@vreg.kernel
def _slotted(y, x, lengths, tmp_bytes, a, b, c, *, body):
    pipe = vreg.TPipe()
    dst, src = _staged(pipe, SLOT * SLOTS, np.uint8), _staged(pipe, SLOT * SLOTS, np.uint8)
    tmp = _staged(pipe, tmp_bytes, np.uint8)
    for i in range(SLOTS):
        if length := lengths.GetValue(i):
            burst = vreg.DataCopyExtParams(1, length)
            vreg.DataCopyPad(src + SLOT * i, x + SLOT * i, burst, vreg.DataCopyPadExtParams())
    vreg.PipeBarrier(vreg.PIPE_ALL)
    body(dst, src, tmp, a, b, c)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    for i in range(SLOTS):
        if length := lengths.GetValue(SLOTS + i):
            vreg.DataCopyPad(y + SLOT * i, dst + SLOT * i, vreg.DataCopyExtParams(1, length))


def results(body, inputs, expected, a=0, b=0, c=0, scratch=32768):
    """What `body(y, x, tmp, a, b, c)` leaves in arrays like `expected`. `at` finds each array in y or x.

    The three numbers are known only at run time, so other shapes need no new code.
    """
    x, y = np.zeros((2, SLOTS, SLOT), np.uint8)
    lengths = np.zeros((2, SLOTS), np.int64)
    for number, each in enumerate(inputs):
        x[number, : each.nbytes] = np.frombuffer(each.tobytes(), np.uint8)
    for row, arrays in zip(lengths, (inputs, expected), strict=True):
        row[: len(arrays)] = [each.nbytes for each in arrays]
    _slotted[1](y, x, lengths, scratch, int(a), int(b), int(c), body=body)
    return [row[: e.nbytes].view(e.dtype).reshape(e.shape) for row, e in zip(y, expected, strict=False)]


def check(body, inputs, expected, *numbers, tolerance=0, **scratch):
    """With no tolerance, the bits must be equal."""
    for got, wanted in zip(results(body, inputs, expected, *numbers, **scratch), expected, strict=True):
        if tolerance:
            np.testing.assert_allclose(got.astype(float), wanted.astype(float), tolerance, tolerance)
        else:
            np.testing.assert_array_equal(
                *(x.view(f"u{x.itemsize}") for x in (got, np.ascontiguousarray(wanted)))
            )


def shapes(unit=1, longest=200, count=6):
    """Seeded generators, each with a number of rows and a length that is a multiple of `unit`."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        yield rng, int(rng.integers(1, 12)), unit * int(rng.integers(1, longest // unit + 1))


def padded(x, unit, filler=0):
    return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -x.shape[-1] % unit)], constant_values=filler)
