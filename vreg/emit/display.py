"""Registers for the eye: their kind while compiling, and their lanes in step mode."""

import ctypes
from collections.abc import Sequence

import numpy as np

from vreg import dtypes
from vreg.emit.storage import RegisterStorage, field_offsets
from vreg.reports import formats
from vreg.reports.formats import Lanes


def _field(slot: RegisterStorage, index: int, nbytes: int) -> np.ndarray:
    address = slot.memory.address + field_offsets(slot.holds)[:-1][index]
    return np.frombuffer(ctypes.string_at(address, nbytes), np.uint8)


def _undefined_bytes(slot: RegisterStorage) -> np.ndarray:
    is_flawed = bool(_field(slot, -3, 1)[0])
    return np.unpackbits(_field(slot, -2, 32), bitorder="little").astype(bool) & is_flawed


def lanes(slots: Sequence[RegisterStorage], dtype: dtypes.DType) -> Lanes:
    data = [_field(slot, 0, 256) for slot in slots]
    return formats.register_lanes(data, [_undefined_bytes(slot) for slot in slots], dtype)


def bits(slot: RegisterStorage) -> Lanes:
    return np.ma.MaskedArray(
        np.unpackbits(_field(slot, 0, 32), bitorder="little") != 0, _undefined_bytes(slot)
    )


def vector(slots: Sequence[RegisterStorage], dtype: dtypes.DType) -> str:
    if not isinstance(slots[0].memory.address, int):
        return f"a RegTensor({dtypes.name(dtype)})"
    return formats.vector(lanes(slots, dtype), dtype)


def mask(slot: RegisterStorage) -> str:
    return formats.mask(bits(slot)) if isinstance(slot.memory.address, int) else "a MaskReg"
