"""Cleaning the scalar pipe's cache of GM, and going past it."""

import numpy as np

from vreg import dtypes
from vreg.ascendc.operands import expect
from vreg.ascendc.table import call
from vreg.checks import scalar_cache
from vreg.emit.emitter import emitter
from vreg.emit.operands import Scalar
from vreg.emit.pointer import Pointer, Space, require_space
from vreg.emit.scalar_access import write_gm
from vreg.enums import CacheLine, DcciDst, MemDsbT
from vreg.faults import KernelError
from vreg.native import vec
from vreg.numerics.elements import scalar_of
from vreg.runtime import scalar


@call(cpp=tuple(f"<T, entireType, dcciDst>(const {kind}Tensor<T>& tensor)" for kind in ("Global", "Local")))
def DataCacheCleanAndInvalid(
    tensor: Pointer,
    *,
    entireType: CacheLine = CacheLine.SINGLE_CACHE_LINE,
    dcciDst: DcciDst = DcciDst.CACHELINE_OUT,
) -> None:
    """Write back and drop the 64-byte line at a GM address, or every line."""
    core, space = emitter().outside("DataCacheCleanAndInvalid"), expect(tensor, Pointer, "the tensor").space
    is_entire = expect(entireType, CacheLine, "entireType") is CacheLine.ENTIRE_DATA_CACHE
    if expect(dcciDst, DcciDst, "dcciDst") is DcciDst.CACHELINE_UB:
        return
    if is_entire:
        scalar_cache.clean_all(core)
    elif space is Space.GM:
        scalar.clean_line(core, tensor.word)


@call(cpp="<MemDsbT memory>()")
def DataSyncBarrier(memory: MemDsbT) -> None:
    """Wait for the scalar pipe's earlier accesses to GM (DDR), to the UB, or to both. It cleans no line."""
    core, kind = emitter().outside("DataSyncBarrier"), expect(memory, MemDsbT, "the memory")
    scalar.barrier(core, kind is not MemDsbT.UB, kind is not MemDsbT.DDR)


def _require_integer(name: str, address: Pointer) -> None:
    emitter().outside(name)
    if not np.issubdtype(require_space(address, Space.GM, f"{name}'s address").dtype, np.integer):
        raise KernelError(f"{name} takes integers of 8 to 64 bits, not {dtypes.name(address.dtype)}")


@call(cpp="<T>(T* address)")
def ReadGmByPassDCache(address: Pointer) -> Scalar:
    """Read one integer from GM itself."""
    _require_integer("ReadGmByPassDCache", address)
    m = emitter()
    host = scalar.read_past_cache(m.core, address.word, address.itemsize, m.site)
    return scalar_of(vec.load(host.pointer, address.dtype), address.dtype)


@call(cpp="<T>(T* address, T value)")
def WriteGmByPassDCache(address: Pointer, value: Scalar) -> None:
    """Write one integer to GM itself, and no other byte of its line."""
    _require_integer("WriteGmByPassDCache", address)
    write_gm(emitter(), address, value, cached=False)
