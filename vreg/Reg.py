"""`AscendC::Reg`: registers, their instructions, and the instructions' options."""

import importlib
import pkgutil

from vreg import isa
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.table import TABLE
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
from vreg.isa.memory.addressing import AddrReg
from vreg.isa.memory.unaligned import UnalignReg

RegTraitNumOne, RegTraitNumTwo = RegTrait
UnalignRegForLoad = UnalignRegForStore = UnalignReg

# Each module of `vreg.isa` enters its own instructions.
for _module in pkgutil.walk_packages(isa.__path__, f"{isa.__name__}."):
    importlib.import_module(_module.name)

globals().update(TABLE)
