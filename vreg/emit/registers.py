"""Vector and mask registers, which are passed by reference."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vreg import dtypes
from vreg.dtypes import C32, DType
from vreg.emit import display
from vreg.emit.masks import Mask
from vreg.emit.register_value import RegisterValue
from vreg.emit.storage import RegisterStorage
from vreg.enums import RegTrait
from vreg.faults import KernelError
from vreg.native.context import intrinsic
from vreg.native.values import Record


def require_trait(dtype: DType, trait: RegTrait) -> None:
    if trait is RegTrait.RegTraitNumTwo and dtype.itemsize != 8 and dtype != C32:
        raise KernelError(f"RegTraitNumTwo is for 64-bit types and complex32, not {dtypes.name(dtype)}")


@intrinsic
def new_slots(holds: Any, *, count: int = 1) -> tuple[RegisterStorage, ...]:
    return tuple(RegisterStorage.new(holds) for _ in range(count))


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Register(Record):
    """One of the machine's registers, or a RegTraitNumTwo pair."""

    slots: tuple[RegisterStorage, ...]

    @classmethod
    def of(cls, *slots: RegisterStorage, **fields: Any) -> Any:
        register = object.__new__(cls)
        vars(register).update(slots=slots, **fields)
        return register

    @property
    def slot(self) -> RegisterStorage:
        if len(self.slots) > 1:
            raise KernelError(
                "this instruction takes no RegTraitNumTwo register; use `r.reg[0]` and `r.reg[1]`"
            )
        return self.slots[0]

    def read(self) -> Any:
        return self.slot.read()

    def write(self, value: Any) -> None:
        self.slot.write(value)

    def __repr__(self) -> str:
        return f"a {type(self).__name__}"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class RegTensor(Register):
    """A vector register of `dtype` lanes. With RegTraitNumTwo it is a pair: the low and the high halves."""

    dtype: DType

    def __init__(self, dtype: Any, trait: RegTrait = RegTrait.RegTraitNumOne) -> None:
        element = dtypes.element(dtype)
        if not isinstance(trait, RegTrait):
            raise KernelError(f"a RegTensor's trait is Reg.RegTraitNumOne or Reg.RegTraitNumTwo, not {trait}")
        require_trait(element, trait)
        vars(self).update(slots=new_slots(RegisterValue, count=trait.value), dtype=element)

    def __repr__(self) -> str:
        return display.vector(self.slots, self.dtype)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def reg(self) -> tuple[RegTensor, ...]:
        """The one or two machine registers. A pair's hold the halves of each element."""
        halves = {dtypes.C64: dtypes.F32, C32: dtypes.F16}
        dtype = halves.get(self.dtype, dtypes.U32) if len(self.slots) > 1 else self.dtype
        return tuple(RegTensor.of(slot, dtype=dtype) for slot in self.slots)

    def view(self, dtype: Any) -> RegTensor:
        """The same register as another element type. Of a pair, a narrower view is the first register."""
        element = dtypes.element(dtype)
        slots = self.slots if element.itemsize == self.itemsize else self.slots[:1]
        return RegTensor.of(*slots, dtype=element)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class MaskReg(Register):
    """A mask register: one bit for each byte of a vector register."""

    def __init__(self) -> None:
        vars(self).update(slots=new_slots(Mask))

    def __repr__(self) -> str:
        return display.mask(self.slot)

    @classmethod
    def holding(cls, mask: Mask) -> MaskReg:
        return cls.of(RegisterStorage.new(Mask, mask))
