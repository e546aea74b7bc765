"""Each missing DataCacheCleanAndInvalid, beside its repair. The random programs cover the rest."""

import numpy as np
import pytest
from checks.support import I32, Event, deliver, fetch, numbers, raises, sync

import vreg

ENTIRE = vreg.CacheLine.ENTIRE_DATA_CACHE


@vreg.callee
def clean(tensor, cleans):
    if cleans:
        vreg.DataCacheCleanAndInvalid(tensor)
    else:  # none of these cleans the line
        vreg.DataCacheCleanAndInvalid(tensor + 16)
        vreg.DataCacheCleanAndInvalid(tensor, entireType=ENTIRE, dcciDst=vreg.DcciDst.CACHELINE_UB)
    vreg.DataSyncBarrier(vreg.MemDsbT.DDR)


@vreg.kernel
def one_core(y, x, case, cleans):
    tile = fetch(x, 8)
    if case == 0:
        y.SetValue(1, 50)
        clean(y, cleans)
        vreg.DataCopy(tile, y, 8)  # 0
        deliver(y + 16, tile, 8)
    elif case == 1:
        y.SetValue(8, 50)
        clean(y, cleans)
        vreg.DataCopy(y, tile, 8)  # 1
    elif case == 2:
        y.GetValue(15)
        deliver(y, tile, 8)
        clean(y, cleans)
        y.SetValue(16, y.GetValue(1))  # 2
    elif case == 3:
        y.GetValue(15)
        deliver(y, tile, 8)
        clean(y, cleans)
        y.SetValue(0, 50)  # 3
    elif case == 4:
        y.SetValue(0, 50)
        clean(y, cleans)
        vreg.AtomicAdd(y, 1)  # 4
    elif case == 5:
        y.GetValue(0)
        vreg.WriteGmByPassDCache(y + 1, 50)
        y.SetValue(17, vreg.ReadGmByPassDCache(y + 1))
        clean(y, cleans)
        y.SetValue(16, y.GetValue(1))  # 5
    else:
        vreg.DataCopy(y, tile, 8)
        if cleans:
            sync(Event.MTE3_S)
        y.SetValue(8, 50)  # 6


COPIED = dict(enumerate(range(1, 9)))
ONE_CORE = [
    ("misses a value that is still in the scalar cache", {1: 50, 17: 50}),
    ("is lost when the scalar cache writes", COPIED | {8: 50}),
    ("may get an old value", COPIED | {16: 2}),
    (r"puts back old bytes.*bytes 4\.\.31", COPIED | {0: 50}),
    ("an atomic update of `y` is lost", {0: 51}),
    ("may get an old value", {1: 50, 16: 50, 17: 50}),
    ("puts back old bytes", COPIED | {8: 50}),
]


@pytest.mark.parametrize("case", range(len(ONE_CORE)))
def test_within_one_core(case):
    (match, values), y = ONE_CORE[case], np.zeros(32, I32)
    with raises(vreg.Race, f"(?s){match}.*DataCacheCleanAndInvalid", str(case)):
        one_core[1](y.copy(), numbers(8), case, False)
    one_core[1](y, numbers(8), case, True)
    assert y.tolist() == [values.get(i, 0) for i in range(32)]


@vreg.kernel
def hand_over(y, box, writer, writer_cleans, reader_cleans):
    is_writer = vreg.GetBlockIdx() == writer
    box.GetValue(0)
    vreg.SyncAll()
    if is_writer:
        box.SetValue(0, 7)
        clean(box, writer_cleans)
    vreg.SyncAll()
    if not is_writer:
        if reader_cleans:
            vreg.DataCacheCleanAndInvalid(y, entireType=ENTIRE)
        y.SetValue(0, box.GetValue(0))  # fault


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 2}, {"step": True}], ids=str)
@pytest.mark.parametrize("writer", [0, 1])
def test_between_cores_both_sides_must_clean(writer, options):
    y, box = np.zeros((2, 32), I32)
    with vreg.options(**options):
        hand_over[2](y, box, writer, True, True)
        assert y[0] == 7
        with raises(vreg.Race, f"(?s)scalar cache of core {writer}.*DataCacheClean", core=1 - writer):
            hand_over[2](y, box, writer, False, True)
        with raises(vreg.Race, f"(?s)an old value.*core {writer} write.*DataCacheClean", core=1 - writer):
            hand_over[2](y, box, writer, True, False)


@vreg.kernel
def neighbours(y):
    vreg.WriteGmByPassDCache(y + vreg.GetBlockIdx(), -vreg.GetBlockIdx())


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_cores_may_share_a_line_past_the_cache(dtype):
    y = np.zeros(9, dtype)
    neighbours[9](vreg.Out(y))
    assert np.array_equal(y, -np.arange(9))


def test_only_integers_go_past_the_cache():
    with pytest.raises(vreg.KernelError, match="takes integers"):
        neighbours[1](np.zeros(1, np.float32))


@vreg.kernel
def wild_clean(y, offset):
    y.SetValue(0, 1)
    vreg.DataCacheCleanAndInvalid(y + offset)


@pytest.mark.parametrize("offset", [-1, 17, 2**20, -(2**40), 2**62])
def test_cleaning_is_no_access(offset):
    y = np.zeros(1, I32)
    wild_clean[1](y, offset)
    assert y[0] == 1
