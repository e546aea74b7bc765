"""The table of instructions against the vendor's list, and the files that are generated from it."""

import csv
import re
import runpy
from pathlib import Path

import pytest

from bench import instructions
from vreg import Reg
from vreg.dtypes import VENDOR_NAMES
from vreg.emit.table import TABLE

TYPES = {name: dtype for dtype, name in VENDOR_NAMES.items()}
# The vendor's source takes any type of the right size for these, although its pages list fewer.
BY_SIZE = ("Gather", "Scatter", "Select", "Duplicate", "Duplicate.reg", "Interleave", "DeInterleave")


@pytest.fixture(scope="module")
def rows(shared):
    with open(shared / "chip" / "instructions.csv", newline="") as file:
        return list(csv.DictReader(file))


def family_of(row):
    """Reductions are listed by type, which the table takes as an option."""
    return re.sub(r"\.(SUM|MAX|MIN)$", "", row["name"])


def overloads(name, row):
    assert getattr(Reg, name) is TABLE[name]
    return [overload for overload in TABLE[name].overloads if overload.family == family_of(row)]


def listed_types(row):
    """The destination types of a row."""
    found = set()
    for word in row["dtypes"].split("|"):
        if re.fullmatch(r"b\d+", word):
            found |= {dtype for dtype in VENDOR_NAMES if 8 * dtype.itemsize == int(word[1:])}
        elif word not in ("", "MaskReg", "see:casts.csv"):
            found.add(TYPES[word.rpartition("->")[2]])
    return found


def test_every_family_is_in_the_table_and_no_other(rows):
    assert len(rows) == 104
    assert {overload.family for each in TABLE.values() for overload in each.overloads} == set(
        map(family_of, rows)
    )
    assert set(TABLE) == {
        name for row in rows for name in (row["name"].partition(".")[0], row["aliases"]) if name
    }


def test_every_family_has_its_types_under_its_name_and_its_old_name(rows):
    for row in rows:
        wanted = set().union(*(listed_types(other) for other in rows if family_of(other) == family_of(row)))
        for name in filter(None, (row["name"].partition(".")[0], row["aliases"])):
            assert overloads(name, row), (name, row["name"])
            for overload in overloads(name, row) if wanted else ():
                taken = set(overload.dtypes)
                assert taken >= wanted if row["name"] in BY_SIZE else taken == wanted, (name, row["name"])


def test_every_load_and_store_has_the_listed_forms_and_modes(rows):
    for row in rows:
        if row["name"].startswith(("Load", "Store")):
            forms = overloads(row["name"].partition(".")[0], row)
            assert len(forms) == row["arguments"].count(";") + 1, row["name"]
            for overload in forms:
                modes = {dist.name for dist in overload.options.get("dist", ())}
                assert modes == set(re.findall(r"DIST_\w+", row["template_options"])), row["name"]


def test_the_reference_page_and_the_stub_are_current():
    generator = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "generate.py"))
    for path, make in generator["FILES"].items():
        assert path.read_text(encoding="utf-8") == make(), (
            f"{path.name} is stale: run python docs/generate.py"
        )


def test_the_benchmark_has_a_case_for_every_family():
    timed = {family_of({"name": case.family}) for case in instructions.cases()}
    assert timed | {"GetSpr"} == {overload.family for each in TABLE.values() for overload in each.overloads}
