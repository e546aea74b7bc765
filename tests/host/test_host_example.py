"""The example operator, from its definition to its launch plan."""

import ast
import csv
import runpy
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from operator_folders import EXAMPLE

import vreg
from vreg.host import BadCase, Case, HostOperator, Refused, Tensor, find_operators

GOLDEN = runpy.run_path(str(EXAMPLE / "tests/assets/golden.py"))["row_norm_golden"]


@pytest.fixture(scope="module")
def row_norm():
    with HostOperator(EXAMPLE) as operator:
        yield operator


def test_the_example_is_found():
    assert find_operators([EXAMPLE.parent, EXAMPLE]) == [EXAMPLE.resolve()]


def test_definition(row_norm):
    definition = row_norm.definition
    assert (definition.name, definition.for_this_chip) == ("RowNorm", True)
    assert [each.dtypes for each in definition.combinations] == [("float32",) * 2, ("float16",) * 2]
    assert [(each.name, each.default) for each in definition.attributes] == [("epsilon", 1e-6)]


def test_inference(row_norm):
    assert row_norm.infer(Case([Tensor((3, 5), "float16")])) == (Tensor((3, 5), "float16"),)


def test_plan(row_norm):
    plan = row_norm.plan(Case([Tensor((130, 70), "float16")], attributes={"epsilon": 0.5}))
    assert plan.tiling.data == struct.pack("<qqqIIf4x", 130, 70, 3, 3, 128, 0.5)
    assert (plan.blocks, plan.workspace_bytes, plan.ub_bytes) == (44, 0, None)
    assert [each.role for each in plan.arguments] == ["input", "output", "workspace", "tiling"]
    kernel = plan.kernel
    assert (kernel.entry.name, kernel.name, kernel.auto_sync) == ("row_norm.cpp", "row_norm", False)
    wanted = {
        "DTYPE_X": "half",
        "ORIG_DTYPE_Y": "DT_FLOAT16",
        "FORMAT_X": "FORMAT_ND",
        "TILING_KEY_VAR": "1UL",
    }
    assert wanted.items() <= kernel.defines.items()
    assert kernel.prelude.endswith("    float epsilon;\n};\n#define VREG_TILING_TYPE RowNormTilingData\n")


def test_the_sheet_reaches_every_variant(row_norm):
    keys = set()
    for row in csv.DictReader(next(EXAMPLE.glob("tests/st/*/*.csv")).read_text().splitlines()):
        (shape,), (dtype,) = ast.literal_eval(row["input_shapes"]), ast.literal_eval(row["input_dtypes"])
        keys.add(row_norm.tile(Case([Tensor(shape, dtype)])).key)
    assert keys == {each.key for each in row_norm.variants(row_norm.definition.combinations[0])} == {1, 2}


@settings(max_examples=30, deadline=None, derandomize=True)
@given(rows=st.integers(1, 10**6), columns=st.integers(1, 10**5), cores=st.sampled_from([56, 64, 72]))
def test_tiles_cover_the_rows_and_fit_the_ub(row_norm, rows, columns, cores):
    tiling = row_norm.tile(Case([Tensor((rows, columns), "float32")], cores=cores))
    *shape, per_core, tile_rows, pitch = struct.unpack_from("<qqqII", tiling.data)
    assert shape == [rows, columns]
    assert per_core == -(-rows // cores)
    assert (tiling.blocks - 1) * per_core < rows <= tiling.blocks * per_core
    assert 0 < 4 * tile_rows * pitch * 4 <= 253_952 - 256


def test_a_refusal_has_the_operators_words(row_norm):
    with pytest.raises(Refused, match="RowNorm: epsilon must be positive"):
        row_norm.tile(Case([Tensor((4,), "float32")], attributes={"epsilon": 0}))


@pytest.mark.parametrize(
    "case, message",
    [
        (Case([]), "input x is required"),
        (Case([Tensor((4,), "float32")] * 2), "has 2 inputs"),
        (Case([[Tensor((4,), "float32")] * 2]), "not a list"),
        (Case([Tensor((-4,), "float32")]), "not a shape"),
        (Case([Tensor((4,), "float32", "XY")]), "not a format"),
        (Case([Tensor((4,), "float32", values=b"1")]), "16 bytes, not 1"),
        (Case([Tensor((4,), "float32")], attributes={"eps": 1}), "no attribute 'eps'; it has epsilon"),
        (Case([Tensor((4,), "float32")], attributes={"epsilon": "small"}), "takes Float"),
        (Case([Tensor((4,), "float32")], cores=0), "cores must be"),
    ],
)
def test_bad_cases(row_norm, case, message):
    with pytest.raises(BadCase, match=message):
        row_norm.tile(case)


@pytest.mark.parametrize("name, dtype", [("float", np.float32), ("half", np.float16)])
def test_the_vector_function_agrees_with_the_golden(name, dtype):
    header = EXAMPLE / "op_kernel/arch35/row_norm_vector.h"
    x = np.random.default_rng(0).uniform(-2, 2, (3, 128)).astype(dtype)
    y = np.zeros_like(x)
    vreg.load_cpp(header, f"RowNorm::NormalizeRows<{name}>")(y, x, 3, 70, 128, 1e-6)
    np.testing.assert_allclose(y[:, :70], GOLDEN(x[:, :70]), rtol=8 * np.finfo(dtype).eps)
    assert not y[:, 70:].any()
