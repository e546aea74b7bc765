"""The cycle model's error on published vector functions, beside VfSimulator's.

python bench/cycle_accuracy.py CASES.jsonl [--json] [--each]
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import IO, Any

import click

if not __package__:  # run as a file rather than with -m
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import vreg
from bench.case_functions import Node, operations, run_case
from vreg.cli.output import print_json, print_table, printable, say

# These are in nearly every body, so they do not tell families apart.
COMMON = {"CreateMask", "UpdateMask", "LoadAlign", "StoreAlign", "Duplicate"}
# The families that the model was fitted on. The others were set aside before any fitting: in the order of
# sha256("950:" + family), each family was taken unless its group had already given a third of its cases.
# Only `held_registers` was chosen with all families in view.
FITTED = {
    "",
    "Abs+Adds+Div+Exp+Mul+Muls+Sub",
    "Add",
    "Add+Adds",
    "Add+Adds+LocalMemBar+Muls",
    "Add+Div+ExpSub+LocalMemBar+Max+ReduceMax+ReduceSum",
    "Add+LocalMemBar",
    "Add+Mul",
    "Adds",
    "Adds+Div+Exp+Mul+Muls",
    "Div",
    "LoadMask+Select",
    "Max",
    "Max+ReduceMax+StoreUnAlign+StoreUnAlignPost",
    "Mins",
    "Sqrt",
}


def predict(case: Node) -> int:
    with vreg.profile() as profile:
        run_case(case)
    return profile.cycles


def family(case: Node) -> str:
    """Cases that differ only in shape, type or unrolling are one family."""
    return "+".join(sorted({node["op"] for node, _ in operations(case["body"])} - COMMON))


def group(case: Node) -> str:
    return str(case.get("group", "cases"))


def errors(cases: list[Node], key: str) -> list[float]:
    return [abs(case[key] / case["cycles"] - 1) for case in cases if case.get(key) is not None]


def row(name: str, cases: list[Node]) -> list[Any]:
    cells: list[Any] = [name, len(cases)]
    for key in ("vreg", "vfsim_prediction"):
        found = errors(cases, key)
        cells += [len(found), *((f"{fmean(found):.1%}", f"{max(found):.1%}") if found else ("-", "-"))]
    return cells


def rows(cases: list[Node]) -> Iterator[list[Any]]:
    for name in dict.fromkeys(map(group, cases)):
        yield row(name, [case for case in cases if group(case) == name])
    yield row("all", cases)
    yield row("fitted on", [case for case in cases if family(case) in FITTED])
    yield row("held out", [case for case in cases if family(case) not in FITTED])
    for key, name in (("vfsim_prediction", "VfSimulator"), ("vfsim_newer_published", "its successor")):
        if predicted := [case for case in cases if case.get(key) is not None]:
            yield row(f"those of {name}", [case | {"vfsim_prediction": case[key]} for case in predicted])


def read(file: IO[str]) -> list[Node]:
    cases: dict[str, Node] = {}
    for number, line in enumerate(file, 1):
        try:
            if line.strip():
                case = json.loads(line)
                if missing := [key for key in ("id", "buffers", "body") if key not in case]:
                    raise ValueError(f"it has no {missing[0]}")
                if cases.setdefault(case["id"], case) is not case:
                    raise ValueError(f"the id {case['id']!r} is used twice")
        except (ValueError, TypeError) as error:
            raise click.UsageError(f"line {number} is not a case: {error}") from None
    return list(cases.values())


@click.command()
@click.argument("file", metavar="CASES.jsonl", type=click.File(encoding="utf-8-sig"))
@click.option("--json", "as_json", is_flag=True, help="Print only {id: predicted cycles}.")
@click.option("--each", is_flag=True, help="Print every case too.")
def main(file: IO[str], as_json: bool, each: bool) -> None:
    """Runs each case as a vector function under vreg.profile(), and compares the cycles."""
    cases = read(file)
    if not as_json and not all(case.get("cycles") for case in cases):
        raise click.UsageError("a case has no reference `cycles`; --json prints predictions alone")
    for case in cases:
        try:
            case["vreg"] = predict(case)
        except (vreg.KernelError, vreg.NotModelled, vreg.Fault, ValueError, LookupError, TypeError) as error:
            click.echo(printable(f"{case['id']} is not predicted: {type(error).__name__}: {error}"), err=True)
            case["vreg"] = None
    if as_json:
        print_json({case["id"]: case["vreg"] for case in cases})
    else:
        if each:
            keys = ("id", "cycles", "vreg", "vfsim_prediction")
            print_table(
                ("case", "reference", "vreg", "VfSimulator"), ([c.get(k) or "-" for k in keys] for c in cases)
            )
            say()
        headings = ("group", "cases", "vreg", "mean error", "max", "VfSimulator", "mean error", "max")
        print_table(headings, rows(cases))
    sys.exit(any(case["vreg"] is None for case in cases))


if __name__ == "__main__":
    main()
