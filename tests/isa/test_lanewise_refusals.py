"""Types and options that the chip lacks are refused, with what it has instead."""

import csv

import numpy as np
import pytest
from cast_cases import PAIRS, cast_case, element_type
from lane_cases import ARITHMETIC, KINDS, MERGING, TYPES, arithmetic_step, has
from lane_rig import Case

import vreg
from vreg import Reg


@vreg.vf
def attempt(scalars, *, case):
    step, (a, b, c) = case
    dst, x, y = (
        Reg.RegTensor(a.dtype, a.trait),
        Reg.RegTensor(b.dtype, b.trait),
        Reg.RegTensor(c.dtype, c.trait),
    )
    step(dst, x, y, scalars, Reg.CreateMask(np.uint8), Reg.MaskReg())


def refusal(step, *kinds):
    case = step if isinstance(step, Case) else Case(step, tuple(KINDS[kind] for kind in (kinds * 3)[:3]))
    with pytest.raises(vreg.KernelError) as caught:
        attempt(np.ones(8, np.int16), case=case)
    return str(caught.value).partition("\n")[0]


@pytest.mark.parametrize("name", ARITHMETIC)
def test_a_missing_type_is_refused_with_the_list_of_those_that_exist(name):
    offered = {TYPES[kind].name for kind in ARITHMETIC[name].split()}
    for kind in [kind for kind in TYPES if not has(ARITHMETIC[name], kind)][-3:]:
        start, _, listed = refusal(arithmetic_step(name), kind).partition("; it has ")
        assert start == f"Reg.{name} has no {TYPES[kind].name} form"
        assert set(listed.split(", ")) == offered


@pytest.mark.parametrize("name", sorted(set(ARITHMETIC) - {"Add", "Max", "Min"}))
def test_only_add_max_and_min_merge(name):
    message = refusal(arithmetic_step(name, MERGING), ARITHMETIC[name].split()[0])
    assert message == f"Reg.{name} has no mode MERGING here; it has ZEROING"


def test_the_lists_of_types_and_old_names_are_the_vendors(shared):
    with open(shared / "chip/instructions.csv") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    known = {"bool": TYPES["bool"], "complex32": TYPES["c32"], "complex64": TYPES["c64"]}
    for name, kinds in ARITHMETIC.items():
        listed = {
            known.get(each) or element_type(each)
            for each in rows[name]["dtypes"].split("|")
            if ">" not in each
        }
        assert listed == {TYPES[kind] for kind in kinds.split()}, name
    others = ["Add.carry", "Sub.carry", "AddC", "SubC", "Compares", "Move", "ExpSub", "MulsCast"]
    for family in [*ARITHMETIC, *others]:
        if old_name := rows[family]["aliases"]:
            new = {
                each.define
                for each in getattr(Reg, family.partition(".")[0]).overloads
                if each.family == family
            }
            assert new and new <= {each.define for each in getattr(Reg, old_name).overloads}, family


def div(**options):
    return arithmetic_step("Div", Reg.DivSpecificMode(**options))


@pytest.mark.parametrize(
    "step, kinds, words",
    [
        (div(precisionMode=True), ["f16"], "no float16 form with precisionMode; it has float32, complex64"),
        (div(algo=vreg.DivAlgo.PRECISION_1ULP_FTZ_FALSE), ["i32"], "it has float16, float32"),
        (
            div(algo=vreg.DivAlgo.PRECISION_0ULP_FTZ_FALSE),
            ["c64"],
            "PRECISION_0ULP_FTZ_FALSE; it has float32",
        ),
        (div(algo=vreg.ExpAlgo.INTRINSIC), ["f32"], "no algo"),
        (div(algo=3), ["f32"], "no algo 3"),
        (div(mrgMode=MERGING), ["f32"], "no mrgMode MERGING here; it has ZEROING"),
        (arithmetic_step("Sqrt", Reg.SqrtSpecificMode(precisionMode=True)), ["f16"], "it has float32"),
        (arithmetic_step("Exp", Reg.DivSpecificMode()), ["f32"], "Reg.Exp does not take"),
        (arithmetic_step("Add"), ["i64", "i64x2"], "mix RegTraitNumOne and RegTraitNumTwo"),
        (arithmetic_step("Add"), ["i64", "i64", "i64x2"], "mix RegTraitNumOne and RegTraitNumTwo"),
        (arithmetic_step("Add"), ["f32", "i32"], "operands of one type"),
        (arithmetic_step("ShiftLeft"), ["u32"], "int32 counts, not uint32 and uint32"),
        (arithmetic_step("Abs"), ["f16", "c64"], "complex64 gives float32, not float16"),
        (arithmetic_step("Abs"), ["i32", "f32"], "float32 gives float32, not int32"),
        (lambda d, x, y, s, m, c: Reg.ExpSub(d, x, y, m), ["f32", "bf16", "bf16"], "float16 or float32"),
        (
            lambda d, x, y, s, m, c: Reg.MulsCast(d, x, 1, m, layout=Reg.RegLayout.TWO),
            ["f16", "f32"],
            "ZERO, ONE",
        ),
        (
            lambda d, x, y, s, m, c: Reg.Move(d, x, m, mode=Reg.MaskMergeMode.ZEROING),
            ["f32"],
            "it has MERGING",
        ),
        (
            lambda d, x, y, s, m, c: Reg.Duplicate(d, x, m, pos=Reg.HighLowPart.HIGHEST),
            ["f32"],
            "it has LOWEST",
        ),
        (
            lambda d, x, y, s, m, c: Reg.Truncate(d, x, m, roundMode=vreg.RoundMode.CAST_ODD),
            ["f32"],
            "CAST_TRUNC",
        ),
        (lambda d, x, y, s, m, c: Reg.Add(c, d, x, y, m), ["i16"], "it has int32, uint32"),
    ],
)
def test_a_wrong_option_or_operand_is_named(step, kinds, words):
    assert words in refusal(step, *kinds)


@pytest.mark.parametrize(
    "case, words",
    [
        (cast_case("uint32_t", "float", "CAST_RINT"), "it converts uint32 to uint8, int16, uint16"),
        (cast_case("uint64_t", "float", "CAST_RINT"), "converts nothing from uint64"),
        (cast_case("float", "fp8_e5m2_t", "CAST_FLOOR"), "no roundMode CAST_FLOOR; it has CAST_RINT"),
        (cast_case("float", "bfloat16_t", "CAST_NONE"), "no roundMode CAST_NONE"),
        (cast_case("float", "hifloat8_t", "CAST_RINT"), "it has CAST_ROUND, CAST_HYBRID"),
        (cast_case("half", "float", "UNKNOWN", layout=2), "no layoutMode TWO here; it has ZERO, ONE"),
        (cast_case("half", "float", "UNKNOWN", layout=-1), "no layoutMode UNKNOWN"),
        (
            cast_case("half", "float", "UNKNOWN", layout=1, merge="MERGING"),
            "no layoutMode ONE here; it has ZERO",
        ),
        (cast_case("half", "float", "UNKNOWN", merge="UNKNOWN"), "it has ZEROING, MERGING"),
        (
            cast_case("int4x2_t", "half", "UNKNOWN", merge="MERGING"),
            "no mrgMode MERGING here; it has ZEROING",
        ),
    ],
)
def test_a_cast_that_the_chip_lacks_is_refused(case, words):
    assert words in refusal(case)


@pytest.mark.parametrize("source", sorted({source for source, _ in PAIRS}))
def test_no_source_converts_to_more_than_the_vendor_lists(source):
    listed = refusal(cast_case(source, "uint64_t", "CAST_RINT")).rpartition(" to ")[2]
    assert len(listed.split(", ")) == sum(each == source for each, _ in PAIRS)
