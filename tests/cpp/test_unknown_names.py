"""A name that the vendor has and vreg lacks is `NotModelled`. A misspelt one fails."""

import numpy as np
import pytest

import vreg
from vreg import Reg
from vreg.sweep.trial import Trial

SOURCE = """#include "kernel_operator.h"
using namespace AscendC;
__global__ void k(__gm__ int* y, bool runs)
{
    TPipe pipe; TQue<TPosition::VECIN, 1> queue; LocalTensor<float> x;
    if (runs) { %s }
}
"""


def load(folder, statement):
    (folder / "k.cpp").write_text(SOURCE % statement)
    return vreg.load_cpp(folder / "k.cpp", "k")


@pytest.mark.parametrize(
    ("statement", "meant"),
    [
        ("AscendC::Addd(x, x, x, 8);", "Add"),
        ("Reg::LoadAlgin(x, x);", "LoadAlign"),
        ("queue.AllocTensr<float>();", "AllocTensor"),
        ("DataCopypad(x, x, 8);", "DataCopyPad"),
        ("SetFlag<HardEvent::MTE2_VV>(0);", "MTE2_V"),
        ("LoadDatta(x, x);", "LoadData"),
    ],
)
def test_a_misspelling_fails_even_if_it_never_runs(tmp_path, statement, meant):
    with pytest.raises(vreg.KernelError, match=f"(?i)did you mean '?(\\w+::)*{meant}") as caught:
        load(tmp_path, statement)
    assert caught.value.lineno == 6 and Trial.stopped_by(caught.value).verdict.failed


@pytest.mark.parametrize(
    "statement",
    [
        "AscendC::LoadData(x, x);",
        "Mmad(x, x, x);",
        "pipe.InitSpmBuffer(32);",
        "asc_copy_l12l0a_sync(x, x);",
        "AscendC::Frobnicate(x);",
    ],
)
def test_other_names_matter_only_when_they_run(tmp_path, statement):
    kernel, y = load(tmp_path, statement), np.zeros(8, np.int32)
    kernel[1](y, False)
    with pytest.raises(vreg.NotModelled, match=r"k\.cpp:6"):
        kernel[1](y, True)


@pytest.mark.parametrize(
    ("kernel", "error"),
    [
        (lambda x: vreg.Addd(x), vreg.KernelError),
        (lambda x: vreg.Frobnicate(x), vreg.NotModelled),
        (lambda x: Reg.LoadAlgin(x), vreg.KernelError),
        (lambda x: vreg.TQue(vreg.TPosition.VECIN, 1).AllocTensr(x), vreg.KernelError),
        (lambda x: vreg.Mmad(x), vreg.NotModelled),
        (lambda x: vreg.TPipe().InitSpmBuffer(32), vreg.NotModelled),
    ],
)
def test_python_kernels_get_the_same_verdicts(kernel, error):
    with pytest.raises(error, match="has no `"):
        vreg.kernel(kernel)[1](np.zeros(8, np.float32))
