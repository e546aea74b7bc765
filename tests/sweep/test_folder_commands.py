"""`vreg test`, `vreg run` and `vreg sweep` on copies of the example folder, with and without planted bugs."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

import vreg
from vreg.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples/row_norm"
SHEET, GOLDEN = "tests/st/arch35/ttk_kernel_row_norm_st.csv", "tests/assets/golden.py"
ODD = ("--only", "row_norm_odd_rows", "-j1")


def cli(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("operators") / "row_norm"


@pytest.fixture
def folder(home):
    """A new copy, always at one path, so that what a test leaves alone is built once."""
    shutil.rmtree(home, ignore_errors=True)
    return shutil.copytree(EXAMPLE, home)


def test_the_example_passes_and_reports_what_it_left_out(folder, tmp_path):
    files = "--junit", tmp_path / "j.xml", "--coverage", tmp_path / "c.info"
    result = cli("test", folder.parent, "--max-elements", 30000, "-j1", *files)
    assert (
        result.exit_code == 0
        and "6 cases: 3 pass, 0 mismatch, 0 fault, 0 unsupported, 3 skipped" in result.stdout
    )
    assert "keys never reached: 2" in result.stdout
    assert ElementTree.parse(tmp_path / "j.xml").find("testsuite").get("skipped") == "3"
    header = folder / "op_kernel/arch35/row_norm_vector.h"
    record = (tmp_path / "c.info").read_text().split(f"SF:{header}\n")[1].split("end_of_record")[0]
    lines = header.read_text().splitlines()
    for text, cases in (("Reg::Sqrt(", 3), ("Reg::LoadAlign(dst, src)", 2), ("DIST_UNPACK_B16", 1)):
        assert f"DA:{next(n for n, line in enumerate(lines, 1) if text in line)},{cases}\n" in record


def test_a_mismatch_comes_with_a_command_that_repeats_it(folder):
    edit(folder / GOLDEN, "wide / np", "1.01 * wide / np")
    result = cli("test", folder, *ODD, "--json", "--seed", 3)
    (record,) = json.loads(result.stdout)
    assert (result.exit_code, record["verdict"], record["operator"]) == (1, "mismatch", str(folder))
    detail, command = record["reason"].split("\nTo repeat a failure like it: ")
    assert "wrote that element:\n  row_norm.h:" in detail and "DataCopyPad(" in detail
    again = cli(*shlex.split(command)[1:])
    assert again.exit_code == 1 and detail in again.stdout


def test_a_golden_that_lacks_a_package_is_named_and_the_row_still_runs(folder):
    edit(folder / GOLDEN, "import numpy", "import a_missing_library.part\nimport numpy")
    result = cli("run", folder, "--json")
    summary = json.loads(result.stdout)
    assert result.exit_code == 0 and summary["tiling"]["key"] == 1
    assert summary["reason"] == "only checked for faults: the golden needs the package a_missing_library"


def test_a_golden_that_takes_only_wider_floats_gets_them(folder):
    edit(folder / GOLDEN, "    wide =", "    assert x.dtype == np.float64, 'too narrow'\n    wide =")
    row = "run", folder, "--shape", "2,16", "--json", "--dtype"
    assert json.loads(cli(*row, "float32").stdout)["verdict"] == "pass"
    assert "the golden raised AssertionError: too narrow" in json.loads(cli(*row, "float16").stdout)["reason"]


def test_an_input_that_a_sheet_lists_as_a_further_output_is_compared(folder):
    (folder / SHEET).write_text(
        "op_name,input_shapes,input_dtypes,output_shapes,output_inplace_indexes\n"
        'row_norm,"((2, 16),)",float32,"((2, 16), (2, 16))","(None, 0)"\n'
    )
    golden = "def row_norm_golden(x, **kwargs):\n    return x / (x * x).sum(-1, keepdims=True) ** 0.5, x\n"
    (folder / GOLDEN).write_text(golden)
    assert cli("run", folder).exit_code == 0
    assert cli("run", folder, "--shape", "3,5").exit_code == 0
    (folder / GOLDEN).write_text(golden.replace("0.5, x", "0.5, x + 1"))
    result = cli("test", folder, "-j1", "--json")
    (record,) = json.loads(result.stdout)
    assert record["verdict"] == "mismatch" and record["reason"].startswith("x: ")


def test_input_functions_files_and_refusals(folder, tmp_path):
    (folder / "tests/assets/input.py").write_text(
        "__input__ = {'kernel': {'row_norm': 'fours'}}\ndef fours(x, **kwargs):\n    return [x * 0 + 4]\n"
    )
    saved = "--output", tmp_path / "y.npy"
    assert "cycles" in cli("run", folder, "--shape", "2,16", "--profile", *saved).stdout
    assert np.allclose(np.load(tmp_path / "y.npy"), np.full((2, 16), 0.25))
    np.save(tmp_path / "x.npy", np.float32([[3, 4]]))
    assert cli("run", folder, "--input", f"x={tmp_path / 'x.npy'}", *saved).exit_code == 0
    assert np.allclose(np.load(tmp_path / "y.npy"), [[0.6, 0.8]])
    for option, cause in (("epsilon=0", "epsilon must be positive"), ("eps=1", "no attribute 'eps'")):
        result = cli("run", folder, "--attr", option)
        assert result.exit_code == 2 and cause in result.stderr


def test_inference_that_does_not_build_is_named_when_nothing_else_has_the_shapes(folder):
    edit(folder / "op_host/row_norm_infershape.cpp", "#include", '#include "far/away.h"\n#include')
    (folder / SHEET).unlink()
    (folder / GOLDEN).unlink()
    result = cli("run", folder, "--shape", "2,16")
    assert result.exit_code == 2 and "far/away.h is missing" in result.stderr and "--library" in result.stderr


def test_rows_that_fail_alike_are_reported_once(folder):
    edit(folder / GOLDEN, "    wide =", "    raise RuntimeError('a slip')\n    wide =")
    result = cli("test", folder, "--only", "row_norm_one_element", *ODD)
    assert result.exit_code == 1 and result.stdout.count("To repeat") == 1
    assert "Likewise 1 more: row_norm_odd_rows" in result.stdout


def test_a_lost_worker_costs_one_row(folder):
    edit(folder / GOLDEN, "    wide =", "    if x.size == 1:\n        __import__('os').abort()\n    wide =")
    records = json.loads(cli("test", folder, "--only", "row_norm_one_element", *ODD, "--json").stdout)
    assert [each["verdict"] for each in records] == ["fault", "pass"]
    assert "ended by signal 6 during the golden" in records[0]["reason"]


def test_a_sweep_finds_and_shrinks_a_bug_that_the_sheet_misses(folder):
    tiling = folder / "op_host/arch35/row_norm_tiling.cpp"
    edit(
        tiling, "(CeilDiv(rows, rowsPerCore))", "(rows / rowsPerCore)"
    )  # it loses a last core that is not full
    (folder / SHEET).unlink()
    (folder / GOLDEN).unlink()
    result = cli(
        "sweep", folder, "--cases", 48, "--dtype", "float32", "--cores", 2, "--max-elements", 4000, "-j1"
    )
    command = result.stdout.split("like it: ")[1].splitlines()[0]
    assert result.exit_code == 1 and "vreg.UnwrittenOutput" in result.stdout
    summary = json.loads(cli(*shlex.split(command)[1:], "--json").stdout)
    assert summary["fault"]["class"] == "UnwrittenOutput" and np.prod(summary["inputs"]["x"]["shape"]) == 3
    assert summary["fault"]["filename"].endswith("row_norm.cpp")

    (folder / "vreg.toml").write_text('allow = ["UnwrittenOutput"]')
    allowed = cli(*shlex.split(command)[1:])
    assert allowed.exit_code == 0 and "HazardWarning: allowed UnwrittenOutput" in allowed.stdout


def test_an_empty_workspace_is_not_null_and_a_kernel_that_never_ends_is_a_fault(folder):
    start = "if (workspace == nullptr) return; while (tilingData.rows == 1) AscendC::PipeBarrier<PIPE_V>();"
    edit(folder / "op_kernel/arch35/row_norm.cpp", "AscendC::TPipe", f"{start} AscendC::TPipe")
    assert cli("run", folder, "--shape", "2,2").exit_code == 0
    result = cli("test", folder, "--only", "row_norm_one_element", "--timeout", 3)
    assert result.exit_code == 1 and "had not ended after 3 s" in result.stdout


def test_load_operator_is_called_with_arrays(folder):
    operator, x = vreg.load_operator(folder), np.float32([[3, 4], [0, 2]])
    assert np.allclose(operator(x), [[0.6, 0.8], [0, 1]])
    assert np.allclose(operator(x=x, epsilon=11.0)[0], [0.5, 4 / 6])
    assert np.allclose(operator.reference(x, epsilon=11.0)[0], [0.5, 4 / 6])
    with pytest.raises(ValueError, match="at least one axis"):
        operator(x[:0])


def test_pytest_collects_rows_when_asked(folder):
    command = [sys.executable, "-m", "pytest", "-q", "-k", "odd_rows", "-p", "vreg.pytest_plugin"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert "1 passed, 5 deselected" in done.stdout


def test_a_dask_cluster_runs_the_rows(folder):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        result = cli("test", folder, *ODD, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 1
    assert result.exit_code == 0 and "1 pass" in result.stdout
