import csv
import io
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import vreg
from vreg.operators import Operator, Tolerance
from vreg.sweep import sweep_operator, sweep_sheet
from vreg.sweep.jobs import local_executor


def scale(x, factor=2, error=0.0):
    if x.dtype == np.int8:
        raise ValueError("int8 is not covered")
    if factor == 13:
        raise vreg.Race("unlucky", "scale.py", 7)
    with np.errstate(over="ignore"):
        return x * factor + x.dtype.type(error)


SCALE = Operator(scale, lambda x, factor=2: x * factor, tolerance=Tolerance(atol=1e-6))
PLAIN = {
    "testcase_name": "",
    "op_name": "scale",
    "input_shapes": "((4, 8),)",
    "input_dtypes": "('float32',)",
    "output_shapes": "((4, 8),)",
    "output_dtypes": "('float32',)",
    "attributes": "{'factor': 3}",
    "input_data_ranges": "((1, 2),)",
    "precision_tolerances": "",
    "absolute_precision": "",
    "input_formats": "('ND',)",
    "manual_input_binaries": "",
    "soc_series": "",
    "is_enabled": "True",
}
OFF = {"attributes": "{'error': 0.01}"}
INT32 = {"input_dtypes": "('int32',)", "output_dtypes": "('int32',)"}
# Each row's changes, its verdict, and words of its reason.
ROWS = [
    ({}, "pass", ""),
    ({"input_data_ranges": "((-inf, inf, nan, None),)", "output_shapes": "ELEWISE"}, "pass", ""),
    (OFF, "mismatch", "32 of 32"),
    (OFF | {"precision_tolerances": "((0.01, 0),)"}, "pass", ""),
    (OFF | {"precision_tolerances": "((0.001, 0.5),)"}, "mismatch", "rtol=0.001"),
    (OFF | {"precision_tolerances": "((0.001, 0),)", "absolute_precision": "0.05"}, "pass", ""),
    (INT32 | {"attributes": "{'error': 1}", "precision_tolerances": "((9, 1),)"}, "mismatch", "differ"),
    ({"attributes": "{'factor': 13}"}, "fault", "vreg.Race: unlucky"),
    ({"attributes": "{'factor': None}"}, "fault", "TypeError"),
    ({"input_dtypes": "('int8',)"}, "unsupported", "int8 is not covered"),
    ({"input_dtypes": "('uint3',)"}, "unsupported", "uint3"),
    ({"output_dtypes": "('float16',)"}, "unsupported", "float16"),
    ({"attributes": "{'axis': 1}"}, "unsupported", "axis"),
    ({"input_shapes": "(((2,), (3,)),)"}, "unsupported", "list of tensors"),
    ({"input_formats": "('FRACTAL_NZ',)"}, "unsupported", "FRACTAL_NZ"),
    ({"manual_input_binaries": "('x.bin',)"}, "unsupported", "manual_input_binaries"),
    ({"manual_input_binaries": "{}"}, "pass", ""),
    ({"is_enabled": "False"}, "skipped", "is_enabled"),
    ({"soc_series": "('Ascend910B',)"}, "skipped", "soc_series"),
    ({"soc_series": "('-Ascend910B',)"}, "pass", ""),
    ({"input_shapes": "((100000, 100000),)"}, "skipped", "memory limit"),
    ({"input_shapes": "((4, 8"}, "skipped", "column input_shapes"),
    ({"input_shapes": "((4, -8),)"}, "skipped", "column input_shapes"),
    ({"input_dtypes": "('float32', 'float32')"}, "skipped", "column input_dtypes"),
    ({"is_enabled": "maybe"}, "skipped", "column is_enabled"),
    ({"absolute_precision": "nan"}, "skipped", "column absolute_precision"),
]


def table(changes):
    rows = (PLAIN | {"testcase_name": f"c{i}"} | change for i, change in enumerate(changes))
    return [list(PLAIN), *(list(row.values()) for row in rows)]


def text_of(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


@pytest.fixture
def sweep(tmp_path):
    def run(content, executor=None, **options):
        path = tmp_path / "sheet.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return sweep_sheet(path, executor, **{"operator": SCALE, **options})

    return run


def test_each_row_gets_its_own_verdict(sweep):
    results = sweep(text_of(table(change for change, _, _ in ROWS)))
    for i, (result, (_, verdict, words)) in enumerate(zip(results, ROWS, strict=True)):
        assert (result.case, result.verdict) == (f"c{i}", verdict) and words in result.reason
        assert result.bad_row == words.startswith("column")
        assert not result.bad_row or result.reason.startswith(f"line {i + 2}, ")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_sheet_saved_by_excel_gives_the_same_verdicts(sweep, delimiter):
    header, *rows = table(change for change, _, _ in ROWS)
    spelling = {"True": "TRUE", "False": "FALSE", "0.05": "5,00E-02"}
    body = [[spelling.get(cell, cell) for cell in reversed(row)] + [""] for row in rows]
    blank = [""] * len(header)
    header = [f" {name.title()}" for name in reversed(header)]
    saved = [["Scale, all cases", *blank], blank, header, *body[:3], blank, [], *body[3:], blank]
    results = sweep("\ufeff" + text_of(saved, delimiter=delimiter, lineterminator="\r\n"))
    assert [result.verdict for result in results] == [verdict for _, verdict, _ in ROWS]


def test_broken_quoting_costs_only_its_own_row(sweep):
    lines = text_of(table([{}] * 5)).splitlines(keepends=True)
    lines[2] = lines[2].replace("('ND',)\"", "('ND',)")
    lines[4] = lines[4].replace('"', "")
    results = sweep("".join(lines))
    assert [result.verdict for result in results] == ["pass", "skipped", "pass", "skipped", "pass"]
    assert "line 3: a quoted cell" in results[1].reason and "line 5: " in results[3].reason


def test_cells_are_never_run(sweep, tmp_path):
    marker = tmp_path / "marker"
    columns = ("input_shapes", "input_dtypes", "attributes", "input_data_ranges", "precision_tolerances")
    results = sweep(text_of(table({column: f"open({str(marker)!r}, 'w')"} for column in columns)))
    assert all(result.bad_row for result in results) and not marker.exists()


def test_op_name_finds_only_installed_operators(sweep, tmp_path):
    (tmp_path / "op.py").write_text("open(__file__ + '.ran', 'w')")
    (result,) = sweep(text_of(table([{"op_name": f"{tmp_path}/op.py:OP"}])), operator=None)
    assert result.verdict == "unsupported" and not (tmp_path / "op.py.ran").exists()


def test_a_case_above_the_limit_allocates_nothing(sweep):
    tracemalloc.start()
    (result,) = sweep(text_of(table([{"input_shapes": "((4096, 4096),)"}])), memory_limit=2**25)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "64.0 MiB, above the memory limit of 32 MiB" in result.reason and peak < 2**22


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "op_name"),
        ("op_name,input_dtypes\nscale,f", "column input_shapes"),
        ("op_name,input_shapes,input_dtypes\n", "no cases"),
        ("op_name,input_shapes,input_dtypes,OP_NAME\na,b,c,d", "op_name appears twice"),
        (text_of(table([{}])).encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_is_no_sheet_is_refused(sweep, content, cause):
    with pytest.raises(ValueError, match=cause):
        sweep(content)


def test_an_executor_gives_the_same_results_and_sees_the_callers_options(sweep):
    content = text_of(table(change for change, _, _ in ROWS))
    poison = Operator(lambda x: np.int32(vreg.get_options().chip.poison), lambda x: np.int32(7))
    with ThreadPoolExecutor(3) as executor, vreg.options(chip=vreg.Chip(poison=7)):
        assert sweep(content, executor) == sweep(content)
        assert {result.verdict for result in sweep_operator(poison, executor, cases=5)} == {"pass"}


def test_worker_processes_load_an_operator_from_its_file_and_may_die(tmp_path):
    path = tmp_path / "elsewhere.py"
    path.write_text(
        "import os\nfrom vreg.operators import Operator\n"
        f"OP = Operator(lambda x: os.getpid() != {os.getpid()}, lambda x: True)\n"
        "EXIT = Operator(lambda x: os._exit(1), lambda x: x)"
    )
    with local_executor(2) as executor:
        assert {result.verdict for result in sweep_operator(f"{path}:OP", executor, cases=1100)} == {"pass"}
        for result in sweep_operator(f"{path}:EXIT", executor, cases=3):
            assert result.verdict == "fault" and "a worker failed" in result.reason


def test_an_operator_that_works_in_place_does_not_change_the_references_input():
    doubled = Operator(lambda x: np.multiply(x, 2, out=x), lambda x: x * 2)
    assert {result.verdict for result in sweep_operator(doubled, cases=5)} == {"pass"}


@pytest.mark.parametrize(("name", "passes", "unsupported"), [("gelu_v2", 5, 0), ("softmax_v2", 25, 25)])
def test_the_vendors_sheets(shared, name, passes, unsupported):
    results = sweep_sheet(shared / "cases" / f"ttk_kernel_{name}_st.csv")
    assert [result.verdict for result in results] == ["pass"] * passes + ["unsupported"] * unsupported
