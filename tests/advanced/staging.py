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
