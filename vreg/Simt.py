"""`AscendC::Simt`, and C's names for the same calls, such as `asc_syncthreads` and `expf`."""

from typing import TYPE_CHECKING, Any

from vreg.ascendc.table import CALLS
from vreg.simt import atomics, maths, threads  # noqa: F401 (they fill the table)
from vreg.simt.function import VF_CALL, Dim3  # noqa: F401
from vreg.simt.table import C_NAMES, SIMT

threadIdx, blockDim, blockIdx, gridDim = map(threads.Axes, range(4))
globals().update({name: entry for (space, name), entry in CALLS.items() if space in (SIMT, C_NAMES)})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
