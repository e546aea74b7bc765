"""Registers as text: their kind while compiling, and their lanes in step mode."""

import ctypes
from collections.abc import Sequence

import numpy as np

from vreg import dtypes
from vreg.emit.storage import RegisterStorage, field_offsets

UNDEFINED = "undefined"


def _field(slot: RegisterStorage, index: int, nbytes: int) -> np.ndarray:
    address = slot.memory.address + field_offsets(slot.holds)[:-1][index]
    return np.frombuffer(ctypes.string_at(address, nbytes), np.uint8)


def _undefined_bytes(slot: RegisterStorage) -> np.ndarray:
    is_flawed = bool(_field(slot, -3, 1)[0])
    return np.unpackbits(_field(slot, -2, 32), bitorder="little").astype(bool) & is_flawed


def vector(slots: Sequence[RegisterStorage], dtype: dtypes.DType) -> str:
    kind = f"RegTensor({dtypes.name(dtype)})"
    if not isinstance(slots[0].memory.address, int):
        return f"a {kind}"
    width = dtype.itemsize // len(slots)
    data = np.hstack([_field(slot, 0, 256).reshape(-1, width) for slot in slots])
    unknown = np.hstack([_undefined_bytes(slot).reshape(-1, width) for slot in slots]).any(axis=1)
    values = data.view(np.uint8 if dtype.names else dtype).ravel()
    lanes = (UNDEFINED if hidden else str(x) for x, hidden in zip(values, np.ravel(unknown), strict=True))
    return f"{kind} [{', '.join(lanes)}]"


def mask(slot: RegisterStorage) -> str:
    if not isinstance(slot.memory.address, int):
        return "a MaskReg"
    bits = np.unpackbits(_field(slot, 0, 32), bitorder="little").astype(str)
    text = "".join(np.where(_undefined_bytes(slot), "?", bits))
    note = f" (? is {UNDEFINED})" if "?" in text else ""
    return f"MaskReg [{' '.join(text[start : start + 32] for start in range(0, 256, 32))}]{note}"
