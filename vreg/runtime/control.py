"""The CTRL register's atomic mode, and the state that InitSocState resets.

CTRL[8:6] is the element type of atomic copies to GM, or 0 while they are off, and CTRL[10:9] the operation.
SetAtomicMax(half) and SetCtrlSpr(0b01_010, startBit=6, endBit=10) are therefore the same.
"""

from vreg.dtypes import BF16, F16, F32, I8, I16, I32
from vreg.native.functions import native
from vreg.state.core import Core

DEFAULT_CTRL = 1 << 60 | 1 << 3
KEPT_BY_INIT = 1 << 48
FLOAT16_ONE = 0x3C00
TYPE_BITS, OPERATION_BITS = (6, 8), (9, 10)
ATOMIC_TYPES = (F32, F16, I16, I32, I8, BF16)  # their codes start at 1
ADD, MAX, MIN = range(3)


def atomic_type(ctrl: int) -> int:
    return ctrl >> TYPE_BITS[0] & 7


def atomic_operation(ctrl: int) -> int:
    return ctrl >> OPERATION_BITS[0] & 3


def reset_modes(core: Core) -> None:
    core.vector_mask[0] = core.vector_mask[1] = -1
    core.loop_modes[0].inner = core.loop_modes[1].inner = 0
    core.deq_scale = FLOAT16_ONE


@native
def init_soc_state(core: Core) -> None:
    """It leaves the default `Chip.ctrl` as it is, so compiled code may still take that for a constant."""
    core.ctrl = core.ctrl & KEPT_BY_INIT | DEFAULT_CTRL
    reset_modes(core)
