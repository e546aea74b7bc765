"""Small folders, from the command line to the verdict."""

import json
import shlex

import numpy as np
import pytest
from click.testing import CliRunner
from operator_folders import EXAMPLE, X_TO_Y, probe, write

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


ONE_OUTPUT = """extern "C" __global__ __aicore__
    void probe(GM_ADDR x, %s __gm__ float* y, GM_ADDR workspace, GM_ADDR tiling) { %s }"""
SAME_SHAPE = INFER.replace("i < 2", "i < 1")


@pytest.mark.parametrize(("listed", "absent"), [(None, 2), ({"dtype": "float32"}, 1)])
def test_an_absent_input_has_no_macros_if_a_binary_is_built_without_it(tmp_path, listed, absent):
    definition = X_TO_Y + 'Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT, ge::DT_FLOAT16});'
    body = "\n#ifdef ORIG_DTYPE_BIAS\n y[0] = 1;\n#else\n y[0] = 2;\n#endif\n"
    folder = probe(
        tmp_path, definition, "context->SetBlockDim(1);", kernel=ONE_OUTPUT % ("GM_ADDR bias,", body)
    )
    binaries = json.dumps({"op_list": [{"inputs": [{}, listed], "outputs": [{}]}]})
    files = {
        "op_host/probe_infershape.cpp": SAME_SHAPE,
        "op_host/config/ascend950/probe_binary.json": binaries,
    }
    operator, x = vreg.load_operator(write(folder, files)), np.zeros(1, np.float32)
    assert (operator(x, x).item(), operator(x).item()) == (1, absent)


@pytest.mark.parametrize("has_threads", [True, False])
def test_the_declared_ub_holds_unless_it_is_for_the_simt_of_other_variants(tmp_path, has_threads):
    threads = "__simt_vf__ void Fill(__gm__ float* y) { y[0] = 1; }\n" * has_threads
    body = """PRELOAD(2); AscendC::TPipe pipe; AscendC::TBuf<> buffer; pipe.InitBuffer(buffer, 8192);
        if (TILING_KEY_LIST(1, 3)) y[0] = 3;"""
    body += "if (TILING_KEY_IS(2)) AscendC::Simt::VF_CALL<Fill>(AscendC::Simt::Dim3(1), y);" * has_threads
    tiling = """context->SetBlockDim(1); context->SetLocalMemorySize(4096);
        context->SetTilingKey(context->GetInputShape(0)->GetStorageShape().GetDimNum());"""
    folder = probe(tmp_path, tiling=tiling, kernel=threads + ONE_OUTPUT % ("", body))
    operator = vreg.load_operator(write(folder, {"op_host/probe_infershape.cpp": SAME_SHAPE}))
    if has_threads:
        assert operator(np.zeros(1, np.float32)).item() == 3
    with pytest.raises(vreg.OutOfBounds, match="the kernel has 4096"):
        operator(np.zeros((1,) * (1 + has_threads), np.float32))


@pytest.mark.parametrize(("call", "verdict"), [("AscendC::Mmad(c, a, b, p);", "unsupported"), ("", "fault")])
def test_an_operator_for_the_cube_that_does_not_build_is_unsupported(tmp_path, call, verdict):
    folder = probe(tmp_path, tiling="TCubeTiling cube;", kernel=ONE_OUTPUT % ("", call))
    sheet = 'op_name,input_shapes,input_dtypes,output_shapes\nprobe,"((1,),)",float32,"((1,),)"\n'
    (row,) = json.loads(cli("test", write(folder, {"tests/st/rows.csv": sheet}), "-j1", "--json").stdout)
    assert row["verdict"] == verdict and ("uses the cube unit" in row["reason"]) == bool(call)
    assert "TCubeTiling" in row["reason"]


def test_the_workspace_is_found_from_a_null_pointer_and_a_division_by_zero_at_its_line(tmp_path):
    body = """auto work = (__gm__ int*)AscendC::GetUserWorkspace(nullptr);
        if (!work) return;
        work[0] = 6;
        y[0] = work[0] / int(*(__gm__ float*)x);"""
    tiling = "context->SetBlockDim(1); context->GetWorkspaceSizes(1)[0] = (16 << 20) + 64;"
    folder = probe(tmp_path, tiling=tiling, kernel=ONE_OUTPUT % ("", body))
    write(folder, {"op_host/probe_infershape.cpp": SAME_SHAPE})
    assert vreg.load_operator(folder)(np.float32([2])).item() == 3
    np.save(tmp_path / "x.npy", np.float32([0]))
    result = cli("run", folder, "--input", f"x={tmp_path / 'x.npy'}")
    assert result.exit_code == 1 and "ZeroDivisionError" in result.stdout and "probe.cpp:5" in result.stdout


@pytest.mark.parametrize("command", ["test", "run", "sweep"])
def test_a_cache_folder_that_cannot_be_made_is_named_and_is_no_fault(tmp_path, monkeypatch, command):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VREG_CACHE_DIR", str(tmp_path / "file/cache"))
    result = cli(command, EXAMPLE)
    assert result.exit_code == 2 and "Set VREG_CACHE_DIR" in result.output
