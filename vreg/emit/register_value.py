"""A register's value: 256 untyped bytes and their shadow."""

from __future__ import annotations

from collections.abc import Callable

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import U8, U32, DType, carrier
from vreg.emit.masks import SHADOW_LAYOUT, LaneMask, Mask
from vreg.emit.shadow import CLEAN, Deferred, Shadow, undefined
from vreg.native.values import Dynamic
from vreg.native.vec import IRValue


class RegisterValue:
    """Bytes that are right everywhere, or a formula's result with its inactive lanes yet to be zeroed.

    Most code works under one mask and stores under it too, so the zeroing is emitted only where an
    inactive lane could be seen.
    """

    LAYOUT = (Dynamic(U32, REGISTER_BYTES // 4), *SHADOW_LAYOUT)

    def __init__(self, data: IRValue, shadow: Shadow = CLEAN) -> None:
        self._raw, self.shadow = data, shadow
        self.detail: Deferred | None = None  # see `vreg.isa.compute.bit_flaws`
        self.outer: tuple[Mask, int] | None = None
        self._exact: Callable[[], IRValue] | None = None

    @classmethod
    def partial(
        cls, raw: IRValue, exact: Callable[[], IRValue], shadow: Shadow, mask: Mask, width: int
    ) -> RegisterValue:
        """`raw` is right in the lanes that `mask` enables; `exact` emits what is right in all."""
        value = cls(raw, shadow)
        value.outer, value._exact = (mask, width), exact
        return value

    @classmethod
    def zeroed(cls, raw: IRValue, shadow: Shadow, mask: Mask, width: int) -> RegisterValue:
        """`raw` in the lanes of `width` bytes that `mask` enables, and a defined 0 in the others."""

        def exact() -> IRValue:
            lanes = mask.lanes(width)
            return raw.view(lanes.dtype) & lanes

        flaws = mask.chosen(width, shadow, CLEAN)
        return cls.partial(raw, exact, flaws.pinned() if isinstance(mask, LaneMask) else flaws, mask, width)

    @classmethod
    def unwritten(cls, poison: IRValue) -> RegisterValue:
        return cls(poison.splat(REGISTER_BYTES), undefined())

    @classmethod
    def from_fields(cls, fields: tuple[IRValue, ...], shadow: Shadow) -> RegisterValue:
        return cls(fields[0], shadow)

    def fields(self) -> tuple[IRValue, ...]:
        return (self.data(U32),)

    def data(self, dtype: DType = U8) -> IRValue:
        """Every lane, as `dtype`'s carrier."""
        return (self._exact() if self._exact else self._raw).view(carrier(dtype))

    def is_under(self, mask: Mask, width: int) -> bool:
        return self.outer is not None and self.outer[0] is mask and self.outer[1] == width

    def data_under(self, mask: Mask, width: int, dtype: DType = U8) -> IRValue:
        """`data`, but right only in the lanes of `width` bytes that `mask` enables."""
        return self._raw.view(carrier(dtype)) if self.is_under(mask, width) else self.data(dtype)
