"""The configurations of the elementwise high-level calls."""

from enum import Enum
from typing import Annotated, NamedTuple

from vreg.ascendc.table import option
from vreg.dtypes import I8, U32

_SIMPLE = "Fma IsInf IsNan Rint SinCos BitwiseAnd BitwiseNot BitwiseOr BitwiseXor"
_SIMPLE += " LogicalAnd LogicalNot LogicalOr LogicalXor"


@option(aliases=tuple(f"{name}Config" for name in _SIMPLE.split()))
class ClampConfig(NamedTuple):
    """It has no effect."""

    isReuseSource: bool = False


@option(aliases=("LogicalOrsConfig",))
class LogicalAndsConfig(NamedTuple):
    """Of two tensors, the one at `scalarTensorIndex` gives only its first element."""

    isReuseSource: bool = False
    scalarTensorIndex: Annotated[int, I8] = 1


@option()
class AtanAlgo(Enum):
    """vreg gives the same result for each."""

    TAYLOR_EXPANSION = 0
    POLYNOMIAL_APPROXIMATION = 1


@option()
class AtanConfig(NamedTuple):
    """For Atan."""

    algo: AtanAlgo = AtanAlgo.TAYLOR_EXPANSION


@option()
class SinAlgo(Enum):
    """vreg gives the same result for each."""

    POLYNOMIAL_APPROXIMATION = 0
    RADIAN_REDUCTION = 1


@option()
class SinConfig(NamedTuple):
    """For Sin."""

    algo: SinAlgo = SinAlgo.POLYNOMIAL_APPROXIMATION


@option()
class CosAlgo(Enum):
    """vreg gives the same result for each."""

    POLYNOMIAL_APPROXIMATION = 0
    RADIAN_REDUCTION = 1


@option()
class CosConfig(NamedTuple):
    """For Cos."""

    algo: CosAlgo = CosAlgo.POLYNOMIAL_APPROXIMATION


@option()
class ErfAlgo(Enum):
    """vreg gives the same result for each."""

    PADE_APPROXIMATION = 0
    SUBSECTION_POLYNOMIAL_APPROXIMATION = 1


@option()
class ErfConfig(NamedTuple):
    """For Erf."""

    algo: ErfAlgo = ErfAlgo.PADE_APPROXIMATION


@option()
class TanhAlgo(Enum):
    """vreg gives the same result for each."""

    INTRINSIC = 0
    SUBSECTION_COMPENSATION = 1


@option()
class TanhConfig(NamedTuple):
    """For Tanh."""

    algo: TanhAlgo = TanhAlgo.INTRINSIC


@option()
class PowerAlgo(Enum):
    """vreg gives the same result for each."""

    INTRINSIC = 0
    DOUBLE_FLOAT_TECH = 1


@option()
class PowerConfig(NamedTuple):
    """For Power."""

    algo: PowerAlgo = PowerAlgo.INTRINSIC


@option()
class FmodAlgo(Enum):
    """vreg gives the same result for each."""

    NORMAL = 0
    ITERATION_COMPENSATION = 1


@option()
class FmodConfig(NamedTuple):
    """For Fmod."""

    algo: FmodAlgo = FmodAlgo.NORMAL
    iterationNum: Annotated[int, U32] = 11
