"""Small folders, from the command line to the verdict."""

import json
import shlex

import numpy as np
import pytest
from click.testing import CliRunner
from operator_folders import X_TO_Y, probe, write

import vreg
from vreg.cli import main

INFER = """#include "register/op_impl_registry.h"
    static ge::graphStatus Infer(gert::InferShapeContext* context) {
        if (context->GetInputShape(0)->GetDim(0) > 4) return ge::GRAPH_FAILED;
        for (int i = 0; i < 2; ++i) *context->GetOutputShape(i) = *context->GetInputShape(0);
        return ge::GRAPH_SUCCESS;
    }
    IMPL_OP_INFERSHAPE(Probe).InferShape(Infer);"""
KERNEL = """extern "C" __global__ __aicore__
    void probe(GM_ADDR x, __gm__ float* y, __gm__ float* z, GM_ADDR workspace, GM_ADDR tiling) {
        auto counts = (__gm__ int*)tiling;
        for (int i = 0; i < counts[0]; ++i) y[i] = 5;
        for (int i = 0; i < counts[1]; ++i) z[i] = 5;
    }"""


def cli(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """It writes as many elements of its two outputs as its attributes say, or one less if deterministic."""
    definition = (
        X_TO_Y + 'Output("z").DataType({ge::DT_FLOAT, ge::DT_FLOAT16}); Attr("a").Int(); Attr("b").Int();'
    )
    tiling = """auto& counts = *context->GetTilingData<std::array<int, 2>>();
        for (int i = 0; i < 2; ++i) counts[i] = *context->GetAttrs()->GetAttrPointer<int64_t>(i);
        counts[0] -= context->GetDeterministic();
        context->SetBlockDim(1);"""
    folder = probe(tmp_path_factory.mktemp("counted"), definition, tiling, kernel=KERNEL)
    return write(folder, {"op_host/probe_infershape.cpp": INFER})


@pytest.mark.parametrize(("a", "b", "missing"), [(2, 0, None), (2, 1, "z"), (1, 0, "y"), (0, 0, "y")])
def test_with_no_golden_an_output_may_be_left_alone_beside_a_written_one(counted, a, b, missing):
    result = cli("run", counted, "--shape", 2, "--attr", f"a={a}", "--attr", f"b={b}", "--json")
    words = f"`{missing}` is not wholly written" if missing else "the kernel does not write z"
    assert result.exit_code == bool(missing) and words in json.loads(result.stdout)["reason"]


def test_the_deterministic_switch_reaches_tiling_and_the_repeating_command(counted, tmp_path):
    write(tmp_path, {"s.csv": "op_name,input_shapes,input_dtypes,attributes\n"
        + "probe,\"((2,),)\",\"('float32',)\",\"{'a': 2, 'b': 2}\""})  # fmt: skip
    test = "test", counted, "--sheet", tmp_path / "s.csv", "-j1", "--deterministic"
    command = shlex.split(cli(*test).stdout.split("like it: ")[1].splitlines()[0])[1:]
    assert command[-1] == "--deterministic"
    assert (cli(*command).exit_code, cli(*command[:-1]).exit_code) == (1, 0)
    with pytest.raises(vreg.UnwrittenOutput):
        vreg.load_operator(counted, deterministic=True)(np.float32([0, 0]), a=2, b=2)


@pytest.mark.parametrize(("length", "status"), [(2, 2), (5, 0)])
def test_inference_may_refuse_a_case_only_if_it_takes_the_row(counted, tmp_path, length, status):
    header = "op_name,input_shapes,input_dtypes,output_shapes,output_dtypes"
    row = f"""probe,"(({length},),)","('float32',)","(({length},),({length},))","('float32',)" """.strip()
    write(tmp_path, {"s.csv": f"{header}\n{row}"})
    result = cli("run", counted, "--row", f"{tmp_path}/s.csv:2", "--shape", 6, "--attr=a=6", "--attr=b=6")
    assert result.exit_code == status and ("refused the case" in result.output) == bool(status)
