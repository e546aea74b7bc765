"""What the tests of the checks share: short forms of common calls, and a way to say where a fault belongs."""

import inspect
import linecache
import re
from contextlib import contextmanager

import numpy as np
import pytest

import vreg
from vreg import Reg

I32 = np.int32
NO_PAD = vreg.DataCopyPadExtParams(False, 0, 0, 0)
VECIN, VECOUT = vreg.TPosition.VECIN, vreg.TPosition.VECOUT
Event = vreg.HardEvent
LOAD, STORE, ALL = Reg.MemType.VEC_LOAD, Reg.MemType.VEC_STORE, Reg.MemType.VEC_ALL


def exactly(count, itemsize=4):
    return vreg.DataCopyExtParams(1, count * itemsize, 0, 0)


def round_up(count, unit):
    return (count + unit - 1) // unit * unit


@vreg.callee
def sync(event):
    vreg.SetFlag(event, 0)
    vreg.WaitFlag(event, 0)


@vreg.callee
def scratch(count, dtype=I32):
    buffer = vreg.TBuf()
    vreg.GetTPipePtr().InitBuffer(buffer, count * np.dtype(dtype).itemsize)
    return buffer.Get(dtype)


@vreg.callee
def queue(position, buffers, count, depth=1):
    made = vreg.TQue(position, depth)
    vreg.GetTPipePtr().InitBuffer(made, buffers, 4 * count)
    return made


@vreg.callee
def fetch(src, count):
    """A new buffer of `count` elements from GM, ready for any pipe."""
    tile = scratch(count, src.dtype)
    vreg.DataCopyPad(tile, src, exactly(count, src.itemsize), NO_PAD)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    return tile


@vreg.callee
def deliver(dst, tile, count):
    """Copy to GM, in order with all that comes before and after."""
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(dst, tile, exactly(count, dst.itemsize))
    vreg.PipeBarrier(vreg.PIPE_ALL)


def numbers(count):
    return np.arange(1, count + 1, dtype=I32)


def marked_lines(function):
    """The number of each line of a function that ends in a comment, by the comment's text."""
    lines, first = inspect.getsourcelines(inspect.unwrap(function))
    return {found[1]: first + i for i, line in enumerate(lines) if (found := re.search(r"\S  # (.+)", line))}


def comment_at(filename, lineno):
    return linecache.getline(filename, lineno).partition("  # ")[2].strip()


@contextmanager
def raises(cls, match=None, at="fault", errcode=None, core=0):
    """Expect exactly this fault, on a line that ends in the comment `at`, or in a list that includes it."""
    with pytest.raises(cls, match=match) as caught:
        yield caught
    fault = caught.value
    assert at is None or at in comment_at(fault.filename, fault.lineno).split(", "), str(fault)
    assert (type(fault), fault.errcode, fault.core) == (cls, errcode, core), str(fault)
