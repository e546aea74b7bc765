import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from ml_dtypes import bfloat16

from vreg.cli import main

MANUAL = Path(__file__).parents[2] / "docs" / "command-line.md"
SHEET = """testcase_name,op_name,input_shapes,input_dtypes,attributes
good,arg_max_grad,"((2, 4, 5), (2, 5), (2, 5))","('float32', 'int32', 'float32')",{'dimension': 1}
[bold]<&\x1b[0m,conv,"((2,),)",float32,
"""
PLAIN_OPERATORS = """
import warnings
import vreg
from vreg.operators import Bug, Case, Operator

def odd(x, bug=None):
    print("chatter")
    if bug == "hazard":
        warnings.warn("no barrier", vreg.HazardWarning)
    return x + (x.shape[-1] % 8 == 1 and x.size > 1)

def crash(x):
    return {}["key"]

ODD = Operator(odd, lambda x: x, bugs=[Bug(name, "", Case((8,))) for name in ("hazard", "silent")])
CRASH = Operator(crash, lambda x: x)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plain.py").write_text(PLAIN_OPERATORS)


def vreg(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "vreg", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "sweep" in result.stdout and not re.search("numpy|numba|llvmlite|rich", result.stderr)


def test_run_prints_the_tiling_and_the_comparison():
    output = vreg("run arg_max_grad").stdout
    assert "merge_mode=PAD" in output and "all 34,320 elements equal the reference bit for bit" in output


def test_run_takes_a_case_and_prints_json():
    options = "--shape 6,16,33 --dtype float16 --attr dimension=1 --attr merge_mode=stream --cores 7"
    report = json.loads(vreg(f"run arg_max_grad {options} --json").stdout)
    assert report["verdict"] == "pass" and report["outputs"][0]["dtype"] == "float16"
    assert (report["tiling"]["merge_mode"], report["tiling"]["block_dim"]) == ("COMPACT_STREAM", 7)


def test_run_reports_a_fault_or_a_mismatch():
    assert "vreg.AlignmentFault: errcode 340" in vreg("run arg_max_grad --bug row_stride", 1).stdout
    assert json.loads(vreg("run arg_max_grad --bug row_stride --json", 1).stdout)["fault"]["errcode"] == 340
    assert "differ" in vreg("run arg_max_grad --bug stream_round_down --no-checks", 1).stdout
    assert re.search(r"KeyError: 'key' \(.*plain.py:13\)", vreg("run plain.py:crash", 1).stdout)
    assert json.loads(vreg("run plain.py:ODD --shape 9 --json", 1).stdout)["verdict"] == "mismatch"


@pytest.mark.parametrize("dtype", [">f4", bfloat16])
def test_run_reads_and_writes_npy_files(dtype):
    np.save("var.npy", np.zeros((3, 2), dtype).T)
    np.save("indices.npy", np.int32([2, 0]))
    np.save("updates.npy", np.array([5, 6], dtype))
    inputs = " ".join(f"--input {name}={name}.npy" for name in ("var", "indices", "updates"))
    vreg(f"run arg_max_grad {inputs} --output y.npy")
    assert np.load("y.npy").view(np.dtype(dtype).newbyteorder("=")).tolist() == [[0, 0, 5], [6, 0, 0]]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("run nothing", "arg_max_grad"),
        ("run nothing --shape x --input var=missing.npy", "missing.npy"),
        ("run arg_max_grad --input var=plain.py", "plain.py"),
        ("run arg_max_grad --input var=short.npy", "short.npy"),
        ("run arg_max_grad --input var=objects.npy", "objects.npy"),
        ("run arg_max_grad --input var=wide.npy", "float64"),
        ("run arg_max_grad --input vra=wide.npy", "'vra'"),
        ("run arg_max_grad --input var=wide.npy --shape 3", "--shape"),
        ("run arg_max_grad --input var=wide.npy --output ./wide.npy", "overwrite"),
        ("run plain.py:ODD --output plain.py", "overwrite"),
        ("run arg_max_grad --input var=wide.npy --input var=wide.npy", "two files"),
        ("run arg_max_grad --input var", "--input"),
        ("run arg_max_grad --output missing/y.npy", "missing/y.npy"),
        ("run arg_max_grad --shape 4,-1", "--shape"),
        ("run arg_max_grad --shape 99999,99999,99999", "memory limit"),
        ("run arg_max_grad --dtype float33", "float33"),
        ("run arg_max_grad --dtype int64", "int64"),
        ("run arg_max_grad --attr dimension=9", "dimension"),
        ("run arg_max_grad --attr dimension=x", "dimension"),
        ("run arg_max_grad --attr axis=1", "axis"),
        ("run arg_max_grad --attr merge_mode=fill", "merge_mode"),
        ("run arg_max_grad --attr dimension", "--attr"),
        ("run scatter_add --attr count=-1", "count"),
        ("run inplace_index_add --attr count=x", "count"),
        ("run dequant_swiglu_quant --attr groups=-1", "groups"),
        ("run arg_max_grad --cores 0", "--cores"),
        ("run arg_max_grad --bug typo", "row_stride"),
        ("run missing.py:OP", "missing.py"),
        ("run plain.py", "ODD, CRASH"),
        ("run broken.py:OP", "line 1"),
        ("sweep missing.csv", "missing.csv"),
        ("run loop.py", "cannot read loop.py"),
        ("run plain.py:ODD --output loop.py", "cannot write loop.py"),
        ("sweep sheet.csv --operator plain.py:ODD --junit plain.py", "overwrite"),
        ("sweep plain.py:ODD --cases 3 --attr typo=1", "typo"),
        pytest.param(f"sweep {'a' * 300}", "no operator", id="long name"),
        ("sweep nothing", "arg_max_grad"),
        ("sweep sheet.csv --junit sheet.csv", "overwrite"),
        ("sweep sheet.csv --only nobody", "nobody"),
        ("sweep sheet.csv --cases 5", "--cases"),
        ("sweep gelu --bug typo", "typo"),
        ("bugs typo", "row_stride"),
    ],
)
def test_bad_usage_exits_with_2_and_names_the_cause(line, named):
    np.save("wide.npy", np.zeros((2, 2)))
    np.save("objects.npy", np.array([{}]))
    Path("short.npy").write_bytes(Path("wide.npy").read_bytes()[:-1])
    Path("loop.py").symlink_to("loop.py")
    Path("broken.py").write_text("def (")
    Path("sheet.csv").write_text(SHEET)
    assert named in vreg(line, 2).stderr


def in_a_process(line, stdout, **environment):
    command = [sys.executable, "-m", "vreg", *shlex.split(line)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | environment)


@pytest.mark.parametrize("line", ["run softmax --output", "sweep plain.py:crash --cases 2 --junit"])
def test_a_closed_pipe_is_silent_and_costs_no_file(line):
    reader, writer = os.pipe()
    os.close(reader)
    result = in_a_process(f"{line} saved", writer)
    os.close(writer)
    assert b"Error" not in result.stderr and Path("saved").stat().st_size


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_exits_with_2():
    with open("/dev/full", "w") as full:
        result = in_a_process("--help", full)
    assert result.returncode == 2 and result.stderr.endswith(b"No space left on device\n")


def test_text_that_the_terminal_cannot_encode_is_escaped():
    Path("sheet.csv").write_text(
        'testcase_name,op_name,input_shapes,input_dtypes\n名é,conv,"(2,)",int8', "utf-8"
    )
    result = in_a_process("sweep sheet.csv", subprocess.PIPE, PYTHONIOENCODING="latin-1")
    assert result.returncode == 0 and b"\\u540d\xe9" in result.stdout


def test_sweep_writes_json_and_junit_and_keeps_text_as_text():
    Path("sheet.csv").write_text(SHEET)
    result = vreg("sweep sheet.csv --json --junit out.xml")
    good, odd = json.loads(result.stdout)
    assert good == {"case": "good", "verdict": "pass", "reason": ""} and "1/1" in result.stderr
    assert (odd["case"], odd["verdict"]) == ("[bold]<&\x1b[0m", "unsupported")
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("skipped"), suite.get("failures")) == ("2", "1", "0")
    assert suite[1].get("name") == r"[bold]<&\x1b[0m"
    assert r"unsupported [bold]<&\x1b[0m" in vreg("sweep sheet.csv").stdout


def test_a_bad_row_exits_with_2_after_the_others_ran():
    Path("sheet.csv").write_text(SHEET + "bad,gelu,((,float32,\n")
    output = vreg("sweep sheet.csv", 2).stdout
    assert "line 4, column input_shapes" in output and "1 pass" in output


def repeat_commands(output):
    return re.findall(r"To repeat a failure like it: vreg (.*)", output)


def test_a_sweep_finds_row_stride_and_shrinks_it():
    output = vreg("sweep arg_max_grad --bug row_stride --dtype float32 --cases 40 -j 1", 1).stdout
    command = repeat_commands(output)[0]
    report = json.loads(vreg(f"{command} --json", 1).stdout)
    assert report["fault"]["errcode"] == 340 and np.prod(report["inputs"]["var"]["shape"]) == 4


def test_a_sweep_finds_tmp_stride_and_shrinks_it():
    fixed = "--dtype bfloat16 --attr dst_type=int8 --cases 30 -j 1"
    command = repeat_commands(vreg(f"sweep dequant_swiglu_quant --bug tmp_stride {fixed}", 1).stdout)[0]
    report = json.loads(vreg(f"{command} --json", 1).stdout)
    assert report["fault"]["class"] == "OutOfBounds" and np.prod(report["inputs"]["x"]["shape"]) == 4


def test_a_sweep_shrinks_a_mismatch():
    (command,) = repeat_commands(vreg("sweep plain.py:ODD --cases 40 -j 1 --junit out.xml", 1).stdout)
    assert re.fullmatch("run plain.py:ODD --shape (2,1|9) --dtype float32 --cores 1", command)
    assert command in ElementTree.parse("out.xml").find("*/testcase/failure").text


def test_bugs_reports_what_was_caught():
    records = json.loads(vreg("bugs arg_max_grad --json").stdout)
    assert [(r["operator"], r["bug"], r["caught"], r["fixed_passes"]) for r in records] == [
        ("arg_max_grad", "row_stride", "AlignmentFault", True),
        ("arg_max_grad", "stream_round_down", "UninitializedRead", True),
        ("arg_max_grad", "ub_budget", "OutOfBounds", True),
    ]
    assert "vreg.Duplicate(assist + row * inner" in vreg("bugs row_stride").stdout


def test_every_installed_bug_is_caught_and_every_fix_passes():
    table = vreg("bugs").stdout
    assert re.search(r"reduce_sum +empty_workspace +UnwrittenOutput +passes", table)
    assert re.search(r"max_pool_grad_with_argmax +no_membar +HazardWarning +passes", table)


def test_bugs_fails_when_one_goes_unnoticed():
    records = json.loads(vreg("bugs plain.py:ODD --json", 1).stdout)
    assert [record["caught"] for record in records] == ["HazardWarning", None]


def test_the_manuals_operator_is_short_and_can_be_run_and_swept():
    source = re.search(r"```python\n(# scale\.py.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    assert source.count("\n") < 60
    Path("scale.py").write_text(source)
    vreg("run scale.py:SCALE --shape 3,1000 --attr factor=0.5")
    assert "40 pass" in vreg("sweep scale.py:SCALE --cases 40 --dtype float32 -j 1").stdout
