"""The host's tiling functions give what the calls need."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from advanced.staging import at, check

import vreg

F32 = np.float32


@pytest.fixture(scope="module")
def printed():
    command = [sys.executable, "-m", "vreg", "run", Path(__file__).with_name("tilings.asc")]
    lines = map(str.split, subprocess.check_output(command, text=True).splitlines()[:5])
    return {name: (int(scratch), [*map(int, words)]) for name, scratch, *words in lines}


def test_a_transpose_runs_in_the_least_scratch(printed):
    scratch, words = printed["transpose"]
    tiling, kind = vreg.ConfusionTransposeTiling(*words), vreg.TransposeType.TRANSPOSE_NZ2ND_0213
    x = np.arange(3072, dtype=F32).reshape(2, 3, 16, 32)

    def body(y, x, tmp, *_):
        vreg.Transpose(at(y, 0, F32), at(x, 0, F32), tmp, kind, tiling)

    check(body, [np.stack(np.split(x, 2, -1), -3)], [x.swapaxes(1, 2)], scratch=scratch)


def test_the_fields_that_the_calls_read(printed):
    assert (printed["flash"][0], printed["flash"][1][:2]) == (4 * 3 * (64 + 704 + 8), [3, 704])
    scratch, words = printed["gradient"]
    assert (scratch, words[1:4]) == (2 * 4 * 72, [1, 5, 72])
    assert words[-2:] == list(F32([1 / 72, 2 / 72]).view(np.uint32))
    assert (printed["deep"][0], printed["deep"][1][:4]) == (True, [2, 3, 64, 64])
    assert printed["pad"][1][:3] == [4, 24, 19]
