"""Running a vector function on an image of a UB buffer, with each byte's definedness in and out.

An image is a uint16 array of tagged bytes: a byte's value, or UNDEFINED. A reference that moves tagged
bytes therefore predicts both. A mask is 256 tagged bits.
"""

import numpy as np

import vreg
from vreg import Reg
from vreg.emit import access
from vreg.emit.emitter import emitter
from vreg.native.context import intrinsic
from vreg.native.functions import copy, fill
from vreg.native.structs import Bytes

UNDEFINED = 0x100
SIZE = 24576
# Inputs lie below OUT. Four masks come first, then registers.
X, Y, Z, W, OUT = 256, 512, 768, 1024, 8192
WORDS = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


@intrinsic
def exchange(host, tile, *, outward):
    """Copy the buffer's bytes and its plane of undefined bits to or from host memory."""
    core, at = emitter().core, access.position(tile)
    for offset, there, size in ((0, core.ub + at, SIZE), (SIZE, core.undefined + (at >> 5), SIZE // 8)):
        ends = Bytes(host + offset), there
        copy(*(ends if outward else ends[::-1]), size)
    if not outward:
        fill(core.doubtful_pages + (at >> 10), 1, SIZE // 1024 + 1)  # as `definedness.doubt` does


@vreg.kernel
def on_image(zeros, host, numbers, *, body):
    buffer = vreg.TBuf()
    vreg.TPipe().InitBuffer(buffer, SIZE)
    tile = buffer.Get(np.uint8)
    vreg.DataCopy(tile, zeros, SIZE)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    exchange(host, tile, outward=False)
    body(tile, numbers)
    exchange(host, tile, outward=True)


def run(body, image, *numbers):
    """The image after `body(tile, numbers)`."""
    host = np.concatenate([image.astype(np.uint8), np.packbits(image == UNDEFINED, bitorder="little")])
    on_image[1](np.zeros(SIZE, np.uint8), host.ctypes.data, tuple(map(int, numbers)), body=body)
    hidden = np.unpackbits(host[SIZE:], bitorder="little").astype(bool)
    return np.where(hidden, UNDEFINED, host[:SIZE].astype(np.uint16))


def random_image(rng, holes=0.0):
    """Random bytes, a share of them undefined. The masks are defined, and of different densities."""
    image = rng.integers(0, 256, SIZE).astype(np.uint16)
    image[X:OUT][rng.random(OUT - X) < holes] = UNDEFINED
    image[OUT:][rng.random(SIZE - OUT) < 0.5 * bool(holes)] = UNDEFINED  # for stores to define
    for number, share in enumerate(rng.permutation([0.5, 0.95, 0.05, 0.5])):
        image[32 * number : 32 * number + 32] = np.packbits(rng.random(256) < share)
    return image


def images(seed, count=12):
    """Clean and holed images by turns. The first mask is full in one and empty in another."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        image = random_image(rng, (0.0, 0.003, 0.1)[number % 3])
        if number in (3, 4, 5):
            image[:32] = 0 if number == 5 else 255
        yield image


def tagged(array):
    return np.ascontiguousarray(array).view(np.uint8).ravel().astype(np.uint16)


def values(image, dtype):
    return image.astype(np.uint8).view(dtype)


def spoiled(image, width):
    """Whether each lane of `width` bytes has an undefined byte."""
    return (image.reshape(-1, width) == UNDEFINED).any(axis=1)


def hide(image, lanes):
    """The image with whole lanes undefined."""
    return np.where(np.repeat(lanes, image.size // lanes.size), UNDEFINED, image)


def bits_of(image):
    return hide(
        np.unpackbits(image.astype(np.uint8), bitorder="little").astype(np.uint16), image == UNDEFINED
    )


def bytes_of(bits):
    return hide(np.packbits(bits == 1, bitorder="little").astype(np.uint16), spoiled(bits, 8))


def active(image, width, number=0):
    """The lanes that one of the image's masks enables."""
    return bits_of(image[32 * number : 32 * number + 32])[::width] == 1


def padded(image):
    return np.pad(image, (0, 256 - image.size))


def assert_same(got, wanted, what=""):
    wrong = np.flatnonzero(got != wanted)
    assert not wrong.size, f"{what}: bytes {wrong[:8]} are {got[wrong[:8]]}, not {wanted[wrong[:8]]}"


def assert_results(image, wanted):
    """`wanted` names each result that the body kept, in order."""
    for number, (what, register) in enumerate(wanted.items()):
        assert_same(image[OUT + 256 * number :][: register.size], register.ravel(), what)


@vreg.callee
def register_at(tile, offset, dtype):
    register = Reg.RegTensor(dtype)
    Reg.LoadAlign(register, (tile + offset).ReinterpretCast(dtype))
    return register


@vreg.callee
def pair_at(tile, offset, dtype):
    pair = Reg.RegTensor(dtype, Reg.RegTraitNumTwo)
    Reg.LoadAlign(pair, (tile + offset).ReinterpretCast(dtype))
    return pair


@vreg.callee
def mask_at(tile, offset=0):
    mask = Reg.MaskReg()
    Reg.LoadAlign(mask, tile + offset)
    return mask


@vreg.callee
def keep(out, register):
    """Store each machine register as the next result."""
    for plane in register.reg:
        out = Reg.StoreAlign(out, plane.view(np.uint8), 256, Reg.CreateMask(np.uint8))
    return out


@vreg.callee
def keep_mask(out, mask):
    """Store a byte for each bit as the next result."""
    ones = Reg.RegTensor(np.uint8)
    Reg.Duplicate(ones, 1, mask)
    return keep(out, ones)


def planes(image, width):
    """The two registers of a pair whose halves take `width` bytes."""
    return image.reshape(-1, 2, width).transpose(1, 0, 2).reshape(2, -1)
