"""Registers as text: their kind while compiling, and their lanes in step mode."""

import ctypes
from typing import Any

import numpy as np

from vreg import dtypes
from vreg.emit.registers import MaskReg, Register, RegTensor, field_offsets

UNDEFINED = "undefined"


def _field(slot: Any, index: int, nbytes: int) -> np.ndarray:
    address = slot.memory.address + field_offsets(slot.holds)[:-1][index]
    return np.frombuffer(ctypes.string_at(address, nbytes), np.uint8)


def _undefined_bytes(slot: Any) -> np.ndarray:
    is_flawed = bool(_field(slot, -3, 1)[0])
    return np.unpackbits(_field(slot, -2, 32), bitorder="little").astype(bool) & is_flawed


def _lanes(register: RegTensor) -> list[str]:
    width = register.itemsize // len(register.slots)
    data = np.hstack([_field(slot, 0, 256).reshape(-1, width) for slot in register.slots])
    unknown = np.hstack([_undefined_bytes(slot).reshape(-1, width) for slot in register.slots]).any(axis=1)
    values = data.view(np.uint8 if register.dtype.names else register.dtype).ravel()
    return [
        UNDEFINED if hidden else str(value) for value, hidden in zip(values, np.ravel(unknown), strict=True)
    ]


def show(register: Register) -> str:
    kind = type(register).__name__
    if isinstance(register, RegTensor):
        kind += f"({dtypes.name(register.dtype)})"
    if isinstance(register.slots[0].memory.address, int) and isinstance(register, RegTensor):
        return f"{kind} [{', '.join(_lanes(register))}]"
    if isinstance(register.slots[0].memory.address, int) and isinstance(register, MaskReg):
        bits = np.unpackbits(_field(register.slot, 0, 32), bitorder="little").astype(str)
        text = "".join(np.where(_undefined_bytes(register.slot), "?", bits))
        note = f" (? is {UNDEFINED})" if "?" in text else ""
        return f"{kind} [{' '.join(text[start : start + 32] for start in range(0, 256, 32))}]{note}"
    return f"a {kind}"
