"""Each fault that C++ can have is reported at its line, and its repaired twin runs clean."""

import inspect
from pathlib import Path

import numpy as np
import pytest

import vreg

HEADER = Path(__file__).with_name("faults.h")
FAULTS = {
    "Misaligned": vreg.AlignmentFault,
    "PastTheBuffer": vreg.OutOfBounds,
    "PastTheUb": vreg.OutOfBounds,
    "WildGather": vreg.OutOfBounds,
    "UnwrittenRegister": vreg.UninitializedRead,
    "UndefinedIndex": vreg.UninitializedRead,
    "NoBarrier": vreg.Race,
    "LostTail": vreg.UnwrittenOutput,
    "RawWrite": vreg.OutOfBounds,
    "RawRead": vreg.UninitializedRead,
    "MadeUpAddress": vreg.OutOfBounds,
    "LocalArray": vreg.OutOfBounds,
    "RegisterArray": vreg.OutOfBounds,
    "ZeroDivisor": ZeroDivisionError,
    "NoFlag": vreg.Race,
}


def marked(name):
    (lineno,) = [
        n for n, line in enumerate(HEADER.read_text().splitlines(), 1) if line.endswith(f"// {name}")
    ]
    return lineno


def run(name):
    y = np.empty(64, np.float32)
    vreg.load_cpp(HEADER, name)(vreg.Out(y), np.arange(128, dtype=np.float32))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_at_its_line_and_its_twin_is_clean(name):
    with pytest.raises(FAULTS[name]) as caught:
        run(f"{name}<true>")
    caught.match(f"faults.h:{marked(name)}")
    if FAULTS[name] not in (ZeroDivisionError, vreg.UnwrittenOutput):  # the second is found after the call
        assert (caught.value.filename, caught.value.lineno) == (str(HEADER), marked(name))
    run(f"{name}<false>")


def test_a_store_and_a_load_through_one_register_warn():
    with pytest.warns(vreg.HazardWarning, match=f"faults.h:{marked('SameRegister')}"):
        run("SameRegister<true>")
    run("SameRegister<false>")


@pytest.mark.parametrize("name", ["MadeUpAddress", "LocalArray"])
def test_the_host_stays_safe_without_checks(name):
    with vreg.options(checks=False), pytest.raises(vreg.OutOfBounds):
        run(f"{name}<true>")


@pytest.mark.parametrize(("chain", "step"), [(["Put", "Fill"], True), (["Put", "Fill", "Wrapper"], False)])
def test_a_report_gives_the_calling_lines_in_cpp_and_in_python(chain, step):
    function = vreg.load_cpp(HEADER, chain[-1])

    @vreg.kernel
    def twice(offset):
        pipe, buffer = vreg.TPipe(), vreg.TBuf()
        pipe.InitBuffer(buffer, 512)
        function(buffer.Get(np.float32), 0)
        function(buffer.Get(np.float32), offset)

    second_call = inspect.currentframe().f_lineno - 2
    with vreg.options(step=step), pytest.raises(vreg.AlignmentFault) as caught:
        twice[1](1)
    places = [f"faults.h:{marked(name)}" for name in chain] + [f"test_cpp_faults.py:{second_call}"]
    positions = [str(caught.value).index(place) for place in places]
    assert positions == sorted(positions)
    assert caught.value.errcode == 340
