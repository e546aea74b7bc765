"""Programs with their own `main`, from Python and from the command line."""

import json
import re
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import vreg
from vreg.ascendc.advanced import tilings
from vreg.cli import main
from vreg.host import Crashed
from vreg.host.names import INCLUDE
from vreg.native.context import Line
from vreg.programs import Program, run_program
from vreg.programs.memory import Memory, gaps

CASES = Path(__file__).with_name("cases.asc")
EXAMPLE = Path(__file__).parents[2] / "examples/unit_rows.asc"


def case(name, side):
    return run_program(Program([CASES]), [name, side])


def cli(*words):
    return CliRunner().invoke(main, ["run", *map(str, words)], catch_exceptions=False)


def marked_line(name):
    lines = enumerate(CASES.read_text().splitlines(), 1)
    return next(number for number, line in lines if re.search(rf"// at: .*\b{name}\b", line))


@pytest.mark.parametrize(
    ("name", "error", "words", "printed"),
    [
        ("never_written", vreg.UnwrittenOutput, "bytes of `y` that were never written", "100..163"),
        ("tail", vreg.UnwrittenOutput, "The first is bytes 192..255", "100..163"),
        ("unwritten_between", vreg.UninitializedRead, "+ 132 bytes", "100..132"),
        ("device_copy", vreg.UninitializedRead, "+ 72 bytes", "100..0"),
        ("race", vreg.Race, "MTE2", "100..163"),
        ("kernel_past_end", vreg.OutOfBounds, "bytes 4..259 of its 256", "100..162"),
        ("past_end", vreg.OutOfBounds, "bytes 4..259 of its 256", "101..163"),
        ("after_free", vreg.OutOfBounds, "uses `x` after aclrtFree", "100..163"),
        ("kernel_after_free", vreg.OutOfBounds, "a read of `x` after aclrtFree", "100..163"),
        ("inner_free", vreg.OutOfBounds, "`y` + 4 bytes", "100..163"),
        ("kind", vreg.OutOfBounds, "its pointers go DEVICE_TO_DEVICE", "100..163"),
        ("room", vreg.OutOfBounds, "its target holds 255", "0..0"),
        ("threads", vreg.UnwrittenOutput, "The first is bytes 192..255", "0..63"),
        ("assertion", vreg.Fault, "`value != 13` failed", "7..163"),
        ("blocks", vreg.KernelError, "1 to 65535 blocks, not 0", "7..163"),
    ],
)
def test_a_mistake_is_reported_at_its_line(name, error, words, printed, capfd):
    found = case(name, "wrong").error
    assert type(found) is error and words in str(found)
    assert (found.filename, found.lineno) == (str(CASES), marked_line(name))
    assert capfd.readouterr().out == ""
    assert case(name, "right").status == 0
    assert capfd.readouterr().out == printed + "\n"


@pytest.mark.parametrize(
    ("name", "words"), [("padding", "bytes 244..255"), ("padded_block", "ends in undef")]
)
def test_padding_is_only_a_warning(name, words):
    with pytest.warns(vreg.HazardWarning, match=words):
        assert case(name, "wrong").status == 0
    assert case(name, "right").status == 0


def test_unwritten_bytes_can_be_allowed_and_hold_poison(capfd):
    with vreg.options(allow=[vreg.UnwrittenOutput]), pytest.warns(vreg.HazardWarning, match="allowed"):
        assert case("tail", "wrong").status == 0
    with vreg.options(checks=False):
        assert case("tail", "wrong").status == 0
    assert capfd.readouterr().out == f"100..{0xCDCDCDCD - 2**32}\n" * 2


@pytest.mark.parametrize(("name", "words"), [("dereference", "SIGSEGV"), ("host_memory", "host pointer")])
def test_a_crash_of_the_host_code_is_an_error(name, words):
    outcome = case(name, "wrong")
    assert isinstance(outcome.error, Crashed) and words in str(outcome.error) and outcome.status is None
    assert case(name, "right").status == 0


@pytest.mark.parametrize(
    ("name", "printed"),
    [("templates", f"{np.float16(-0.1):.8f}"), ("capture", "3100..163"), ("many", "100..163")],
)
def test_a_correct_case_prints_its_result(name, printed, capfd):
    assert case(name, "right").status == 0
    assert capfd.readouterr().out == printed + "\n"


def test_host_code_rounds_to_16_bits_as_numpy_does():
    halves = np.arange(0, 0x7C01, 7, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = halves + np.spacing(halves.astype(np.float16)).astype(np.float32) / 2
    drawn = np.random.default_rng(0).integers(0, 0x7F800000, 4000, np.uint32).view(np.float32)
    values = np.concatenate([halves, -ties, drawn, np.float32([65519, 65520, np.inf, 3.4e38])])
    command = [sys.executable, "-m", "vreg", "run", CASES, "--", "halves", "right"]
    printed = subprocess.run(command, input=values.tobytes(), capture_output=True, check=True).stdout
    half, brain, back = zip(*map(str.split, printed.decode().splitlines()), strict=True)
    with np.errstate(over="ignore"):
        expected = values.astype(np.float16)
    assert list(map(int, half)) == expected.view(np.uint16).tolist()
    assert list(map(int, brain)) == values.astype(ml_dtypes.bfloat16).view(np.uint16).tolist()
    assert list(map(float.fromhex, back)) == expected.tolist()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40), st.booleans())))
def test_written_ranges_agree_with_a_flag_for_each_byte(steps):
    memory, flags = Memory(), np.zeros(40, bool)
    memory.allocate(40, Line("", 0), "")
    (allocation,) = memory.allocations
    for *ends, defines in steps:
        start, end = sorted(ends)
        allocation.overwrite(start, end, np.array([[start, end]])[: int(defines)])
        flags[start:end] = defines
    missing = [at for start, end in gaps(allocation.history.written, 0, 40) for at in range(start, end)]
    assert missing == np.flatnonzero(~flags).tolist()


def test_the_example_runs_and_is_profiled(capfd):
    result = cli(EXAMPLE, "--profile", "--json", "--", "20")
    summary = json.loads(result.stdout)
    assert (result.exit_code, summary["verdict"]) == (0, "pass")
    assert capfd.readouterr().err == "all 20 rows add up to 1\n"
    assert [each["kernel"] for each in summary["launches"]] == [
        "each_row<256u, false>",
        "each_row<256u, true>",
    ]
    total = sum(each["microseconds"] for each in summary["launches"])
    assert total == pytest.approx(summary["profile"]["microseconds"]) and total > 0


def test_the_exit_status_tells_a_failure():
    result = cli(CASES, "--", "status", "wrong")
    assert result.exit_code == 1 and "exited with status 3" in result.stderr
    result = cli(CASES, "--", "past_end", "wrong")
    assert result.exit_code == 1 and f"cases.asc:{marked_line('past_end')}" in result.stderr
    assert cli(CASES, "--ub-size", 128, "--", "tail", "right").exit_code == 1
    assert cli(CASES, "--", "status", "right").exit_code == 0


def test_sources_are_linked_and_a_missing_one_is_named(tmp_path, capfd):
    kernel, caller = tmp_path / "kernel.asc", tmp_path / "main.asc"
    kernel.write_text("__global__ __vector__ void put(__gm__ int* to) { *to = VALUE; }")
    caller.write_text("""#include "acl/acl.h"
        __global__ __vector__ void put(__gm__ int*);
        int main() {
            int *device, value;
            aclrtMalloc((void**)&device, 4, ACL_MEM_MALLOC_HUGE_FIRST);
            put<<<1, 0>>>(device);
            aclrtMemcpy(&value, 4, device, 4, ACL_MEMCPY_DEVICE_TO_HOST);
            printf("%d", value);
        }""")
    (tmp_path / "vreg.toml").write_text("defines = {VALUE = 41}")
    assert cli(caller, "--source", kernel).exit_code == 0 and capfd.readouterr().out == "41"
    for source, words in ((caller, "no source defines `put`"), (kernel, "has no main()")):
        result = cli(source)
        assert result.exit_code == 2 and words in result.stderr and "--source" in result.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("int main() {\n return missing; }", "bad.asc:2"),
        ("__global__ void k() {}\nint main() { k<<<1>>(); }", "bad.asc:2: expected `>>>(`"),
        ('#include "absent.h"', "absent.h is missing"),
    ],
)
def test_a_program_that_does_not_build_is_refused(text, words, tmp_path):
    (tmp_path / "bad.asc").write_text(text)
    result = cli(tmp_path / "bad.asc")
    assert result.exit_code == 2 and words in result.stderr


def test_the_hosts_tiling_structs_have_the_kernels_fields():
    text = (INCLUDE / "library_tilings.h").read_text()
    found = re.findall(r"#define VREG_FIELDS\(X\)(.*?)VREG_TILING\((\w+)", text, re.DOTALL)
    assert len(found) == 10
    for fields, name in found:
        assert tuple(re.findall(r"X\(\w+, (\w+)\)", fields)) == getattr(tilings, name)._fields
