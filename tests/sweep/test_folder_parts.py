"""Sheets, settings, comparisons and workers, without building a folder."""

import csv
import math
import os
import time

import numpy as np
import pytest

from vreg.folders import elements
from vreg.folders.cases import Limits, Spec, flat
from vreg.folders.config import Config, config_for
from vreg.folders.golden import call, load_assets
from vreg.folders.rows import rows_of, sheets_of, some_rows
from vreg.folders.standards import judge
from vreg.folders.tensors import grouped
from vreg.operators import Tolerance
from vreg.sweep.workers import WorkerLost, Workers


def sheet(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["op_name", *rows[0]])
        writer.writeheader()
        writer.writerows({"op_name": "probe", **row} for row in rows)
    return path


@pytest.mark.parametrize("ranges", ["((0, 1), (2, 3), (4, 5))", "((0, 1), ((2, 3), (4, 5)))"])
def test_a_list_takes_its_cells_by_tensor_or_by_parameter(tmp_path, ranges):
    row = {"input_shapes": "((), ((2,), (3, 4)))", "input_dtypes": "('fp32', ('int8',))"}
    (case,) = rows_of(sheet(tmp_path / "s.csv", row | {"input_data_ranges": ranges}))
    listed = Spec((2,), "int8", limits=(2, 3)), Spec((3, 4), "int8", limits=(4, 5))
    assert case.inputs == (Spec((), "float32", limits=(0, 1)), listed)


@pytest.mark.parametrize("indexes", ["(1, 2)", "(1, 2, 3)"])
def test_outputs_in_place_are_counted_by_parameter_or_by_tensor(tmp_path, indexes):
    row = {"input_shapes": "((1,), ((2,), (3,)), (4,))", "output_shapes": "(((2,), (3,)), (4,))"}
    (case,) = rows_of(
        sheet(tmp_path / "s.csv", row | {"input_dtypes": "int8", "output_inplace_indexes": indexes})
    )
    assert case.in_place == (1, 2)


def test_original_shapes_may_be_left_open(tmp_path):
    row = {"input_shapes": "((2, 3),)", "input_dtypes": "int8"}
    rows = (row | {"input_ori_shapes": x} for x in ("((6,),)", "((-1, -1),)"))
    assert [case.inputs[0].origin_shape for case in rows_of(sheet(tmp_path / "s.csv", *rows))] == [(6,), None]


def test_older_columns_leave_out_the_inputs_that_attributes_give(tmp_path):
    row = {"stc_inputs": "((5,),)", "stc_input_dtypes": "('half',)", "dyn_input_dtypes": "('int64', 'half')"}
    row |= {"const_input_indexes": "(0,)", "other_runtime_params": "{'shape': [2, 5]}"}
    (case,) = rows_of(sheet(tmp_path / "s.csv", row))
    assert case.inputs == (Spec(None, "int64"), Spec((5,), "float16")) and case.attrs == {"shape": [2, 5]}


def test_some_rows_are_spread_over_those_that_fit_and_keep_the_unreadable(tmp_path):
    shapes = [f"(({n},),)" for n in (1, 2, 900, 3, 4, 5, 6, -1)]
    path = sheet(tmp_path / "tests/st/a.csv", *({"input_shapes": x, "input_dtypes": "int8"} for x in shapes))
    for other in ("st/arch22/a.csv", "st/ttk_aclnn_a.csv", "ut/a.csv"):
        sheet(tmp_path / "tests" / other, {"input_shapes": "((1,),)", "input_dtypes": "int8"})
    assert sheets_of(tmp_path) == [path]
    *cases, bad = some_rows(rows_of(path), 3, Limits(2**20, 100))
    assert [flat(case.inputs)[0].size for case in cases] == [1, 3, 5]
    assert "line 9, column input_shapes" in str(bad.reason)


def test_the_nearest_settings_apply_from_their_own_folder(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "vreg.toml").write_text('allow = ["Overflow"]')
    (tmp_path / "a/vreg.toml").write_text('libraries = ["b"]\nallow = ["Race"]\n[defines]\nX = true\nY = "f"')
    found = config_for(tmp_path / "a/b", Config(defines=("X=2",)))
    assert found == Config((), ("X=1", "Y=f", "X=2"), (str(tmp_path / "a/b"),), ("Race",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("library = []", "no setting 'library'"),
        ('allow = "Race"', "must be a list"),
        ('allow = ["AlignmentFault"]', "not a fault that can be allowed"),
        ('libraries = ["gone"]', "gone is not a folder"),
        ("allow = [", "vreg.toml"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, cause):
    (tmp_path / "vreg.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        config_for(tmp_path, Config())


@pytest.mark.parametrize(
    ("method", "count", "value", "matches"),
    [
        ("mixed", 1000, 1.0009, True),
        ("mixed", 10, 1.005, True),
        ("mixed", 11, 1.005, False),
        ("mixed", 1, 1.02, False),
        ("mixed", 1, math.nan, False),
        ("stat_rel_err", 100, 1.001, True),
        ("stat_rel_err", 200, 1.001, False),
        ("stat_rel_err", 1, 1.002, False),
        ("close", 2, 9.0, True),
        ("close", 3, 9.0, False),
        ("binary", 1, 1.0000002, False),
    ],
)
def test_each_method_has_its_limits(method, count, value, matches):
    expected = np.ones(1000, np.float32)
    expected[-2:] = math.nan, math.inf
    actual = expected.copy()
    actual[: min(count, 998)] = value
    assert judge(actual, expected, "float32", {}, Tolerance(0.001, 0, 0, 0.002), method).matches == matches


def test_integers_are_exact_unless_the_golden_says_that_they_are_quantised():
    pair = np.int8([1, 127]), np.int8([2, 126])
    assert not judge(*pair, "int8", {}, None, None).matches
    assert judge(*pair, "int8", {"standard": "quant"}, None, None).matches


@pytest.mark.parametrize(("got", "wanted", "matches"), [(0, 0x80, True), (0x80, 0, False), (8, 0x88, False)])
def test_a_saturated_nan_matches_in_hifloat8(got, wanted, matches):
    actual, expected = (elements.converted(np.uint8([each]), "hifloat8") for each in (got, wanted))
    assert judge(actual, expected, "hifloat8", {}, None, None).matches == matches


@pytest.mark.parametrize("name", ["float4_e2m1", "float8_e8m0", "int4"])
@pytest.mark.parametrize("other", ["float4_e2m1", "float8_e8m0", "float8_e5m2", "int4"])
def test_a_golden_may_give_another_narrow_type(name, other):
    given = elements.converted([1, 2, 4], other)
    assert elements.converted(given, name).astype(np.float32).tolist() == [1, 2, 4]


def test_four_bit_elements_share_bytes():
    memory = elements.packed(elements.converted([1, -2, 7], "int4"), "int4")
    assert memory.tolist() == [0xE1, 0x07]
    assert elements.unpacked(memory, "int4", (3,)).astype(int).tolist() == [1, -2, 7]


def test_kernels_and_goldens_see_uint1_as_packed_bytes():
    values = [[1, 0, 0, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0, 0, 1]]
    bits = elements.converted(np.array(values, np.uint8), "uint1")
    memory, shown = elements.packed(bits, "uint1"), elements.for_golden(bits)
    assert (memory.tolist(), shown.tolist()) == ([0x01, 0x86], [[0x01], [0x86]])
    assert elements.unpacked(memory, "uint1", (2, 8)).astype(int).tolist() == values
    assert elements.from_golden(shown, "uint1").astype(int).tolist() == values
    assert elements.for_golden(bits[:, :3]).tolist() == [0b110_001]


def test_goldens_see_complex32_as_pairs():
    numbers = elements.converted([1 + 2j, 3 - 4j], "complex32")
    pairs = elements.for_golden(numbers)
    assert (pairs.dtype, pairs.tolist()) == (np.float16, [[1, 2], [3, -4]])
    assert elements.from_golden(pairs.astype(np.float32), "complex32").tolist() == [1 + 2j, 3 - 4j]
    assert elements.from_golden(pairs, "float16") is pairs


def test_a_class_gives_the_golden_which_gets_only_what_it_takes(tmp_path):
    (tmp_path / "tests/assets").mkdir(parents=True)
    (tmp_path / "tests/assets/golden.py").write_text(
        "__spec__ = {'probe': 'Probe'}\nclass Probe:\n    tolerance = {'int8': {}}\n"
        "    def golden(x, axis, *, scale):\n        return x * scale, axis\n"
    )
    assets = load_assets(tmp_path, ["probe"])
    assert assets.tolerance == {"int8": {}}
    assert call(assets.golden, [2, 7, None], {"axis": 0, "testcase_name": ""}, {"scale": 3}) == [6, 7]


def test_a_golden_that_is_not_registered_is_found_by_its_name(tmp_path):
    (tmp_path / "tests/assets").mkdir(parents=True)
    (tmp_path / "tests/assets/golden.py").write_text("def probe_golden(x):\n    return 2 * x\n")
    assert load_assets(tmp_path, ["probe"]).golden(3) == 6
    assert load_assets(tmp_path, ["other"]).golden is None


def test_a_golden_may_keep_the_suffix_of_an_attribute():
    assert call(lambda x, nan_in__, **_: x + nan_in__, [2], {"nan": 3}, {}) == [5]


def test_a_scalar_can_be_indexed_and_converted():
    assert call(lambda x, y: (x[0], int(y)), [np.array(3), np.array([4])], {}, {}) == [3, 4]


def test_a_golden_may_give_a_list_whole_or_by_tensor():
    one = Spec(())
    assert grouped([(one, one), one], [1, 2, 3]) == grouped([(one, one), one], [[1, 2], 3]) == [[1, 2], [3]]
    assert grouped([None, one], [1]) == grouped([None, one], [None, 1]) == [[], [1]]


def test_a_call_that_dies_or_never_ends_costs_only_itself():
    with Workers(1) as workers:
        died, after = workers.submit(os._exit, 3), workers.submit(abs, -2)
        assert isinstance(died.exception(), WorkerLost) and after.result() == 2
        workers.seconds = 0.2
        assert "had not ended after 0.2 s" in str(workers.submit(time.sleep, 600).exception())
        workers.seconds = None
        assert workers.submit(abs, -3).result() == 3
