"""What tiling code is given, and what becomes of all that it can do."""

import struct

import numpy as np
import pytest
from operator_folders import probe

from vreg.host import BadCase, Case, Crashed, HostOperator, Missing, NoVariant, Tensor

DEFINITION = """
    Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT, ge::DT_BF16});
    Input("xs").ParamType(DYNAMIC).DataType({ge::DT_INT8, ge::DT_INT8});
    Input("axis").ValueDepend(OPTIONAL).DataTypeList({ge::DT_INT32, ge::DT_INT64});
    Output("xs").ParamType(DYNAMIC).Follow("xs");
    Output("found").OutputShapeDependOnCompute().DataType({ge::DT_INT32, ge::DT_INT32}).InitValue(7);
    Attr("mode").AttrType(REQUIRED).String();
    Attr("pads").AttrType(OPTIONAL).ListInt({4, 5});
    OpAICoreConfig config;
    config.Input("xs").DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
    AICore().AddConfig("ascend950", config);
"""
BEFORE = """
    BEGIN_TILING_DATA_DEF(Inner) TILING_DATA_FIELD_DEF(uint8_t, a); END_TILING_DATA_DEF;
    BEGIN_TILING_DATA_DEF(Outer)
        TILING_DATA_FIELD_DEF(uint8_t, b);
        TILING_DATA_FIELD_DEF_ARR(int16_t, 2, c);
        TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
        TILING_DATA_FIELD_DEF(float, d);
    END_TILING_DATA_DEF;
    REGISTER_TILING_DATA_CLASS(Probe, Inner)
    REGISTER_TILING_DATA_CLASS(Probe_3, Outer)
    struct Plain { int32_t set, unset, zero; };
"""
TILING = """
    static int64_t calls = 0;
    const std::string mode = context->GetAttrs()->GetStr(0);
    auto* raw = context->GetRawTilingData();
    auto put = [&](int64_t number) { raw->Append(number); };
    volatile int zero = 0;
    if (mode == "echo") {
        put(++calls);
        put(context->GetOptionalInputShape(0) != nullptr);
        put(context->GetInputShape(0)->GetStorageShape().GetDim(0));
        put(context->GetDynamicInputShape(1, 1)->GetStorageShape().GetDim(0));
        put(context->GetRequiredInputTensor(2)->GetData<int32_t>()[0]);
        put(context->GetAttrs()->GetListInt(1)->GetData()[1]);
        put(platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv());
    }
    if (mode == "nested") {
        Outer outer;
        int16_t c[] = {2, 3};
        Inner alias = outer.inner;  // a copy writes to the same data
        outer.set_b(1), outer.set_c(c), alias.set_a(4), outer.set_d(5);
        outer.SaveToBuffer(raw->GetData(), raw->GetCapacity());
        raw->SetDataSize(outer.GetDataSize());
        context->SetTilingKey(3);
        context->SetNeedAtomic(true);
        context->SetLocalMemorySize(1024);
        context->GetWorkspaceSizes(1)[0] = (16 << 20) + 96;
    }
    if (mode == "sizes") {
        uint32_t most, least;
        AscendC::GetSortMaxMinTmpSize(ge::Shape({33}), ge::DT_FLOAT, ge::DT_INT32, false, {}, most, least);
        put(most);
        AscendC::GetReduceSumMaxMinTmpSize(
            ge::Shape({3, 128}), ge::DT_FLOAT, AscendC::ReducePattern::AR, true, false, most, least);
        put(most);
    }
    if (mode == "partly") { auto* data = context->GetTilingData<Plain>(); data->set = 9, data->zero = 0; }
    if (mode == "copied") { Plain* data = new Plain; data->set = 9, data->zero = 0; raw->Append(*data); }
    if (mode == "unbuilt") context->SetTilingKey(4);
    if (mode == "divide") { puts("dividing"); put(7 / zero); }
    if (mode == "null") put(context->GetInputShape(9)->GetStorageShape().GetDim(0));
    if (mode == "throw") throw std::runtime_error("no such axis");
    if (mode == "exit") exit(0);
    if (mode == "hang") while (!zero) {}
"""
KERNEL = "__global__ void probe() { if (TILING_KEY_IS(0)) {} else if (TILING_KEY_IS(3UL)) {} }"
XS = [Tensor((11,), "float16"), Tensor((12,), "float16")]
AXIS = Tensor((1,), "int32", values=np.int32(-2).tobytes())


def case(mode, bias=None, axis=AXIS, cores=64, **attributes):
    return Case([bias, XS, axis], [XS, Tensor((1,), "int32")], {"mode": mode, **attributes}, cores)


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    folder = probe(tmp_path_factory.mktemp("calls"), DEFINITION, TILING, BEFORE, KERNEL)
    with HostOperator(folder, seconds=1) as operator:
        yield operator


def numbers(tiling):
    return np.frombuffer(tiling.data, np.int64).tolist()


def test_the_chips_configuration_overrides_and_lists_multiply(operator):
    assert [each.dtypes[:4] for each in operator.definition.combinations] == [
        ("float32", "float32", "int32", "float32"),
        ("float32", "float32", "int64", "float32"),
        ("bfloat16", "float16", "int32", "float16"),
        ("bfloat16", "float16", "int64", "float16"),
    ]


def test_an_absent_input_takes_no_slot_and_no_state_is_kept(operator):
    assert numbers(operator.tile(case("echo"))) == [1, 0, 11, 12, -2, 5, 64]
    other = case("echo", Tensor((10,), "bfloat16"), cores=56, pads=[8, 9])
    assert numbers(operator.tile(other)) == [1, 1, 10, 12, -2, 9, 56]


def test_values_and_required_attributes_must_be_given(operator):
    with pytest.raises(BadCase, match="values of axis"):
        operator.tile(case("echo", axis=Tensor((1,), "int32")))
    with pytest.raises(BadCase, match="mode is required"):
        operator.tile(case(None))


def test_the_plan_of_every_kind_of_argument(operator):
    plan = operator.plan(case("nested"))
    assert plan.tiling.data == struct.pack("<Bxhh2xB7xf4x", 1, 2, 3, 4, 5)
    assert [(a.name, a.absent, a.is_list, a.in_place, a.fill, a.size) for a in plan.arguments[:-1]] == [
        ("bias", True, False, None, None, None),
        ("xs", False, True, None, None, None),
        ("axis", False, False, None, None, None),
        ("xs", False, True, 1, None, None),
        ("found", False, False, None, 7, None),
        ("shapes", False, False, None, None, 72),
        ("workspace", False, False, None, None, 96),
    ]
    assert (plan.ub_bytes, plan.kernel.auto_sync) == (1024, True)
    assert (plan.kernel.defines["DTYPE_BIAS"], plan.kernel.defines["DTYPE_XS_REF"]) == ("bfloat16_t", "half")
    assert " ".join(plan.kernel.prelude.split()) == (
        "struct alignas(8) Inner { uint8_t a; }; "
        "struct alignas(8) Outer { uint8_t b; int16_t c[2]; Inner inner; float d; }; "
        "#define VREG_TILING_TYPE Outer"
    )


def test_without_set_need_atomic_nothing_is_filled(operator):
    plan = operator.plan(case("echo"))
    assert {each.fill for each in plan.arguments} == {None}
    assert plan.kernel.prelude.endswith("VREG_TILING_TYPE Inner\n")


@pytest.mark.parametrize("mode", ["partly", "copied"])
def test_uninitialised_bytes_are_marked(operator, mode):
    tiling = operator.tile(case(mode))
    assert (tiling.data, tiling.unwritten) == (
        struct.pack("<3i", 9, 0, 0),
        bytes([0] * 4 + [1] * 4 + [0] * 4),
    )


def test_scratch_sizes(operator):
    assert numbers(operator.tile(case("sizes"))) == [64 * (7 + 4) + 512, 3 * 64 * 4]


def test_a_key_with_no_variant(operator):
    with pytest.raises(NoVariant, match=r"key 4, but probe.cpp is built only for 0, 3"):
        operator.plan(case("unbuilt"))


@pytest.mark.parametrize(
    "mode, message",
    [
        ("divide", "(?s)SIGFPE.*dividing"),
        ("null", "SIGSEGV"),
        ("throw", "(?s)SIGABRT.*no such axis"),
        ("exit", "exited with status 0"),
        ("hang", "did not finish in 1 s"),
    ],
)
def test_a_crash_is_reported_and_the_next_case_runs(operator, mode, message):
    with pytest.raises(Crashed, match=message):
        operator.tile(case(mode))
    assert operator.tile(case("echo")).log == ""


def test_it_starts_again_after_close(operator):
    before = operator.tile(case("echo"))
    operator.close()
    assert operator.tile(case("echo")) == before


def test_no_inference(operator):
    with pytest.raises(Missing, match="no source registers the shape inference of Probe"):
        operator.infer(case("echo"))
