"""`AscendC::Reg`: registers, their instructions, and the instructions' options."""

from vreg.enums import (
    CastTrait,
    DataCopyMode,
    DivSpecificMode,
    ExpSpecificMode,
    GatherMaskMode,
    HighLowPart,
    HistogramsBinType,
    HistogramsType,
    IndexOrder,
    LnSpecificMode,
    LoadDist,
    Log2SpecificMode,
    Log10SpecificMode,
    LogSpecificMode,
    MaskDist,
    MaskMergeMode,
    MaskPattern,
    MemType,
    PairReduce,
    PostLiteral,
    ReduceType,
    RegLayout,
    RegTrait,
    SatMode,
    SqrtSpecificMode,
    StoreDist,
)
from vreg.isa import (
    addressing,
    aligned,
    arithmetic,
    carries,
    cast,
    counting,
    fused,
    indexed,
    logic,
    mask_access,
    mask_logic,
    mask_making,
    precision,
    rearranging,
    reductions,
    selection,
    unaligned,
)
from vreg.isa.addressing import AddrReg
from vreg.isa.registers import MaskReg, RegTensor
from vreg.isa.table import TABLE
from vreg.isa.unaligned import UnalignReg

RegTraitNumOne, RegTraitNumTwo = RegTrait
UnalignRegForLoad = UnalignRegForStore = UnalignReg

globals().update(TABLE)
