"""`AscendC::Reg`: registers, their instructions, and the instructions' options. Written by docs/generate.py."""

# ruff: noqa
# fmt: off
from typing import Any, overload
from numpy.typing import DTypeLike
from vreg.enums import CMPMODE, RoundMode, SpecialPurposeReg
from vreg.emit.pointer import Pointer
from vreg.isa.memory.addressing import AddrReg as AddrReg
from vreg.enums import CastTrait as CastTrait
from vreg.enums import DataCopyMode as DataCopyMode
from vreg.enums import DivSpecificMode as DivSpecificMode
from vreg.enums import ExpSpecificMode as ExpSpecificMode
from vreg.enums import GatherMaskMode as GatherMaskMode
from vreg.enums import HighLowPart as HighLowPart
from vreg.enums import HistogramsBinType as HistogramsBinType
from vreg.enums import HistogramsType as HistogramsType
from vreg.enums import IndexOrder as IndexOrder
from vreg.enums import LnSpecificMode as LnSpecificMode
from vreg.enums import LoadDist as LoadDist
from vreg.enums import Log10SpecificMode as Log10SpecificMode
from vreg.enums import Log2SpecificMode as Log2SpecificMode
from vreg.enums import LogSpecificMode as LogSpecificMode
from vreg.enums import MaskDist as MaskDist
from vreg.enums import MaskMergeMode as MaskMergeMode
from vreg.enums import MaskPattern as MaskPattern
from vreg.emit.registers import MaskReg as MaskReg
from vreg.enums import MemType as MemType
from vreg.enums import PairReduce as PairReduce
from vreg.enums import PostLiteral as PostLiteral
from vreg.enums import ReduceType as ReduceType
from vreg.enums import RegLayout as RegLayout
from vreg.emit.registers import RegTensor as RegTensor
from vreg.enums import RegTrait as RegTrait
from vreg.enums import SatMode as SatMode
from vreg.enums import SqrtSpecificMode as SqrtSpecificMode
from vreg.enums import StoreDist as StoreDist
from vreg.isa.memory.unaligned import UnalignReg as UnalignReg

RegTraitNumOne: RegTrait
RegTraitNumTwo: RegTrait
UnalignRegForLoad = UnalignReg
UnalignRegForStore = UnalignReg
def Abs(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = |src|. The most negative integer maps to itself. A complex32 gives a half and a complex64 a float, packed into the first lanes of dst."""
def AbsSub(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = |src0 - src1|."""
@overload
def Add(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src0 + src1."""
@overload
def Add(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 + src1, and carry is set where the unsigned sum overflows."""
def AddC(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carrySrc: MaskReg, mask: MaskReg) -> None:
    """dst = src0 + src1 + carrySrc, and carry is set where the unsigned sum overflows."""
def AddCarryOut(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None: ...
def AddCarryOuts(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carrySrc: MaskReg, mask: MaskReg) -> None: ...
def Adds(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src + scalar."""
@overload
def And(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src0 & src1."""
@overload
def And(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """dst = src0 & src1 & mask, bit by bit."""
def Arange(dst: RegTensor, start: Any, *, order: IndexOrder = ...) -> None:
    """start, start + 1, and so on; in decreasing order `start` is in the last lane. Integers always wrap."""
def Axpy(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src * scalar + dst, rounded once."""
def Cast(dst: RegTensor, src: RegTensor, mask: MaskReg, *, trait: CastTrait) -> None:
    """Convert the active lanes. The mask is read at the source's width. Wide lane i pairs with narrow lane `ratio * i + layoutMode`, and narrowing zeroes the other narrow lanes. Byte `4 * k + layoutMode` of a 4-bit type pairs with 16-bit lanes 2k and 2k + 1, and a RegTraitNumTwo operand converts lane for lane. `satMode` counts only while CTRL[60] is clear. The fp8_e8m0_t forms overwrite their source."""
def ClearSpr(spr: SpecialPurposeReg) -> None:
    """Set AR to 0."""
def Compare(dst: MaskReg, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: CMPMODE = ...) -> None:
    """Set the bit of each active lane where the comparison holds. With a NaN only NE does."""
def CompareScalar(dst: MaskReg, src: RegTensor, scalar: Any, mask: MaskReg, *, mode: CMPMODE = ...) -> None: ...
def Compares(dst: MaskReg, src: RegTensor, scalar: Any, mask: MaskReg, *, mode: CMPMODE = ...) -> None:
    """Compare each active lane with a scalar."""
@overload
def Copy(dst: RegTensor, src: RegTensor) -> None: ...
@overload
def Copy(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
@overload
def CreateAddrReg(dtype: DTypeLike, index0: int, stride0: int) -> AddrReg:
    """An offset of index0 * stride0 elements."""
@overload
def CreateAddrReg(dtype: DTypeLike, index0: int, stride0: int, index1: int, stride1: int) -> AddrReg:
    """The sum over two loops, outermost first."""
@overload
def CreateAddrReg(dtype: DTypeLike, index0: int, stride0: int, index1: int, stride1: int, index2: int, stride2: int) -> AddrReg:
    """The sum over three loops."""
@overload
def CreateAddrReg(dtype: DTypeLike, index0: int, stride0: int, index1: int, stride1: int, index2: int, stride2: int, index3: int, stride3: int) -> AddrReg:
    """The sum over four loops."""
def CreateMask(dtype: DTypeLike, mode: MaskPattern = ..., regTrait: RegTrait = ...) -> MaskReg:
    """All lanes, the first n (VLn), every third or fourth (M3, M4), half (H), a quarter (Q) or none."""
@overload
def DataCopy(dst: RegTensor, src: Pointer, *, dist: LoadDist = ...) -> None: ...
@overload
def DataCopy(dst: RegTensor, src: Pointer, stride: int, *, postMode: PostLiteral = ..., dist: LoadDist = ...) -> Pointer: ...
@overload
def DataCopy(dst: RegTensor, src: Pointer, offset: AddrReg, *, dist: LoadDist = ...) -> None: ...
@overload
def DataCopy(dst: RegTensor, src: Pointer, dataBlockStride: int, mask: MaskReg, *, dataMode: DataCopyMode) -> None: ...
@overload
def DataCopy(dst: RegTensor, src: Pointer, dataBlockStride: int, repeatStride: int, mask: MaskReg, *, dataMode: DataCopyMode, postMode: PostLiteral = ...) -> Pointer: ...
@overload
def DataCopy(dst0: RegTensor, dst1: RegTensor, src: Pointer, *, dist: LoadDist) -> None: ...
@overload
def DataCopy(dst0: RegTensor, dst1: RegTensor, src: Pointer, stride: int, *, postMode: PostLiteral = ..., dist: LoadDist) -> Pointer: ...
@overload
def DataCopy(dst0: RegTensor, dst1: RegTensor, src: Pointer, offset: AddrReg, *, dist: LoadDist) -> None: ...
@overload
def DataCopy(dst: MaskReg, src: Pointer, *, dist: MaskDist = ...) -> None: ...
@overload
def DataCopy(dst: MaskReg, src: Pointer, offset: int, *, postMode: PostLiteral = ..., dist: MaskDist = ...) -> Pointer: ...
@overload
def DataCopy(dst: MaskReg, src: Pointer, offset: AddrReg, *, dist: MaskDist = ...) -> None: ...
@overload
def DataCopy(dst: Pointer, src: RegTensor, mask: MaskReg, *, dist: StoreDist = ...) -> None: ...
@overload
def DataCopy(dst: Pointer, src: RegTensor, stride: int, mask: MaskReg, *, postMode: PostLiteral = ..., dist: StoreDist = ...) -> Pointer: ...
@overload
def DataCopy(dst: Pointer, src: RegTensor, offset: AddrReg, mask: MaskReg, *, dist: StoreDist = ...) -> None: ...
@overload
def DataCopy(dst: Pointer, src: RegTensor, dataBlockStride: int, mask: MaskReg, *, dataMode: DataCopyMode) -> None: ...
@overload
def DataCopy(dst: Pointer, src: RegTensor, dataBlockStride: int, repeatStride: int, mask: MaskReg, *, dataMode: DataCopyMode, postMode: PostLiteral = ...) -> Pointer: ...
@overload
def DataCopy(dst: Pointer, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, dist: StoreDist) -> None: ...
@overload
def DataCopy(dst: Pointer, src0: RegTensor, src1: RegTensor, offset: AddrReg, mask: MaskReg, *, dist: StoreDist) -> None: ...
@overload
def DataCopy(dst: Pointer, src: MaskReg, *, dist: MaskDist = ...) -> None: ...
@overload
def DataCopy(dst: Pointer, src: MaskReg, offset: int, *, postMode: PostLiteral = ..., dist: MaskDist = ...) -> Pointer: ...
@overload
def DataCopy(dst: Pointer, src: MaskReg, offset: AddrReg, *, dist: MaskDist = ...) -> None: ...
def DataCopyGather(dst: RegTensor, baseAddr: Pointer, index: RegTensor, mask: MaskReg) -> None: ...
def DataCopyGatherB(dst: RegTensor, baseAddr: Pointer, index: RegTensor, mask: MaskReg) -> None: ...
def DataCopyScatter(baseAddr: Pointer, src: RegTensor, index: RegTensor, mask: MaskReg) -> None: ...
@overload
def DataCopyUnAlign(dst: RegTensor, ureg: UnalignReg, src: Pointer) -> None: ...
@overload
def DataCopyUnAlign(dst: RegTensor, ureg: UnalignReg, src: Pointer, stride: int, *, postMode: PostLiteral = ...) -> Pointer: ...
@overload
def DataCopyUnAlign(dst: RegTensor, ureg: UnalignReg, src: Pointer, areg: AddrReg, inc: int) -> Pointer: ...
@overload
def DataCopyUnAlign(dst: Pointer, src: RegTensor, ureg: UnalignReg, count: int, *, postMode: PostLiteral = ...) -> Pointer: ...
@overload
def DataCopyUnAlign(dst: Pointer, src: RegTensor, ureg: UnalignReg, *, postMode: PostLiteral = ...) -> None: ...
@overload
def DataCopyUnAlign(dst: Pointer, src: RegTensor, ureg: UnalignReg, areg: AddrReg, *, postMode: PostLiteral = ...) -> Pointer: ...
@overload
def DataCopyUnAlign(dst: Pointer, src: MaskReg, ureg: UnalignReg) -> Pointer: ...
@overload
def DataCopyUnAlignPost(dst: Pointer, ureg: UnalignReg, stride: int, *, postMode: PostLiteral = ...) -> Pointer: ...
@overload
def DataCopyUnAlignPost(dst: Pointer, ureg: UnalignReg) -> None: ...
@overload
def DataCopyUnAlignPost(dst: Pointer, ureg: UnalignReg, areg: AddrReg) -> Pointer: ...
@overload
def DataCopyUnAlignPre(ureg: UnalignReg, src: Pointer) -> None: ...
@overload
def DataCopyUnAlignPre(ureg: UnalignReg, src: Pointer, areg: AddrReg) -> None: ...
@overload
def DeInterleave(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor) -> None:
    """The even lanes of src0 and then src1 go to dst0, and the odd to dst1. 64-bit types need pairs."""
@overload
def DeInterleave(dtype: DTypeLike, dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg) -> None:
    """The even lanes of src0 and then src1 go to dst0, and the odd to dst1, each with all of its bits."""
def Div(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | DivSpecificMode = ...) -> None:
    """dst = src0 / src1. Integers round toward zero, and a zero divisor gives all ones."""
@overload
def Duplicate(dst: RegTensor, scalar: Any) -> None:
    """The scalar in every lane."""
@overload
def Duplicate(dst: RegTensor, scalar: Any, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """The scalar in the active lanes."""
@overload
def Duplicate(dst: RegTensor, src: RegTensor, mask: MaskReg, *, pos: HighLowPart = ..., mode: MaskMergeMode = ...) -> None:
    """Lane 0 of src, active or not, in the active lanes."""
def Exp(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | ExpSpecificMode = ...) -> None:
    """e to the power of src."""
def ExpSub(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, layout: RegLayout = ..., mode: MaskMergeMode = ...) -> None:
    """e to the power of src0 - src1, in float. Of halves it reads the even (ZERO) or odd (ONE) lanes."""
def FusedAbsSub(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def FusedExpSub(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, layout: RegLayout = ..., mode: MaskMergeMode = ...) -> None: ...
def FusedMulDstAdd(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def FusedMulsCast(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, *, layout: RegLayout = ...) -> None: ...
@overload
def Gather(dst: RegTensor, baseAddr: Pointer, index: RegTensor, mask: MaskReg) -> None:
    """dst[i] = baseAddr[index[i]] in the active lanes, and 0 in the others. Indices are uint16 for 8- and 16-bit data, and uint32 for wider; of a uint64 only the low half counts. 8-bit data is zero-extended to 16-bit lanes, even if it is signed. A base that is on an element but not on a block gives a HazardWarning."""
@overload
def Gather(dst: RegTensor, src: RegTensor, index: RegTensor) -> None:
    """dst[i] = src[index[i] % lanes]. The index is unsigned, and as wide as the data."""
def GatherB(dst: RegTensor, baseAddr: Pointer, index: RegTensor, mask: MaskReg) -> None:
    """Block j of dst is the block index[j] bytes after baseAddr, or 0 if mask bit 4j is clear."""
def GatherMask(dst: RegTensor, src: RegTensor, mask: MaskReg, *, store: GatherMaskMode = ...) -> None: ...
def GetSpr(spr: SpecialPurposeReg) -> int:
    """AR: the bytes that Squeeze has counted since ClearSpr. Call it outside the vector function."""
def Histograms(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: HistogramsBinType, type: HistogramsType) -> None:
    """Add to dst[n] the number of active uint8 lanes that equal n (BIN0) or 128 + n (BIN1). ACCUMULATE counts the lanes that are at most that value."""
@overload
def Interleave(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor) -> None:
    """dst0 and then dst1 hold src0[0], src1[0], src0[1], src1[1] and so on. 64-bit types need pairs."""
@overload
def Interleave(dtype: DTypeLike, dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg) -> None:
    """Interleave the lanes of two masks, each lane with all of its bits."""
def LeakyRelu(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """src where it is positive or +0, and src * scalar elsewhere."""
def Ln(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | LnSpecificMode | LogSpecificMode = ...) -> None:
    """The natural logarithm."""
def Load(dst: RegTensor, src: Pointer) -> None:
    """Load 256 bytes from any element, with no stream to keep."""
@overload
def LoadAlign(dst: RegTensor, src: Pointer, *, dist: LoadDist = ...) -> None:
    """Load a whole register; there is no mask. `dist` broadcasts, repeats, skips or zero-extends elements. A RegTraitNumTwo pair loads 512 bytes."""
@overload
def LoadAlign(dst: RegTensor, src: Pointer, stride: int, *, postMode: PostLiteral = ..., dist: LoadDist = ...) -> Pointer:
    """Load from `src`, and return it advanced by `stride` elements."""
@overload
def LoadAlign(dst: RegTensor, src: Pointer, offset: AddrReg, *, dist: LoadDist = ...) -> None:
    """Load from `src` plus an address register."""
@overload
def LoadAlign(dst: RegTensor, src: Pointer, dataBlockStride: int, mask: MaskReg, *, dataMode: DataCopyMode) -> None:
    """Load eight blocks, `dataBlockStride` blocks apart. One with no active lane is zeroed, not read."""
@overload
def LoadAlign(dst: RegTensor, src: Pointer, dataBlockStride: int, repeatStride: int, mask: MaskReg, *, dataMode: DataCopyMode, postMode: PostLiteral = ...) -> Pointer:
    """The same, returning `src` plus `repeatStride` blocks. POST_MODE_NORMAL loads from there instead."""
@overload
def LoadAlign(dst0: RegTensor, dst1: RegTensor, src: Pointer, *, dist: LoadDist) -> None:
    """Load 512 bytes: the even elements to dst0, and the odd to dst1."""
@overload
def LoadAlign(dst0: RegTensor, dst1: RegTensor, src: Pointer, stride: int, *, postMode: PostLiteral = ..., dist: LoadDist) -> Pointer:
    """Load two registers from `src`, and return it advanced by `stride` elements."""
@overload
def LoadAlign(dst0: RegTensor, dst1: RegTensor, src: Pointer, offset: AddrReg, *, dist: LoadDist) -> None:
    """Load two registers from `src` plus an address register."""
@overload
def LoadAlign(dst: MaskReg, src: Pointer, *, dist: MaskDist = ...) -> None:
    """Load a mask from 32 bytes; from 16 with each bit twice (US); or from every second bit of 64 (DS)."""
@overload
def LoadAlign(dst: MaskReg, src: Pointer, offset: int, *, postMode: PostLiteral = ..., dist: MaskDist = ...) -> Pointer:
    """Load a mask from `src`, and return it advanced by `offset` bytes."""
@overload
def LoadAlign(dst: MaskReg, src: Pointer, offset: AddrReg, *, dist: MaskDist = ...) -> None:
    """Load a mask from `src` plus an address register."""
@overload
def LoadUnAlign(dst: RegTensor, ureg: UnalignReg, src: Pointer) -> None:
    """Load 256 bytes from any element. The bytes up to the next block come from `ureg`, stale or not."""
@overload
def LoadUnAlign(dst: RegTensor, ureg: UnalignReg, src: Pointer, stride: int, *, postMode: PostLiteral = ...) -> Pointer:
    """The same, returning `src` advanced by `stride` elements. A RegTraitNumTwo pair takes two loads."""
@overload
def LoadUnAlign(dst: RegTensor, ureg: UnalignReg, src: Pointer, areg: AddrReg, inc: int) -> Pointer:
    """Load from `src` plus an address register, and return `src`. `inc` is not used."""
@overload
def LoadUnAlignPre(ureg: UnalignReg, src: Pointer) -> None:
    """Start a stream of loads: copy the block that holds `src` into `ureg`."""
@overload
def LoadUnAlignPre(ureg: UnalignReg, src: Pointer, areg: AddrReg) -> None:
    """The same, at `src` plus an address register."""
def LocalMemBar(src: MemType, dst: MemType) -> None:
    """Order this function's earlier accesses of the kind `src` before its later ones of the kind `dst`."""
def Log(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | LogSpecificMode | LnSpecificMode = ...) -> None:
    """The natural logarithm, as Ln."""
def Log10(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | Log10SpecificMode = ...) -> None:
    """The logarithm to base 10."""
def Log2(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | Log2SpecificMode = ...) -> None:
    """The logarithm to base 2."""
def MaskAnd(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None: ...
def MaskDeInterleave(dtype: DTypeLike, dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg) -> None: ...
def MaskGenWithRegTensor(dst: MaskReg, src: RegTensor, *, offset: int) -> None:
    """A mask from piece `offset` of src, which has a bit for each lane: 16 bytes for b16, and 8 for b32."""
def MaskInterleave(dtype: DTypeLike, dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg) -> None: ...
@overload
def MaskMov(dst: MaskReg, src: MaskReg) -> None: ...
@overload
def MaskMov(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None: ...
def MaskNot(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None: ...
def MaskOr(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None: ...
def MaskPack(dst: MaskReg, src: MaskReg, *, part: HighLowPart = ...) -> None: ...
def MaskSel(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None: ...
def MaskUnPack(dst: MaskReg, src: MaskReg, *, part: HighLowPart = ...) -> None: ...
def MaskXor(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None: ...
def Max(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """The larger of src0 and src1. NaN wins, and +0 is above -0."""
def Maxs(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """The larger of src and the scalar. NaN wins."""
def Min(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """The smaller of src0 and src1. NaN wins, and -0 is below +0."""
def Mins(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """The smaller of src and the scalar. NaN wins."""
@overload
def Move(dst: RegTensor, src: RegTensor) -> None:
    """dst = src."""
@overload
def Move(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """Copy the active lanes. The others keep their values."""
@overload
def Move(dst: MaskReg, src: MaskReg) -> None:
    """Copy a mask."""
@overload
def Move(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None:
    """dst = src & mask, bit by bit."""
def MoveMask(dtype: DTypeLike) -> MaskReg:
    """A mask of the lanes that vreg.SetVectorMask enabled, with every bit of each lane set."""
def Mul(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src0 * src1."""
def MulAddDst(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src0 * src1 + dst, rounded once."""
def MulDstAdd(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = dst * src0 + src1, rounded once."""
def Mula(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def Mull(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """The 64-bit product: its low half in dst0 and its high half in dst1."""
def Muls(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src * scalar."""
def MulsCast(dst: RegTensor, src: RegTensor, scalar: Any, mask: MaskReg, *, layout: RegLayout = ...) -> None:
    """The float src * scalar as a half, ties away from zero, in the even (ZERO) or odd (ONE) lanes."""
def Neg(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = -src. The most negative integer maps to itself."""
@overload
def Not(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """Every bit of src inverted, a float's too."""
@overload
def Not(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None:
    """dst = ~src & mask, bit by bit."""
@overload
def Or(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src0 | src1."""
@overload
def Or(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """dst = (src0 | src1) & mask, bit by bit."""
@overload
def Pack(dst: RegTensor, src: RegTensor, *, part: HighLowPart = ...) -> None:
    """The low half of each lane of src, in one half of dst, and zeros in the other. A pair fills dst."""
@overload
def Pack(dst: MaskReg, src: MaskReg, *, part: HighLowPart = ...) -> None:
    """The even bits of src in one half of dst, and zeros in the other: a b32 mask becomes a b16 mask."""
def PairReduceElem(dst: RegTensor, src: RegTensor, mask: MaskReg, *, type: PairReduce = ..., mode: MaskMergeMode = ...) -> None:
    """dst[i] = src[2i] + src[2i + 1], with inactive lanes as 0. The upper half of dst is zeroed."""
def PairReduceSum(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def PrefixSum(dst: RegTensor, mask: MaskReg) -> None: ...
def Prelu(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """src0 where it is positive or +0, and src0 * src1 elsewhere."""
def Reduce(dst: RegTensor, src: RegTensor, mask: MaskReg, *, type: ReduceType = ..., mode: MaskMergeMode = ...) -> None:
    """The sum, maximum or minimum of the active lanes in lane 0, and zeros after the result. SUM adds adjacent pairs level by level, with inactive lanes as 0; 16-bit integers sum into 32 bits. MAX and MIN put the first matching index in lane 1 as raw bits, and NaN wins."""
def ReduceDataBlock(dst: RegTensor, src: RegTensor, mask: MaskReg, *, type: ReduceType = ..., mode: MaskMergeMode = ...) -> None:
    """Reduce each 32-byte block as Reduce does. The eight results are in lanes 0 to 7, with no index."""
def ReduceMax(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def ReduceMaxWithDataBlock(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def ReduceMin(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def ReduceMinWithDataBlock(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def ReduceSum(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def ReduceSumWithDataBlock(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None: ...
def Relu(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """The larger of src and +0. NaN stays NaN."""
def Scatter(baseAddr: Pointer, src: RegTensor, index: RegTensor, mask: MaskReg) -> None:
    """baseAddr[index[i]] = src[i] in the active lanes. Of equal indices one value survives: here, the last. Indices and the base are as for Gather. 8-bit data comes from the even lanes."""
@overload
def Select(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 where the mask is set, and src1 elsewhere."""
@overload
def Select(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """Each bit of src0 where the mask's is set, and of src1 elsewhere."""
def ShiftLeft(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src0 << src1. Bits move through the sign, and a count of the width or more gives 0."""
def ShiftLefts(dst: RegTensor, src: RegTensor, count: int, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """ShiftLeft with one count for all lanes."""
def ShiftRight(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src0 >> src1. A count of the width or more gives 0, or -1 for a negative value."""
def ShiftRights(dst: RegTensor, src: RegTensor, count: int, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """ShiftRight with one count for all lanes."""
def Sqrt(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | SqrtSpecificMode = ...) -> None:
    """The square root. A negative number gives NaN, and -0 gives -0."""
def Squeeze(dst: RegTensor, src: RegTensor, mask: MaskReg, *, store: GatherMaskMode = ...) -> None:
    """The active lanes of src packed at the start of dst, then zeros. With STORE_REG their size in bytes is added to AR, and a StoreUnAlign without a count must follow."""
@overload
def Store(dst: Pointer, src: RegTensor) -> None:
    """Store 256 bytes at any element, with no stream to keep."""
@overload
def Store(dst: Pointer, src: RegTensor, count: int) -> None:
    """Store the first `count` lanes at any element."""
@overload
def StoreAlign(dst: Pointer, src: RegTensor, mask: MaskReg, *, dist: StoreDist = ...) -> None:
    """Store the active lanes, or their low parts packed together. FIRST_ELEMENT ignores the mask. The mask is read at the width in the name of `dist`. A RegTraitNumTwo pair stores up to 512 bytes."""
@overload
def StoreAlign(dst: Pointer, src: RegTensor, stride: int, mask: MaskReg, *, postMode: PostLiteral = ..., dist: StoreDist = ...) -> Pointer:
    """Store to `dst`, and return it advanced by `stride` elements."""
@overload
def StoreAlign(dst: Pointer, src: RegTensor, offset: AddrReg, mask: MaskReg, *, dist: StoreDist = ...) -> None:
    """Store to `dst` plus an address register."""
@overload
def StoreAlign(dst: Pointer, src: RegTensor, dataBlockStride: int, mask: MaskReg, *, dataMode: DataCopyMode) -> None:
    """Store the active lanes of eight blocks, `dataBlockStride` blocks apart."""
@overload
def StoreAlign(dst: Pointer, src: RegTensor, dataBlockStride: int, repeatStride: int, mask: MaskReg, *, dataMode: DataCopyMode, postMode: PostLiteral = ...) -> Pointer:
    """The same, returning `dst` plus `repeatStride` blocks. POST_MODE_NORMAL stores there instead."""
@overload
def StoreAlign(dst: Pointer, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, dist: StoreDist) -> None:
    """Store two registers interleaved. It always writes 512 bytes: the mask is ignored."""
@overload
def StoreAlign(dst: Pointer, src0: RegTensor, src1: RegTensor, offset: AddrReg, mask: MaskReg, *, dist: StoreDist) -> None:
    """Store two registers to `dst` plus an address register."""
@overload
def StoreAlign(dst: Pointer, src: MaskReg, *, dist: MaskDist = ...) -> None:
    """Store a mask as 32 bytes, or its even bits as 16 (PACK)."""
@overload
def StoreAlign(dst: Pointer, src: MaskReg, offset: int, *, postMode: PostLiteral = ..., dist: MaskDist = ...) -> Pointer:
    """Store a mask to `dst`, and return it advanced by `offset` bytes."""
@overload
def StoreAlign(dst: Pointer, src: MaskReg, offset: AddrReg, *, dist: MaskDist = ...) -> None:
    """Store a mask to `dst` plus an address register."""
@overload
def StoreUnAlign(dst: Pointer, src: RegTensor, ureg: UnalignReg, count: int, *, postMode: PostLiteral = ...) -> Pointer:
    """Store the first `count` lanes at any element, and return `dst + count`. Only whole blocks are written. The rest waits in `ureg` for the next store, or for StoreUnAlignPost."""
@overload
def StoreUnAlign(dst: Pointer, src: RegTensor, ureg: UnalignReg, *, postMode: PostLiteral = ...) -> None:
    """Store the lanes that the last Squeeze kept, so that they end AR bytes after `dst`. POST_MODE_NORMAL then takes their size out of AR again."""
@overload
def StoreUnAlign(dst: Pointer, src: RegTensor, ureg: UnalignReg, areg: AddrReg, *, postMode: PostLiteral = ...) -> Pointer:
    """Store at `dst` plus an address register as many lanes as its innermost stride, at most all. The register moves to their end, and `dst` is returned."""
@overload
def StoreUnAlign(dst: Pointer, src: MaskReg, ureg: UnalignReg) -> Pointer:
    """Store one bit for each lane, 16 bytes for b16 and 8 for b32, and return `dst` moved past them."""
@overload
def StoreUnAlignPost(dst: Pointer, ureg: UnalignReg, stride: int, *, postMode: PostLiteral = ...) -> Pointer:
    """Write the tail that `ureg` holds, and return `dst + stride`. The stream ends at `dst`; with POST_MODE_NORMAL it ends at `dst + stride`, and `dst` is returned."""
@overload
def StoreUnAlignPost(dst: Pointer, ureg: UnalignReg) -> None:
    """Write the tail of a stream that ends AR bytes after `dst`."""
@overload
def StoreUnAlignPost(dst: Pointer, ureg: UnalignReg, areg: AddrReg) -> Pointer:
    """Write the tail of a stream that ends at `dst` plus an address register, and return `dst`."""
@overload
def Sub(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src0 - src1."""
@overload
def Sub(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 - src1, and carry is set where there is no borrow."""
def SubC(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carrySrc: MaskReg, mask: MaskReg) -> None:
    """dst = src0 + ~src1 + carrySrc. A set carry, in or out, means no borrow."""
def SubCarryOut(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None: ...
def SubCarryOuts(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carrySrc: MaskReg, mask: MaskReg) -> None: ...
def Truncate(dst: RegTensor, src: RegTensor, mask: MaskReg, *, roundMode: RoundMode = ..., mode: MaskMergeMode = ...) -> None:
    """Round to a whole number of the same type. The default mode is to nearest even, not toward zero."""
@overload
def UnPack(dst: RegTensor, src: RegTensor, *, part: HighLowPart = ...) -> None:
    """One half of src at twice the width, sign-extended if it is signed. A pair takes all of src."""
@overload
def UnPack(dst: MaskReg, src: MaskReg, *, part: HighLowPart = ...) -> None:
    """One half of src in the even bits of dst, and zeros in the odd: a b16 mask becomes a b32 mask."""
def Unsqueeze(dst: RegTensor, mask: MaskReg) -> None:
    """dst[i] = the number of active lanes before lane i."""
def UpdateMask(dtype: DTypeLike, count: int, regTrait: RegTrait = ...) -> tuple[MaskReg, int]:
    """A mask of the first `count` lanes, or of all; and `count` less the lane count, stopping at 0."""
@overload
def Xor(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ...) -> None:
    """dst = src0 ^ src1."""
@overload
def Xor(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """dst = (src0 ^ src1) & mask, bit by bit."""
