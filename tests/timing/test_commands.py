"""`vreg run --profile`, `vreg bench merge-modes` and the accuracy benchmarks."""

import csv
import io
import json
import shlex

import numpy as np
import pytest
from click.testing import CliRunner

import vreg
from bench import case_functions, chip_accuracy, cycle_accuracy
from vreg.cli import main

SMALL = "bench merge-modes --dtype float32 --elements 65536"


def run(line, status=0, command=main):
    result = CliRunner().invoke(command, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_run_prints_the_profile_and_saves_the_trace(tmp_path):
    text = run(f"run arg_max_grad --profile --trace {tmp_path}/trace.json").stdout
    profile = json.loads(run("run arg_max_grad --profile --json").stdout)["profile"]
    assert f"\n{profile['cycles']:,} modelled cycles" in text and "DataCopyPad" in text
    entries = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(entry["args"].get("bursts", 0) for entry in entries) >= profile["bursts"] > 0
    assert "modelled" not in run("run arg_max_grad").stdout
    assert "overwrite" in run(f"run arg_max_grad --trace {tmp_path}/a --output {tmp_path}/a", 2).stderr


def test_run_compares_each_line_with_a_saved_run(tmp_path):
    path = tmp_path / "saved.json"
    path.write_text(run("run arg_max_grad --profile --json").stdout)
    assert "(+0, +0.0%); no line has changed" in run(f"run arg_max_grad --against {path}").stdout
    saved = json.loads(path.read_text())
    lines = saved["profile"]["lines"]
    for line in lines:
        line["lineno"] += 100  # moved lines are still the same lines
    first, last = lines[0], lines[-1]
    first["cycles"] += 70_000
    lines.append(last | {"source": "gone \x1b[2J", "cycles": 5})
    path.write_text(json.dumps(saved))
    found = json.loads(run(f"run arg_max_grad --against {path} --json").stdout)["comparison"]["lines"]
    changed = [(x["before"], x["after"], x["text"]) for x in found if x["before"] != x["after"]]
    assert changed == [
        (first["cycles"], first["cycles"] - 70_000, first["source"]),
        (5, None, "gone \x1b[2J"),
    ]
    text = run(f"run arg_max_grad --against {path}").stdout
    assert "-70,000" in text and r"gone \x1b[2J" in text
    assert "overwrite" in run(f"run arg_max_grad --against {path} --trace {path}", 2).stderr


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", '{"profile": {"cycles": "9", "functions": [], "lines": []}}', "[" * 10**5],
    ids=len,
)
def test_run_refuses_a_file_that_is_no_saved_profile(tmp_path, text):
    (tmp_path / "saved.json").write_text(text)
    assert "is not the output of" in run(f"run arg_max_grad --against {tmp_path}/saved.json", 2).stderr


def test_merge_modes_runs_every_usable_mode_and_marks_upstreams(tmp_path):
    rows = json.loads(run(f"{SMALL} --inner 5,8 --inner 64 --json --plot {tmp_path}/modes.png").stdout)
    modes = [
        (row["inner"], row["variant"], row["upstream"]) for row in rows if row["comparison"] == "merge mode"
    ]
    assert [mode[:2] for mode in modes if mode[2]] == [(5, "pad"), (8, "fill"), (64, "direct")]
    assert len(modes) == 2 + 4 + 4
    others = {"buffering", "row numbers", "axis index", "tail mask"}
    assert {row["comparison"] for row in rows} == {"merge mode", *others}
    assert all(row["low"] <= row["cycles"] <= row["high"] for row in rows)
    assert rows[0]["low"] < rows[0]["cycles"] and rows[0]["short_bursts"] == rows[0]["bursts"]
    assert (tmp_path / "modes.png").read_bytes().startswith(b"\x89PNG")


def test_merge_modes_gives_the_same_cycles_as_csv_and_as_a_table():
    line = f"{SMALL} --inner 16 --no-others"
    rows, table = list(csv.DictReader(io.StringIO(run(f"{line} --csv").stdout))), run(line).stdout
    assert [row["variant"] for row in rows] == ["pad", "direct", "fill", "stream"]
    assert all(f" {int(row['cycles']):,} " in table for row in rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--inner 0", "list of sizes"),
        ("--inner eight", "list of sizes"),
        ("--dtype int64", "dtype must be one of"),
        ("--json --csv", "choose one"),
        ("--plot modes.txt", "must end in"),
        ("--plot missing/modes.png", "cannot write"),
        ("--rows 99999999", "at most"),
    ],
)
def test_merge_modes_refuses_bad_options(options, message):
    assert message in run(f"bench merge-modes {options}", 2).stderr


def access(op, buf, offset=0, **fields):
    return {"op": op, "dtype": "f32", "mem": {"buf": buf, "offset": offset, "strides": []}, **fields}


def test_a_case_needs_only_its_id_buffers_and_body(tmp_path):
    body = [
        access("LoadAlign", "x", dst=["a"], src=[]),
        access("LoadAlign", "x", 256, dst=["b"], src=[]),
        {"op": "Add", "dtype": "f32", "dst": ["c"], "src": ["a", "b"]},
        access("StoreAlign", "y", dst=[], src=["c"]),
    ]
    cases = [
        {"id": "add", "buffers": ["x", "y"], "body": body},
        {"id": "odd", "buffers": [], "body": [{"op": "?"}]},
    ]
    (tmp_path / "cases.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, cases)), "utf-8")
    result = run(f"{tmp_path}/cases.jsonl --json", 1, cycle_accuracy.main)
    assert json.loads(result.stdout) == {"add": 53, "odd": None} and "unknown op" in result.stderr


def every_op(dtype):
    for op, form in case_functions.FORM.items():
        names = {"V": "v", "v": "v", "M": "m", "m": "m"}
        dst, src = ([names[x] + str(i) for i, x in enumerate(form) if x in kinds] for kinds in ("VM", "vm"))
        src = [name + "in" for name in src]
        node = {"op": op, "dtype": dtype, "dst": dst, "src": src, **({"mask": "p"} if "p" in form else {})}
        yield node | ({"mem": {"buf": "x", "offset": 0, "strides": []}} if "a" in form else {})


def every_dist(dtype):
    for op, modes in case_functions.DISTS.items():
        for mode in modes:
            if mode.name not in {"LoadMask": ["DIST_PACK"], "StoreMask": ["DIST_US", "DIST_DS"]}.get(op, ()):
                yield access(op, "x", dtype=dtype, dist=mode.name.removeprefix("DIST_"), dst=[], src=[])


@pytest.mark.parametrize("dtype", ["f16", "s8", "u32"])
def test_every_op_and_mode_of_the_case_format_runs(dtype):
    body = [*every_op(dtype), *every_dist(dtype)]
    with vreg.profile() as profile:
        case_functions.run_case({"buffers": ["x"], "body": body})
    assert profile.instructions == len(body)


def test_the_published_cases_are_predicted(shared):
    with open(shared / "timing" / "vf_cycles.jsonl", encoding="utf-8") as file:
        cases = [
            case for case in cycle_accuracy.read(file) if case["group"] in ("pto_tiles", "devkit_silicon")
        ]
    errors = [abs(cycle_accuracy.predict(case) / case["cycles"] - 1) for case in cases[::3]]
    assert np.mean(errors) < 0.04 and max(errors) < 0.15


def test_softmax_is_near_its_time_on_the_chip(shared):
    with open(shared / "timing" / "silicon.csv", encoding="utf-8") as file:
        (row,) = (row for row in csv.DictReader(file) if (row["kernel"], row["variant"]) == ("softmax", "VF"))
    times = chip_accuracy.compare(row, chip_accuracy.PORTS["softmax", "VF"])
    for ours, chip in (times["task_us"], times["vec_us"]):
        assert ours == pytest.approx(chip, rel=0.15)


def test_a_cpp_function_takes_as_long_as_its_python_twin(tmp_path):
    (tmp_path / "twin.h").write_text("""
        #include "kernel_operator.h"
        using namespace AscendC;
        __simd_vf__ inline void Twin(__ubuf__ float* x, uint16_t trips) {
            Reg::RegTensor<float> v;
            Reg::MaskReg every = Reg::CreateMask<float>();
            #pragma unroll 4
            for (uint16_t i = 0; i < trips; ++i) {
                Reg::LoadAlign(v, x + i * 64);
                Reg::Exp(v, v, every);
                Reg::Adds(v, v, 1.0f, every);
                Reg::StoreAlign(x + i * 64, v, every);
            }
        }""")

    @vreg.vf
    def twin(x, trips):
        v, every = vreg.Reg.RegTensor(np.float32), vreg.Reg.CreateMask(np.float32)
        for i in vreg.unroll(trips, 4):
            vreg.Reg.LoadAlign(v, x + i * 64)
            vreg.Reg.Exp(v, v, every)
            vreg.Reg.Adds(v, v, 1.0, every)
            vreg.Reg.StoreAlign(x + i * 64, v, every)

    found = []
    for function in (twin, vreg.load_cpp(tmp_path / "twin.h", "Twin")):
        with vreg.profile() as profile:
            function(np.zeros(6400, np.float32), 100)
        found.append((profile.cycles, profile.instructions, profile.summary.lines[0].source[:8]))
    assert found[0][:2] == found[1][:2] and found[1][2] == "Reg::Exp"
