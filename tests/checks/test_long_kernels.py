"""Kernels with very many sites, and cores whose time is far on."""

import numpy as np
import pytest

import vreg
from vreg.emit import emitter
from vreg.launch import library
from vreg.state.addresses import LAST_TIME, RESTART_TIME, TICK


def copy_through_the_ub(y, x, count, waits):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 64)
    tile, at = buffer.Get(x.dtype), 16 * vreg.GetBlockIdx()
    vreg.DataCopyPad(tile, x + at, vreg.DataCopyExtParams(1, 4 * count), vreg.DataCopyPadExtParams())  # in
    for _ in range(waits):
        vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopy(y + at, tile, 16)  # out


def launch(kernel, count=16, waits=1, blocks=1):
    x = np.arange(16 * blocks, dtype=np.float32)
    y = np.zeros_like(x)
    with vreg.options(threads=1):
        kernel[blocks](y, x, count, waits)
    np.testing.assert_array_equal(y, x)


def test_reports_name_sites_with_the_highest_numbers(monkeypatch):
    original = emitter.Emitter.__init__

    def with_many_sites(self, *arguments):
        original(self, *arguments)
        self.sites |= {emitter.Site(subject=str(number)): number for number in range(1, 32700)}

    def padded(y, x, count, waits):
        copy_through_the_ub(y, x, count, waits)

    monkeypatch.setattr(emitter.Emitter, "__init__", with_many_sites)
    kernel = vreg.kernel(padded)
    launch(kernel)
    with pytest.raises(vreg.UninitializedRead, match=r"(?s)# out.*# in.*filler"):
        launch(kernel, count=10)
    with pytest.raises(vreg.Race, match=r"(?s)# in.*# out"):
        launch(kernel, waits=0)


@pytest.fixture
def core(monkeypatch):
    made = library.CoreMemory()
    monkeypatch.setattr(library, "_idle", [made])
    return made.state


def test_time_starts_again_between_blocks(core):
    kernel = vreg.kernel(copy_through_the_ub)
    core.now = RESTART_TIME - 5 * TICK
    launch(kernel, waits=10, blocks=3)
    assert core.now < 100 * TICK
    with pytest.raises(vreg.Race):
        launch(kernel, waits=0)


def test_a_block_that_runs_out_of_time_is_refused(core, monkeypatch):
    @vreg.kernel
    def late(waits):
        breakpoint()
        for _ in range(waits):
            vreg.PipeBarrier(vreg.PIPE_ALL)

    monkeypatch.setattr("sys.breakpointhook", lambda: setattr(core, "now", LAST_TIME - 5 * TICK))
    with vreg.options(step=True), pytest.raises(vreg.Fault, match="synchronised more than"):
        late[1](10)
