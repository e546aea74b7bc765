"""Gather, Scatter and GatherB: values, definedness, bounds, hazards and races, each exact to the element."""

import numpy as np
import pytest
from lane_rig import loaded
from ub_image import (
    OUT,
    UNDEFINED,
    WORDS,
    X,
    Y,
    Z,
    active,
    assert_results,
    assert_same,
    bits_of,
    hide,
    images,
    keep,
    mask_at,
    pair_at,
    planes,
    register_at,
    run,
    tagged,
)

import vreg
from vreg import Reg

TABLE, TARGET = 2048, OUT + 1024
# The data's width, the index's, and whether each is a RegTraitNumTwo pair.
FORMS = [
    (1, 2, False, False),
    (2, 2, False, False),
    (4, 4, False, False),
    (8, 4, False, False),
    (8, 8, False, False),
    (8, 4, True, False),
    (8, 8, True, True),
    (8, 8, False, True),
]


@pytest.mark.parametrize(
    ("form", "step", "checks"),
    [*((form, False, True) for form in FORMS), (FORMS[0], False, False), (FORMS[2], True, True)],
)
def test_gather_and_scatter(form, step, checks):
    size, index_size, is_pair, index_is_pair = form
    dtype, lane, index_type = np.dtype(f"i{size}"), max(size, 2), WORDS[index_size]
    width = lane // (1 + is_pair)

    @vreg.vf
    def both(tile, numbers):
        mask, index = mask_at(tile), (pair_at if index_is_pair else register_at)(tile, Z, index_type)
        got = Reg.RegTensor(
            np.int16 if size == 1 else dtype, Reg.RegTraitNumTwo if is_pair else Reg.RegTraitNumOne
        )
        Reg.Gather(got, (tile + TABLE).ReinterpretCast(dtype), index, mask)
        keep(tile + OUT, got)
        Reg.Scatter(
            (tile + TARGET).ReinterpretCast(dtype),
            (pair_at if is_pair else register_at)(tile, X, dtype),
            index,
            mask,
        )

    rng = np.random.default_rng(2)
    for number, image in enumerate(images(10, 2 if step else 24)):
        image, on = image if checks else image & 0xFF, active(image, width)
        index = rng.integers(rng.choice([8, 700]), size=on.size)
        written = tagged((index + (rng.integers(99) << 32)).astype(index_type))
        image[Z:][: written.size] = np.where(np.repeat(on, index_size), written, image[Z:][: written.size])
        gathered = np.pad(image[TABLE:].reshape(-1, size)[index], ((0, 0), (0, lane - size))) * on[:, None]
        wanted = image.copy()
        wanted[OUT:][: gathered.size] = (planes(gathered, 4) if is_pair else gathered).ravel()
        for at, element in zip(index[on], image[X:].reshape(-1, lane)[: on.size][on], strict=True):
            wanted[TARGET + at * size :][:size] = element[:size]
        with vreg.options(step=step, checks=checks):
            assert_same(run(both, image, 0), wanted, number)


def test_gather_of_blocks():
    @vreg.vf
    def blocks(tile, numbers):
        got = Reg.RegTensor(np.uint8)
        Reg.GatherB(got, tile + TABLE, register_at(tile, Y, np.uint32), mask_at(tile))
        keep(tile + OUT, got)

    rng = np.random.default_rng(3)
    for number, image in enumerate(images(11)):
        image[1] = UNDEFINED if number == 7 else image[1]
        index, bits = rng.integers(100, size=8), bits_of(image[:4])[::4]
        image[Y : Y + 32] = np.where(
            np.repeat(bits == 0, 4), UNDEFINED, tagged((32 * index).astype(np.uint32))
        )
        wanted = (image[TABLE:].reshape(-1, 32)[index] * (bits == 1)[:, None]).ravel()
        assert_results(run(blocks, image, 0), {number: hide(wanted, bits == UNDEFINED)})
    image[0], image[Y : Y + 4] = 1, [16, 0, 0, 0]
    with pytest.raises(vreg.AlignmentFault):
        run(blocks, image, 0)


@vreg.vf
def permute(y, x, sources, targets, count):
    mask, register = Reg.UpdateMask(x.dtype, count)[0], Reg.RegTensor(x.dtype)
    Reg.Gather(register, x, loaded(sources), mask)
    Reg.Scatter(y, register, loaded(targets), mask)


def test_indices_must_be_defined_and_inside_their_own_buffer():
    x, y = np.arange(5, dtype=np.float32), np.zeros(3, np.float32)
    good, far = np.array([2, 0, 1], np.uint32), np.array([2, 0, 2**30 + 1], np.uint32)
    permute(vreg.Out(y), x, good + 2, good, 3)
    assert y.tolist() == [2, 3, 4]
    permute(y, x, far, far, 2)
    for fault, words, arguments in (
        (vreg.OutOfBounds, "bytes 20..23 of its 20", (y, x, good + 3, good, 3)),
        (vreg.OutOfBounds, "bytes 12..15 of its 12", (y, x, good, good + 1, 3)),
        (vreg.OutOfBounds, "341", (y, x, far, good, 3)),
        (vreg.OutOfBounds, "341", (y, x, good, far, 3)),
        (vreg.UninitializedRead, "past the end of `sources`", (y, x, good[:2], good, 3)),
        (vreg.UninitializedRead, "past the end of `targets`", (y, x, good, good[:2], 3)),
        (vreg.UninitializedRead, "`x` that were never written", (y, vreg.Out(x), good, good, 3)),
        (vreg.UnwrittenOutput, "`y`", (vreg.Out(y), x, good, good // 2, 3)),
    ):
        with pytest.raises(fault, match=words):
            permute(*arguments)


@pytest.mark.parametrize("blocks", [False, True])
def test_a_lane_whose_mask_bit_is_undefined_must_fit_its_buffer(blocks):
    @vreg.vf
    def store_chosen(y, flags, count):
        index, chosen = Reg.RegTensor(np.int32), Reg.MaskReg()
        Reg.Arange(index, 0)
        Reg.Compares(chosen, loaded(flags), 1, Reg.UpdateMask(np.int32, count)[0], mode=vreg.CMPMODE.EQ)
        if blocks:
            Reg.StoreAlign(y, index, 1, chosen, dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY)
        else:
            Reg.Scatter(y, index, index.view(np.uint32), chosen)

    y, flags = np.zeros(8, np.int32), np.ones(8, np.int32)
    store_chosen(y, flags, 8)
    assert y.tolist() == list(range(8))
    with pytest.raises(vreg.OutOfBounds, match=r"bytes 32\.\.35 of its 32"):
        store_chosen(y, flags, 9)


def scatter_through(register, x, index, mask):
    Reg.Duplicate(register, 7)
    Reg.Scatter(x, register, index, mask)


def touch(how, register, x, y, index, mask):
    """Three ways to touch elements of x. The contiguous one touches the first 40."""
    if how == 0:
        Reg.Gather(register, x, index, mask)
        Reg.StoreAlign(y, register, mask)
    elif how == 1:
        scatter_through(register, x, index, mask)
    else:
        Reg.Duplicate(register, 9)
        Reg.StoreAlign(x, register, Reg.UpdateMask(x.dtype, 40)[0])


@vreg.vf
def touch_twice(x, y, z, first, second, earlier, later, fenced):
    mask, i, j = Reg.CreateMask(x.dtype, Reg.MaskPattern.VL8), loaded(first), loaded(second)
    one = Reg.RegTensor(x.dtype)
    other = Reg.RegTensor(x.dtype)
    touch(earlier, one, x, y, i, mask)
    if fenced:
        Reg.LocalMemBar(Reg.MemType.VEC_ALL, Reg.MemType.VEC_ALL)
    touch(later, other, x, z, j, mask)


def test_hazards_in_a_vector_function_are_exact_to_the_element():
    rng = np.random.default_rng(4)
    for _ in range(300):
        ways, indices = (
            rng.integers(3, size=2),
            rng.integers(rng.choice([0, 38]), 150, (2, 8)).astype(np.uint16),
        )
        touched = [set(range(40) if way == 2 else each) for way, each in zip(ways, indices, strict=True)]
        arguments = (*(np.zeros(150, np.int16) for _ in range(3)), *indices, *map(int, ways))
        touch_twice(*arguments, True)
        if ways.any() and touched[0] & touched[1]:
            with pytest.raises(vreg.Race):
                touch_twice(*arguments, False)
        else:
            touch_twice(*arguments, False)


@vreg.vf
def touch_once(how, x, y, index):
    touch(how, Reg.RegTensor(x.dtype), x, y, loaded(index), Reg.CreateMask(x.dtype, Reg.MaskPattern.VL8))


@vreg.kernel
def beside_a_copy(data, index, how, copy_first, start, count):
    pipe, buffers = vreg.TPipe(), (vreg.TBuf(), vreg.TBuf(), vreg.TBuf())
    for buffer in buffers:
        pipe.InitBuffer(buffer, 512)
    x, y, where = buffers[0].Get(data.dtype), buffers[1].Get(data.dtype), buffers[2].Get(index.dtype)
    vreg.DataCopy(x, data, 256)
    vreg.DataCopy(where, index, 16)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    for turn in range(2):
        if turn == copy_first:
            touch_once(how, x, y, where)
        elif how == 0:
            vreg.DataCopy(x + start, data, count // 16 * 16 + 16)
        else:
            vreg.DataCopyPad(data, x + start, vreg.DataCopyExtParams(1, 2 * count))


def test_races_with_copies_are_exact_to_the_element():
    rng = np.random.default_rng(5)
    for trial in range(300):
        index, how = rng.integers(120, size=16).astype(np.uint16), trial % 2
        start, count = 16 * int(rng.integers(7)), int(rng.integers(1, 20))
        end = start + (count if how else count // 16 * 16 + 16)
        arguments = np.zeros(256, np.int16), index, how, trial // 2 % 2, start, count
        if ((start <= index[:8]) & (index[:8] < end)).any():
            with pytest.raises(vreg.Race):
                beside_a_copy[1](*arguments)
        else:
            beside_a_copy[1](*arguments)


def test_a_gather_sees_what_was_stored_since_the_last_one():
    @vreg.vf
    def spoil_between(y, x, index, fenced):
        register, every = Reg.RegTensor(x.dtype), Reg.CreateMask(x.dtype)
        for _ in range(2):
            Reg.Gather(register, x, loaded(index), every)
            Reg.StoreAlign(y, register, every)
            Reg.LocalMemBar(Reg.MemType.VEC_LOAD, Reg.MemType.VEC_STORE)
            Reg.StoreAlign(x + 8, Reg.RegTensor(x.dtype), Reg.CreateMask(x.dtype, Reg.MaskPattern.VL1))
            if fenced:
                Reg.LocalMemBar(Reg.MemType.VEC_ALL, Reg.MemType.VEC_ALL)
        Reg.Duplicate(register, 0)
        Reg.LocalMemBar(Reg.MemType.VEC_ALL, Reg.MemType.VEC_ALL)
        Reg.StoreAlign(x, register, every)

    index = np.arange(64, dtype=np.uint32)
    for fenced, fault in ((False, vreg.Race), (True, vreg.UninitializedRead)):
        spoil_between(np.zeros(64, np.float32), np.zeros(64, np.float32), index | 1, fenced)
        with pytest.raises(fault):
            spoil_between(np.zeros(64, np.float32), np.zeros(64, np.float32), index, fenced)


@vreg.vf
def off_block(out, x, gather_from, scatter_to):
    index, value, mask = Reg.RegTensor(np.int32), Reg.RegTensor(x.dtype), Reg.CreateMask(x.dtype)
    Reg.Arange(index, 0)
    Reg.Muls(index, index, 2, mask)
    source = (x.ReinterpretCast(np.uint8) + gather_from).ReinterpretCast(x.dtype)
    target = (out.ReinterpretCast(np.uint8) + scatter_to).ReinterpretCast(x.dtype)
    Reg.Gather(value, source, index.view(np.uint32), mask)
    Reg.Scatter(target, value, index.view(np.uint32), mask)


@pytest.mark.parametrize("source, target", [(1, 0), (0, 7)])
def test_a_base_may_be_on_any_element_with_a_warning(source, target):
    x, out, want = np.arange(136, dtype=np.float32), np.zeros(136, np.float32), np.zeros(136, np.float32)
    want[target : target + 128 : 2] = x[source : source + 128 : 2]
    with pytest.warns(vreg.HazardWarning, match="base of a Gather or Scatter"):
        off_block(out, x, 4 * source, 4 * target)
    assert out.tolist() == want.tolist()
    with pytest.raises(vreg.AlignmentFault):
        off_block(out, x, 2 * source, 2 * target)
