// Scalar code with a fault in each case. With `bug` off, the case leaves 7 in y[0].
#include "kernel_operator.h"
using namespace AscendC;

struct Shape2 {
    int32_t sizes[2];
    int32_t after;
};
int32_t launches;

extern "C" __global__ __aicore__ void scalar(__gm__ int32_t* y, int which, int bug)
{
    int32_t result = 7, unset;
    if (!bug) unset = 7;
    Shape2 shape{{7, 7}, 7};
    int32_t grid[2][2] = {{7, 7}, {7, 7}};
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 64);
    GlobalTensor<int32_t> gm;
    gm.SetGlobalBuffer(y);
    switch (which) {
    case 0: result = shape.sizes[1 + bug]; break;  // OutOfBounds
    case 1: result = grid[0][1 + bug]; break;  // OutOfBounds
    case 2: result = (&shape.after)[bug]; break;  // OutOfBounds
    case 3: y[8 * bug] = 7; break;  // OutOfBounds
    case 4: result = (INT32_MAX + bug) & 7; break;  // Overflow
    case 5: result = 7 + (1u << (31 + bug) & 1); break;  // Overflow
    case 6: result = 7 + (INT32_MIN + 1 - bug) / -1 * 0; break;  // Overflow
    case 7: if (unset > 7) y[1] = 0; break;  // UninitializedRead
    case 8: result = grid[0][unset & 1]; break;  // UninitializedRead
    case 9: y[0] = unset; break;  // UninitializedRead
    case 10: Duplicate(buffer.Get<int32_t>(), 1, unset); break;  // UninitializedRead
    case 11: result = 7 / (1 - bug); break;  // ZeroDivisionError
    case 12: assert(!bug); break;  // AssertionError
    case 13: {
        Duplicate(buffer.Get<int32_t>(), 7, 8);
        PipeBarrier<PIPE_ALL>();
        int64_t blocks = 1 + 65536ll * bug;
        DataCopy(gm, buffer.Get<int32_t>(), DataCopyParams(1, blocks, 0, 0));  // Overflow
        return;
    }
    case 14: if (bug) { LoadData(buffer.Get<half>(), LoadData2DParams{}); } break;  // NotModelled
    case 15: {
        Shape2 half, copy;
        half.after = 7;
        copy = half;
        y[0] = bug ? copy.sizes[0] : copy.after;  // UninitializedRead
        break;
    }
    case 16: result += launches++ / !bug;  // ZeroDivisionError
    }
    y[0] = result;
}
