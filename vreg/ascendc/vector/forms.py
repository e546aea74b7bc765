"""What the definitions of the vector calls share: their structs, and the pieces of their C++ declarations."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

from vreg.ascendc.operands import expect
from vreg.ascendc.table import option
from vreg.emit.operands import Int8, Items, UInt8, UInt16, UInt32, UInt64, converted
from vreg.emit.pointer import Pointer
from vreg.emit.table import names
from vreg.faults import KernelError

F = TypeVar("F", bound=Callable[..., Any])
S = TypeVar("S", bound=tuple[Any, ...])

# The number of leading lanes, or two words with a bit for each lane, the low word first.
MaskOperand = UInt64 | Annotated[tuple[Any, ...], Items(UInt64, 2)]


def routine(define: F) -> F:
    """Mark a definition that calls vector functions, so that C++ kernels share one copy of it."""
    vars(define)["is_inlined"] = True
    return define


def either_mask(*spellings: str, count: str = "uint64_t", bits: str = "uint64_t") -> tuple[str, ...]:
    """Each C++ declaration twice, with the two kinds of mask in the place of `MASK`."""
    return tuple(
        each.replace("MASK", mask) for each in spellings for mask in (f"{count} mask", f"{bits} mask[]")
    )


def checked(params: S) -> S:
    """A struct with each field converted to its C type."""
    kinds = type(params).__annotations__
    return tuple.__new__(
        type(params), [converted(*each) for each in zip(kinds, kinds.values(), params, strict=True)]
    )


def require_one_type(who: str, *tensors: Any) -> None:
    types = [each.dtype for each in tensors if isinstance(each, Pointer)]
    if len(set(types)) > 1:
        raise KernelError(f"{who} needs tensors of one type, not {names(types)}")


@option()
class BinaryConfig(NamedTuple):
    """Which of two source tensors gives only its first element, as the scalar."""

    scalarTensorIndex: Int8 = 1


def scalar_place(config: BinaryConfig | None) -> int:
    place: int = expect(config or BinaryConfig(), BinaryConfig, "config").scalarTensorIndex
    if place not in (0, 1):
        raise KernelError(f"scalarTensorIndex is 0 or 1, not {place}")
    return place


@option(has_constructor=True)
class UnaryRepeatParams(NamedTuple):
    """Strides count blocks of 32 bytes: between the blocks of one repeat, and between repeats."""

    dstBlkStride: UInt16 = 1
    srcBlkStride: UInt16 = 1
    dstRepStride: UInt8 = 8
    srcRepStride: UInt8 = 8
    halfBlock: bool = False
    blockNumber: UInt32 = 8
    repeatStrideMode: bool = False
    strideSizeMode: bool = False


@option(has_constructor=True)
class BinaryRepeatParams(NamedTuple):
    """As UnaryRepeatParams, for two sources."""

    dstBlkStride: UInt8 = 1
    src0BlkStride: UInt8 = 1
    src1BlkStride: UInt8 = 1
    dstRepStride: UInt8 = 8
    src0RepStride: UInt8 = 8
    src1RepStride: UInt8 = 8
    blockNumber: UInt32 = 8
    repeatStrideMode: bool = False
    strideSizeMode: bool = False


def strides(params: UnaryRepeatParams | BinaryRepeatParams) -> list[tuple[Any, Any]]:
    """The block stride and the repeat stride of the destination, and then of each source."""
    fields, count = checked(params), 2 if isinstance(params, UnaryRepeatParams) else 3
    return list(zip(fields[:count], fields[count : 2 * count], strict=True))
