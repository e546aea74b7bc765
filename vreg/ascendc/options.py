"""The enumerations and structs of `vreg.enums` that are names under `vreg`, rather than under `Reg` alone."""

from vreg import enums
from vreg.ascendc.table import option

_kind: type
for _kind in (
    *(enums.CMPMODE, enums.RoundMode, enums.ReduceType, enums.SpecialPurposeReg),
    *(enums.DivAlgo, enums.ExpAlgo, enums.LnAlgo, enums.Log2Algo, enums.Log10Algo, enums.LogAlgo),
    *(enums.ReciprocalAlgo, enums.RsqrtAlgo, enums.SqrtAlgo),
):
    option(is_also_in_reg=True)(_kind)

for _kind in (
    *(enums.SELMODE, enums.CacheLine, enums.DataCopyMVType, enums.DcciDst, enums.HardEvent),
    *(enums.MaskMode, enums.MemDsbT, enums.PaddingMode),
    *(enums.CacheMode, enums.CacheRwMode, enums.DataFormat, enums.Hardware),
    *(enums.OverrideStrategy, enums.SaturationMode),
    *(enums.DivConfig, enums.ExpConfig, enums.LnConfig),
    *(enums.ReciprocalConfig, enums.RsqrtConfig, enums.SqrtConfig),
):
    option()(_kind)

option(aliases=("QuePosition",))(enums.TPosition)
option(cpp_name="pipe_t", is_scoped=False, namespace="")(enums.Pipe)
