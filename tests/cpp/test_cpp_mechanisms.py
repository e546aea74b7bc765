"""Each bug that upstream fixed is caught from C++ too, at the C++ line, and its repair runs clean."""

import functools
from pathlib import Path

import pytest
from checks.test_upstream_fixes import CASES

import vreg

SOURCE = Path(__file__).with_name("mechanisms.cpp")


@pytest.fixture(scope="module")
def kernel():
    return vreg.load_cpp(SOURCE, "run", defines={"CASES": ",".join(f"&Cases::{name}" for name in CASES)})


def marked(name):
    lines = SOURCE.read_text().splitlines()
    start = lines.index(f"    void {name}()")
    return next(i + 1 for i in range(start, len(lines)) if lines[i].endswith("// fault"))


class Chosen:
    def __init__(self, kernel, number):
        self.kernel, self.number = kernel, number

    def __getitem__(self, cores):
        return functools.partial(self.kernel[cores], self.number)


@pytest.mark.parametrize(("number", "name"), list(enumerate(CASES)), ids=list(CASES))
def test_the_bug_is_caught_at_its_line_and_the_repair_runs_clean(kernel, number, name):
    case = CASES[name]._replace(kernel=Chosen(kernel, number))
    with pytest.raises(case.fault, match=case.match) as caught:
        case.run(True)
    assert (caught.value.errcode, caught.value.core) == (case.errcode, case.core)
    if case.fault is not vreg.UnwrittenOutput:
        assert (caught.value.filename, caught.value.lineno) == (str(SOURCE), marked(name))
    case.check_repaired()
