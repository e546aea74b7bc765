#include "kernel_operator.h"
#include "row_norm.h"

#define KEY_WHOLE_ROWS 1
#define KEY_SPLIT_ROWS 2

extern "C" __global__ __aicore__ void row_norm(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GET_TILING_DATA(tilingData, tiling);
    AscendC::TPipe pipe;
    RowNorm::Kernel<DTYPE_X> kernel;
    kernel.Init(x, y, &tilingData, &pipe);
    if (TILING_KEY_IS(KEY_WHOLE_ROWS)) {
        kernel.ProcessWholeRows();
    } else if (TILING_KEY_IS(KEY_SPLIT_ROWS)) {
        kernel.ProcessSplitRows();
    }
}
