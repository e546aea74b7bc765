"""What a kernel can ask of its core, and the few things that Python has no word for."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from vreg import dtypes
from vreg.ascendc.operands import expect
from vreg.ascendc.table import HIDDEN, call
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import F64
from vreg.emit.emitter import emitter
from vreg.emit.pointer import Pointer, Space, require_space
from vreg.enums import SpecialPurposeReg
from vreg.faults import Fault, KernelError
from vreg.isa.compute.counting import clear_ar
from vreg.native.context import compiling, direct, intrinsic
from vreg.native.python.sequences import Items, Range, iterate, make_range
from vreg.native.scalars import integer
from vreg.native.vec import const, where
from vreg.numerics import elements
from vreg.state.addresses import PLACE_BITS, TICK


@call()
def GetBlockIdx() -> int:
    """This core's number in the launch."""
    return emitter().core.block


@call()
def GetBlockNum() -> int:
    """The number of cores in the launch."""
    return emitter().core.launch.blocks


@call()
def GetSubBlockIdx() -> int:
    """0, as in any kernel that uses vector cores alone."""
    return 0


@call(aliases=["GetTaskRatio"])
def GetSubBlockNum() -> int:
    """1, as in any kernel that uses vector cores alone. So is `GetTaskRatio`."""
    return 1


@direct
def GetVecLen() -> int:
    """The bytes in a vector register."""
    return REGISTER_BYTES


@call(cpp="uint8_t* (uint8_t* workspace)")
def GetUserWorkspace(workspace: Pointer) -> Pointer:
    """A `vreg.Workspace` has no system part, so this is the workspace itself.

    The vendor's ignores its argument, so a null pointer also gives the launch's workspace.
    """
    given = require_space(workspace, Space.GM, "the workspace")
    word = where(given.is_null, integer(emitter().core.launch.workspace), integer(given.word))
    return Pointer(word, given.dtype, Space.GM)


@call(aliases=["SetSysWorkspaceForce", "SetSysWorkSpacePtr"], cpp="(uint8_t* workspace)")
def SetSysWorkspace(workspace: Pointer) -> None:
    emitter().core.set_field("workspace", require_space(workspace, Space.GM, "the workspace").word)


@call(cpp="uint8_t* ()")
def GetSysWorkSpacePtr() -> Pointer:
    """What SetSysWorkspace was given; before that, the launch's last `vreg.Workspace`."""
    return Pointer(emitter().core.workspace, dtypes.U8, Space.GM)


@call(cpp="uint32_t ()")
def GetRuntimeUBSize() -> int:
    """The bytes of UB that the launch declares."""
    return emitter().core.launch.declared_size


@call()
def GetSystemCycle() -> int:
    """A count that rises with each call. It is no measure of time; `vreg.profile` gives that."""
    core = emitter().outside("GetSystemCycle")
    core.set_field("now", core.now + TICK)
    core.set_field("cycle_reads", core.cycle_reads + 1)
    return (core.now - core.began) >> PLACE_BITS


@call(HIDDEN)
def Clock() -> int:
    """C's `clock()`, which SIMT threads may call too. It is the same count, and does not move it."""
    core = emitter().core
    return (core.now - core.began) >> PLACE_BITS


@call()
def Trap() -> None:
    """Stop the kernel with a fault."""
    emitter().require(const(False, dtypes.BOOL), Fault, "the kernel calls Trap")


@call(cpp="(const GlobalTensor<uint64_t>& tensor, offset)")
def DataCachePreload(tensor: Pointer, offset: int) -> None:
    """A hint, which changes no value. So are ICachePreLoad, SetNextTaskStart and WaitPreTaskEnd."""


@call()
def ICachePreLoad(length: int) -> None:
    pass


@call(cpp="<pipe_t vectorPipe = PIPE_MTE3, pipe_t cubePipe = PIPE_FIX, bool force = false>()")
def SetNextTaskStart() -> None:
    """It matters only where kernels overlap in time, and here each launch runs by itself."""


@call(cpp="<bool force = false>()")
def WaitPreTaskEnd() -> None:
    pass


@call(cpp="<SpecialPurposeReg spr>()")
def ClearSpr(spr: SpecialPurposeReg) -> None:
    """Set AR to 0 from outside a vector function. Inside one, call `Reg.ClearSpr`."""
    expect(spr, SpecialPurposeReg, "the register")
    clear_ar(emitter().outside("vreg.ClearSpr, unlike Reg.ClearSpr,"))


@direct
def static_cast(dtype: Any, value: Any) -> Any:
    """A scalar converted as in C++. An integer result is Python's again, unless it is a `np.uint64`."""
    target = F64 if dtype in (float, np.float64) else dtypes.element(dtype)
    if type(value) is int and target.kind in "iu" and target.itemsize < 8:
        return int(np.uint64(value % 2**64).astype(target))
    return _static_cast(target, value)


@intrinsic
def _static_cast(dtype: Any, value: Any) -> Any:
    return elements.static_cast(value, dtype)


@direct
def unroll(trips: Any, factor: int) -> Iterable[int]:
    """`#pragma unroll`: `for i in vreg.unroll(range(n), 4)`. It changes modelled cycles, not values."""
    if not isinstance(factor, int) or factor < 1:
        raise KernelError(f"the unroll factor must be a positive constant, not {factor}")
    if compiling.get() is None:
        return trips if isinstance(trips, range) else range(trips)
    loop: Any = iterate(trips) if isinstance(trips, range | Range) else make_range(trips)
    return loop.rest if isinstance(loop, Items) else loop.replaced(unroll=factor)
