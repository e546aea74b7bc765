"""What each aligned load and store moves, and which bytes it leaves undefined."""

import numpy as np
import pytest
from ub_image import (
    OUT,
    UNDEFINED,
    WORDS,
    X,
    Y,
    active,
    assert_results,
    assert_same,
    bits_of,
    bytes_of,
    images,
    keep,
    keep_mask,
    mask_at,
    pair_at,
    planes,
    register_at,
    run,
)

import vreg
from vreg import Reg
from vreg.dtypes import C32

BLOCK_COPY = Reg.DataCopyMode.DATA_BLOCK_COPY
NORMAL = Reg.PostLiteral.POST_MODE_NORMAL
SINGLE = tuple(dist for dist in Reg.LoadDist if "DINTLV" not in dist.name)
DUAL = tuple(dist for dist in Reg.LoadDist if "DINTLV" in dist.name)
STORES = tuple(dist for dist in Reg.StoreDist if "INTLV" not in dist.name)
DUAL_STORES = tuple(dist for dist in Reg.StoreDist if "INTLV" in dist.name)
MASK_LOADS = (Reg.MaskDist.DIST_NORM, Reg.MaskDist.DIST_US, Reg.MaskDist.DIST_DS)


def parsed(dist, default=2):
    kind, _, bits = dist.name.removeprefix("DIST_").partition("_B")
    return kind, int(bits) // 8 if bits else default


def loaded(memory, dist):
    kind, width = parsed(dist)
    elements = memory[:512].reshape(-1, width)
    forms = {
        "NORM": lambda: elements,
        "BRC": lambda: np.tile(elements[0], 256),
        "US": lambda: np.repeat(elements, 2, axis=0),
        "DS": lambda: elements[::2],
        "UNPACK": lambda: np.pad(elements, ((0, 0), (0, width))),
        "UNPACK4": lambda: np.pad(elements, ((0, 0), (0, 3))),
        "BLK": lambda: np.tile(memory[:32], 8),
        "E2B": lambda: np.repeat(elements, 32 // width, axis=0),
    }
    return forms[kind]().ravel()[:256]


@vreg.vf
def every_load(tile, numbers):
    out, src = tile + OUT, (tile + numbers[0]).ReinterpretCast(np.float16)
    even, odd, mask = Reg.RegTensor(np.float16), Reg.RegTensor(np.float16), Reg.MaskReg()
    for dist in SINGLE:
        Reg.LoadAlign(even, src, dist=dist)
        out = keep(out, even)
    for dist in DUAL:
        Reg.LoadAlign(even, odd, src, dist=dist)
        out = keep(keep(out, even), odd)
    for dtype in (np.int64, C32):
        out = keep(out, pair_at(tile, numbers[0], dtype))
    for dist in MASK_LOADS:
        Reg.LoadAlign(mask, src, dist=dist)
        out = keep_mask(out, mask)


@pytest.mark.parametrize("checks", [True, False])
def test_every_load(checks):
    for number, image in enumerate(images(1) if checks else images(1, 1)):
        memory = image[X + 32 * number :][:512]
        wanted = {dist: loaded(memory, dist) for dist in SINGLE}
        for name, width in [*((dist, parsed(dist)[1]) for dist in DUAL), ("int64", 4), ("complex32", 2)]:
            wanted[name, 0], wanted[name, 1] = planes(memory, width)
        bits = bits_of(memory)
        wanted |= dict(zip(MASK_LOADS, (bits[:256], np.repeat(bits[:128], 2), bits[:512:2]), strict=True))
        with vreg.options(checks=checks):
            assert_results(run(every_load, image, X + 32 * number), wanted)


@vreg.callee
def store_each(tile, mask):
    out, x, y = (
        (tile + OUT).ReinterpretCast(np.int16),
        register_at(tile, X, np.int16),
        register_at(tile, Y, np.int16),
    )
    for dist in STORES:
        out = Reg.StoreAlign(out, x, 256, mask, dist=dist)
    for dist in DUAL_STORES:
        Reg.StoreAlign(out, x, y, mask, dist=dist)
        out += 256
    Reg.StoreAlign(out.ReinterpretCast(np.int64), x.view(np.int64), mask)
    for dtype in (np.complex64, C32):
        out += 256
        Reg.StoreAlign(out.ReinterpretCast(dtype), pair_at(tile, X, dtype), mask)
    Reg.StoreAlign(out + 256, mask)
    Reg.StoreAlign(out + 512, mask, dist=Reg.MaskDist.DIST_PACK)


@vreg.vf
def every_store(tile, numbers):
    store_each(tile, mask_at(tile))


@vreg.vf
def every_tail_store(tile, numbers):
    store_each(tile, Reg.UpdateMask(np.float32, numbers[0])[0])


def stored(image, bits):
    """The image after `store_each` under a mask of tagged bits."""
    image, x, y = image.copy(), image[X:Y], image[Y : Y + 256]
    slots = iter(image[OUT:].reshape(-1, 512))

    def put(elements, on=1):
        target = next(slots)[: elements.size].reshape(elements.shape)
        on = np.broadcast_to(on, len(elements))
        target[on == 1] = elements[on == 1]
        target[on == UNDEFINED] = UNDEFINED

    for dist in STORES:
        kind, width = parsed(dist)
        if kind == "FIRST_ELEMENT":
            put(x[:width])
        else:
            put(x.reshape(-1, width)[:, : width // {"NORM": 1, "PACK": 2, "PACK4": 4}[kind]], bits[::width])
    for dist in DUAL_STORES:
        put(np.hstack([each.reshape(-1, parsed(dist)[1]) for each in (x, y)]))
    put(x.reshape(-1, 8), bits[::8])
    for width in (8, 4):
        put(image[X : X + 512].reshape(-1, width), bits[:: width // 2])
    put(bytes_of(bits))
    put(bytes_of(bits[::2]))
    return image


def test_every_store_under_any_mask():
    for number, image in enumerate(images(2)):
        image[number] = UNDEFINED if number > 8 else image[number]
        assert_same(run(every_store, image), stored(image, bits_of(image[:32])))


@pytest.mark.parametrize("step", [False, True])
def test_every_store_under_a_tail_mask(step):
    for count, image in zip([37] if step else range(66), images(3, 66), strict=False):
        bits = (np.arange(256) % 4 == 0) & (np.arange(256) < 4 * count)
        with vreg.options(step=step):
            assert_same(run(every_tail_store, image, count), stored(image, bits.astype(np.uint16)), count)


@vreg.vf
def copy_rows(tile, numbers):
    """Each form of addressing copies three rows, to a region of its own."""
    pitch, rows = numbers
    src, out = (tile + 4096).ReinterpretCast(np.int32), (tile + OUT + 2048).ReinterpretCast(np.int32)
    x, y, bits, every, areg = (
        Reg.RegTensor(np.int32),
        Reg.RegTensor(np.int32),
        Reg.MaskReg(),
        Reg.CreateMask(np.int32),
        Reg.AddrReg(),
    )
    sources, targets = (src, src, src), (out, out + 1024, out + 1536)
    for row in range(rows):
        single, dual, masks = sources
        single = Reg.LoadAlign(x, single, pitch)
        first = Reg.StoreAlign(targets[0], x, pitch, every)
        dual = Reg.DataCopy(x, y, dual, pitch, dist=Reg.LoadDist.DIST_DINTLV_B32)
        Reg.DataCopy(targets[1], x, y, every, dist=Reg.StoreDist.DIST_INTLV_B32)
        masks = Reg.LoadAlign(bits, masks, 4 * pitch)
        sources, targets = (
            (single, dual, masks),
            (first, targets[1] + 128, Reg.StoreAlign(targets[2], bits, 32)),
        )
        areg = Reg.CreateAddrReg(np.int32, row, pitch)
        Reg.LoadAlign(x, src, areg)
        Reg.StoreAlign(out + 2048, x, Reg.CreateAddrReg(np.int32, 1, 8, row, 64), every)
        Reg.LoadAlign(x, y, src, areg, dist=Reg.LoadDist.DIST_DINTLV_B16)
        packed = Reg.CreateAddrReg(np.int64, 2, 4, 0, 99, row, 64)
        Reg.StoreAlign(out + 2560, x, y, packed, every, dist=Reg.StoreDist.DIST_INTLV_B16)
        Reg.LoadAlign(bits, src, areg)
        Reg.StoreAlign(out + 3072, bits, Reg.CreateAddrReg(np.uint8, 1, 32, 2, 32, 3, 0, row, 32))


@pytest.mark.parametrize("step", [False, True])
def test_post_update_and_address_registers(step):
    for pitch, image in zip((72, 128, -64), images(4), strict=False):
        wanted, out = image.copy(), OUT + 2048
        for row in range(3):
            memory = image[4096 + 4 * pitch * row :]
            regions = (0, 4 * pitch, 256), (4096, 512, 512), (6144, 32, 32)
            for start, stride, size in (
                *regions,
                (8192 + 32, 256, 256),
                (10240 + 64, 512, 512),
                (12288 + 96, 32, 32),
            ):
                wanted[out + start + stride * row :][:size] = memory[:size]
        with vreg.options(step=step):
            assert_same(run(copy_rows, image, pitch, 3), wanted, pitch)


def test_an_address_register_must_be_made_before_use():
    @vreg.vf
    def unmade(x):
        Reg.LoadAlign(Reg.RegTensor(x.dtype), x, Reg.AddrReg())

    with pytest.raises(vreg.UninitializedRead):
        unmade(np.zeros(64, np.float32))


@pytest.mark.parametrize("width", [1, 2, 4])
def test_block_copies(width):
    dtype = WORDS[width]

    @vreg.vf
    def blocks(tile, numbers):
        stride, mask, register = numbers[0], mask_at(tile), Reg.RegTensor(dtype)
        src, out = (tile + X).ReinterpretCast(dtype), tile + OUT
        src = Reg.LoadAlign(register, src, stride, 3, mask, dataMode=BLOCK_COPY)
        out = keep(out, register)
        Reg.LoadAlign(register, src, stride, 2, mask, dataMode=BLOCK_COPY, postMode=NORMAL)
        dst = keep(out, register).ReinterpretCast(dtype)
        x = register_at(tile, X, dtype)
        dst = Reg.StoreAlign(dst, x, stride, 64, mask, dataMode=BLOCK_COPY)
        Reg.StoreAlign(dst, x, stride, 1, mask, dataMode=BLOCK_COPY, postMode=NORMAL)

    for number, image in enumerate(images(5, 16)):
        stride, wanted, on = number % 4, image.copy(), np.repeat(active(image, width), width).reshape(8, 32)
        for block in range(8):
            for slot, start in enumerate((X, X + 160)):
                wanted[OUT + 256 * slot + 32 * block :][:32] = (
                    image[start + 32 * stride * block :][:32] * on[block].any()
                )
            for start in (OUT + 512, OUT + 512 + 65 * 32):
                np.copyto(
                    wanted[start + 32 * stride * block :][:32], image[X + 32 * block :][:32], where=on[block]
                )
        assert_same(run(blocks, image, stride), wanted, stride)


def test_inactive_blocks_never_fault_and_loaded_ones_may_pass_the_buffer():
    @vreg.vf
    def copy_blocks(y, x, stride, loaded, stored):
        register = Reg.RegTensor(x.dtype)
        Reg.LoadAlign(register, x, stride, Reg.UpdateMask(x.dtype, loaded)[0], dataMode=BLOCK_COPY)
        Reg.StoreAlign(y, register, stride, Reg.UpdateMask(x.dtype, stored)[0], dataMode=BLOCK_COPY)

    x, y = np.arange(5, dtype=np.int32), np.zeros(6, np.int32)
    copy_blocks(y, x, 60000, 5, 5)
    copy_blocks(y, x, 1, 64, 5)
    assert y.tolist() == [0, 1, 2, 3, 4, 0]
    for fault, numbers in (
        (vreg.OutOfBounds, (60000, 9, 5)),
        (vreg.OutOfBounds, (1, 5, 7)),
        (vreg.UninitializedRead, (1, 5, 6)),
    ):
        with pytest.raises(fault):
            copy_blocks(y, x, *numbers)
