"""Each barrier, fence and atomic of the test kernels is deleted in turn, and a fault must follow.

The places are found in the source, so a new one is covered too. An atomic becomes a plain read and write.
"""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import vreg

PYTHON, CPP = (Path(__file__).with_name(name) for name in ("simt_patterns.py", "simt_kernels.cpp"))
DELETIONS = {
    PYTHON: {
        r"Simt\.Thread(Barrier|Fence)\(\)|vreg\.SyncAll\(\)|vreg\.PipeBarrier\(.*\)": "pass",
        r"Simt\.AtomicExch\((.*), (.*)\)": r"(\1).SetValue(0, \2)",
        r"Simt\.AtomicAdd\((.*), (.*)\)": r"(\1).SetValue(0, (\1).GetValue(0) + \2)",
    },
    CPP: {r"(asc_|__)syncthreads\(\)": "", r"asc_atomic_add\((.*), (.*)\)": r"*(\1) += \2"},
}
ANY_PLACE = re.compile(r"(?:Barrier|Fence|SyncAll|Atomic\w+|syncthreads|threadfence\w*|atomic_\w+)\(")
FUNCTION = re.compile(r"^(?:def|\S.* void) (\w+)\(", re.MULTILINE)
NEEDLESS = {"two_barriers"}  # it has no access to order
INDEX = np.arange(128, dtype=np.int32) % 5


def zeros(size, dtype=np.int32):
    return np.zeros(size, dtype)


def between_copies(k):
    for cores in (1, 2):
        k["between_copies"][cores](vreg.Out(zeros(64)), vreg.Out(zeros(64)), 0)


# A correct run that reaches each function.
RUNS = {
    "two_sites": lambda k: k["two_sites"][1, 64](zeros(64), 6, 0),
    "count": lambda k: k["count"][1, 128](zeros(5), INDEX, 0),
    "mark_once": lambda k: k["mark_once"][2, 64](zeros(5), INDEX),
    "publish": lambda k: k["publish"][1, 64](zeros(33), zeros(1), 0),
    "uneven": lambda k: k["uneven"][1, 64](zeros(200), 100),
    "tree": lambda k: k["tree_sum"][2](zeros(256), zeros(2), 128, 0),
    "between_copies": between_copies,
    "order": between_copies,
    "total": lambda kernel: kernel[2, 128](zeros(1024, np.float32), zeros(1, np.float32), 1),
    "mirror": lambda kernel: kernel[1, 64, 256](zeros(64), 0),
    "tally": lambda kernel: kernel[1, 40](zeros(40), 1),
}


def mutants():
    for path, deletions in DELETIONS.items():
        text = path.read_text()
        places = [(found, new) for old, new in deletions.items() for found in re.finditer(old, text)]
        assert len(places) == len(ANY_PLACE.findall(text)), f"{path.name} has a call that needs a deletion"
        for found, new in places:
            before, after = text[: found.start()], text[found.end() :]
            name, line = FUNCTION.findall(before)[-1], before.count("\n") + 1
            if name not in NEEDLESS:
                yield pytest.param(path, name, before + found.expand(new) + after, id=f"{name}:{line}")


def load(path, name):
    return runpy.run_path(str(path)) if path.suffix == ".py" else vreg.load_cpp(path, name)


@pytest.mark.parametrize(("path", "name", "text"), list(mutants()))
def test_a_deletion_is_caught(path, name, text, tmp_path):
    RUNS[name](load(path, name))
    mutant = tmp_path / path.name
    mutant.write_text(text)
    with pytest.raises((vreg.Race, vreg.UninitializedRead)):
        RUNS[name](load(mutant, name))
