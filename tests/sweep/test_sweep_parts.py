"""The sweep's parts that run no kernel: literals, random inputs, comparison, drawing and shrinking."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16, float4_e2m1fn, float8_e4m3fn

from vreg import dtypes
from vreg.operators import Case, Operator, Tensor, Tolerance
from vreg.sweep import sweep_sheet
from vreg.sweep.compare import compare
from vreg.sweep.edges import draw_cases, shrink
from vreg.sweep.inputs import allocate
from vreg.sweep.literals import format_attribute, parse_attribute, parse_dtype, parse_literal

SEEDED = settings(derandomize=True, deadline=None, max_examples=200, database=None)
INF, NAN = math.inf, math.nan


def test_literals_hold_nan_inf_and_none():
    value = parse_literal(" ((-inf, float('inf'), None, +1e3), [TRUE, 'a'], {'x': nan}) ")
    assert repr(value) == "((-inf, inf, None, 1000.0), [True, 'a'], {'x': nan})"


@pytest.mark.parametrize(
    "text",
    ["print(1)", "np.inf", "9**9**9", "(1,)*9", "{**{}}", "{[]: 1}", "-'a'", "(" * 999, "-" * 9999 + "1"],
)
def test_code_is_not_a_literal(text):
    with pytest.raises(ValueError, match="not a Python literal"):
        parse_literal(text)


@SEEDED
@given(
    st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=5)
)
def test_any_attribute_survives_the_command_line(value):
    assert repr(parse_attribute(format_attribute(value))) == repr(value)


def test_dtypes_have_the_vendors_names_too():
    names = ["FP16", "half", "float", "bf16", "int8_t", "float4_e1m2"]
    assert list(map(parse_dtype, names)) == ["f2", "f2", "f4", bfloat16, "i1", dtypes.E1M2X2]
    for name in ("float33", "object", "U3", "V2", "i4,i4", ""):
        with pytest.raises(ValueError, match="dtype"):
            parse_dtype(name)


def made(*tensor):
    return allocate({"x": Tensor((1000,), *tensor)}, 0)["x"]


def test_inputs_keep_to_their_ranges():
    assert set(made("i4", -1, 2).tolist()) == {-1, 0, 1, 2}
    assert set(made("u1", -2, 2).tolist()) == {0, 1, 2}
    assert set(made("bool", -2, 2).tolist()) == {False, True}
    assert set(made("i8", INF, 10**400).tolist()) == {2**63 - 1}
    assert 1.9 < made("f4").max() <= 2
    assert np.isfinite(made("f2", -1e9, 1e9)).all() and np.isfinite(made("f4", -3.4e38, 3.4e38)).all()
    assert np.isnan(made("f4", NAN, NAN)).all() and (made(bfloat16, INF, INF) == INF).all()
    x = made("f4", 1, 2, (NAN, -0.0, INF))
    assert np.isnan(x).any() and np.signbit(x).any() and np.isinf(x).any() and (x < 2).mean() > 0.9


@pytest.fixture
def drawn(tmp_path):
    """The input that an operator gets from a sheet's row."""

    def draw(dtype, limits, size=4096, seed=0):
        seen = []

        def same(x):
            seen.append(x.copy())
            return x

        path, header = tmp_path / "sheet.csv", "op_name,input_shapes,input_dtypes,input_data_ranges"
        path.write_text(f"""{header}\nsame,"(({size},),)","('{dtype}',)","(({limits}),)"\n""")
        (result,) = sweep_sheet(path, operator=Operator(same, lambda x: x), seed=seed)
        assert result.verdict == "pass", result.reason
        return seen[0]

    return draw


def test_a_quarter_of_a_sheets_input_is_its_bounds_and_listed_values(drawn):
    x = drawn("float32", "1, 2, 7, 7, 2, nan")
    assert [(x == 1).sum(), (x == 2).sum(), (x == 7).sum(), np.isnan(x).sum()] == [256] * 4
    assert {-(2**63), 2**63 - 1} < set(drawn("int64", "-inf, inf").tolist())
    assert {1, 2**64 - 2} < set(drawn("uint64", f"1, {2**64 - 2}").tolist())
    assert set(np.signbit(drawn("float16", "-0.0, 0.0")).tolist()) == {False, True}
    assert (drawn("float32", "inf, inf") == INF).all() and np.isnan(drawn("float32", "nan, nan")).all()


def test_a_single_element_is_either_bound_or_between_them(drawn):
    assert {0, 1} < {drawn("float32", "0, 1", 1, seed).item() for seed in range(20)}
    assert drawn("float32", "0, 1", 0).size == 0


@pytest.mark.parametrize(
    ("dtype", "limit"),
    [("float32", "3.4e38"), ("float32", "inf"), ("bfloat16", "3.38e38"), ("float16", "65504")],
)
def test_a_whole_range_has_every_magnitude(drawn, dtype, limit):
    x = drawn(dtype, f"-{limit}, {limit}").astype(float)
    for share in (abs(x) < 1, abs(x) > 100, x < 0, x > 0):
        assert share.mean() > 0.25
    assert (abs(drawn(dtype, "-60000, 60000").astype(float)) < 1).mean() < 0.01


def test_a_sheets_default_range_is_two(drawn):
    assert set(drawn("int32", "None, None").tolist()) == {-2, -1, 0, 1, 2}
    assert (drawn("float8_e8m0", "None, None").astype(float) > 0).all()


@pytest.mark.parametrize("dtype", ["complex32", "complex64"])
def test_a_complex_input_has_both_parts(drawn, dtype):
    x = drawn(dtype, "1, 2, inf").astype(complex)
    assert np.isinf(x.real).any() and np.isfinite(x.imag).all() and (x.imag > 1).mean() > 0.5


@pytest.mark.parametrize("size", [0, 1, 2_500_000])
def test_an_input_of_any_size_is_filled_to_its_end(size):
    x = allocate({"x": Tensor((size,), "f4", 1, 2, (3, 4))}, 0)["x"]
    assert x.shape == (size,) and (x >= 1).all() and (size == 0 or x[-999:].max() >= 3)


def test_inputs_are_seeded_and_may_depend_on_each_other():
    plan = {"x": Tensor((9,), "f4"), "k": 2, "y": Tensor((9,), "f4", make=lambda rng, a: a["x"] * a["k"])}
    assert (allocate(plan, 1)["y"] == 2 * allocate(plan, 1)["x"]).all()
    assert (allocate(plan, 1)["x"] != allocate(plan, 2)["x"]).any()


@pytest.mark.parametrize(
    ("dtype", "actual", "expected", "tolerance", "wrong"),
    [
        ("f4", [NAN, -NAN, INF, 0.0], [NAN, NAN, INF, -0.0], Tolerance(), 1),
        ("f4", [0.0, 1.05, 1.2, NAN, 1, INF], [-0.0, 1, 1, 1, NAN, -INF], Tolerance(rtol=0.1), 4),
        ("f2", [1 + 2**-10, 1 + 2**-9, -(2**-24), -1], [1, 1, 0, 1], Tolerance(steps=1), 2),
        (float8_e4m3fn, [1.125, 1.25, NAN], [1, 1, 448], Tolerance(steps=1), 2),
        (float4_e2m1fn, [6, 3, -0.5, -0.5], [4, 6, 0, 0.5], Tolerance(steps=1), 2),
        ("i1", [127, 0, 5], [-128, -1, 3], Tolerance(steps=1), 2),
        ("i8", [2**62 + 1], [2**62], Tolerance(), 1),
        ("c8", [1 + 1j, 1 + 2j], [1 + 1.01j, 1], Tolerance(atol=0.1), 1),
    ],
)
def test_comparison_counts_the_elements_outside_the_tolerance(dtype, actual, expected, tolerance, wrong):
    result = compare(np.array(actual, dtype), np.array(expected, dtype), tolerance)
    assert (result.matches, result.wrong) == (False, wrong)


def test_packed_pairs_are_compared_half_by_half():
    actual, expected = (np.uint8(x).view(dtypes.E2M1X2) for x in ([0x12, 0x80, 0x30], [0x23, 0x01, 0x10]))
    assert compare(actual, expected, Tolerance(steps=1)).wrong == 1


def test_outliers_shapes_and_types():
    x = np.zeros((600, 1000), np.float32)
    y = x.copy()
    y[500, :600] = 1
    assert compare(y, x, Tolerance(outliers=0.001)).matches
    assert "at [500, 0], is 1.0 and should be 0.0" in compare(y, x, Tolerance(outliers=0.0009)).detail
    assert not compare(y, x, Tolerance(outliers=0.0009)).matches
    assert not compare(x, x.T, Tolerance()).matches and not compare(x, x.view("i4"), Tolerance()).matches
    assert compare(np.float16([0.1]), np.float64([0.1]), Tolerance()).matches


COPY = Operator(lambda x, k=0: x, np.copy, dtypes=("f4", "i1"), sizes=(1000,), choices={"k": (1, 2)})


def test_drawn_cases_are_seeded_and_reach_the_edges():
    cases = draw_cases(COPY, 300, 0)
    assert cases == draw_cases(COPY, 300, 0) != draw_cases(COPY, 300, 1)
    assert [math.prod(case.shape) for case in cases[:4]] == [0, 0, 1, 1]
    assert {63, 64, 65, 999, 1000, 1001} <= {length for case in cases for length in case.shape}
    assert {1, 7, 64, 72} <= {case.cores for case in cases}


def test_shrinking_keeps_only_what_the_failure_needs():
    def fails(case):
        return case.shape[-1] % 8 == 5 and case.cores > 1

    assert shrink(COPY, Case((33, 17, 1021), attrs={"k": 2}, cores=72), fails) == Case((5,), cores=2)
