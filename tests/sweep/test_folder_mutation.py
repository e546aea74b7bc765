"""The cases that a sweep of a folder draws, without building one."""

from vreg.folders.cases import FolderCase, Limits, Spec
from vreg.folders.mutation import Mutator
from vreg.host.definition import Attribute, Combination, Definition, Parameter
from vreg.sweep.jobs import Reach, Result
from vreg.sweep.trial import Verdict

DEFINITION = Definition(
    "Probe",
    (Parameter("x", "required"), Parameter("scale", "required")),
    (Parameter("y", "required"),),
    (
        Attribute("left", "Bool", False, False),
        Attribute("round_mode", "Int", False, 0),
        Attribute("axis", "Int", False, 0),
        Attribute("reduction", "String", False, "mean"),
    ),
    (Combination(("float32",) * 3, ("ND",) * 3),),
    True,
    None,
    None,
)
ROW = FolderCase("row", (Spec((5, 200), "float32"), Spec((100,), "float32")), attrs={"reduction": "sum"})
MOST = 2**18


def drawn(count, passes, has_switch=True, row=ROW, **given):
    fixed = {"dtype": None, "attrs": {}, "cores": None, "deterministic": False} | given
    mutator, cases = Mutator(DEFINITION, [row], Limits(2**30, MOST), 0, has_switch, **fixed), []
    for number in range(count):
        cases.append(case := mutator.draw())
        verdict = Verdict.PASS if passes(case) else Verdict.FAULT
        mutator.learn(case, Result(case.name, verdict, "", reach=Reach(number, frozenset(), (), {})))
    return cases


def is_first(case):
    return case.shapes == ROW.shapes and case.attrs == ROW.attrs


def test_a_sweep_varies_what_chooses_a_path():
    cases = drawn(300, is_first)
    values = {
        name: {x.attrs[name] for x in cases if name in x.attrs} for name in ("left", "round_mode", "axis")
    }
    assert values == {"left": {False, True}, "round_mode": {0, 1, 2, 3}, "axis": set()}
    assert {each.attrs["reduction"] for each in cases} == {"mean", "sum"}
    assert {each.cores for each in cases} >= {1, 2, 3, 56, 64, 72}
    assert 0 < sum(each.deterministic for each in cases) < len(cases)
    sizes = [each.inputs[0].size for each in cases]
    assert min(sizes) == 0 and 0.99 * MOST < max(sizes) <= MOST
    assert any(x[1] == 2 * scale[0] not in (0, 200) for x, scale in (each.shapes for each in cases))


def test_what_the_user_fixed_stays_and_an_unread_switch_stays_off():
    cases = drawn(100, is_first, has_switch=False, attrs={"left": True}, cores=5)
    assert {(each.attrs["left"], each.cores, each.deterministic) for each in cases} == {(True, 5, False)}
    assert all(each.deterministic for each in drawn(50, is_first, deterministic=True))


def test_a_failing_case_is_not_mutated_further():
    cases = drawn(300, lambda case: not case.deterministic)
    assert sum(each.deterministic for each in cases) < 0.4 * len(cases)


def test_a_number_of_bins_grows_with_its_indices_and_a_scalar_input_keeps_its_shape():
    inputs = Spec((50,), "int32", limits=(0, 10)), Spec((1,), "float32", limits=(0, 10))
    row = FolderCase("row", inputs, (Spec((11,), "float32"),), {"bins": 11})
    cases = drawn(100, lambda case: case.dtypes[0] == "int32", row=row)
    assert {each.inputs[1] for each in cases} == {inputs[1]}
    bins = [each.attrs["bins"] for each in cases]
    assert min(bins) == 11 and max(bins) > 2**16
    grown = [x for x in cases if x.dtypes[0] == "int32" and x.inputs[0].size >= 50]
    assert grown and all(each.inputs[0].limits == (0, each.attrs["bins"] - 1) for each in grown)
