"""Random scalar C++ agrees with a native build, and wild pointers harm nothing."""

import ctypes
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from cpp import random_programs

import vreg
from vreg.host import compiler


def compare_with_native(folder, seeds):
    path, library = folder / "random.cpp", folder / f"random{seeds[0]}.so"
    path.write_text(random_programs.source(seeds))
    options = ["-std=c++17", "-w", "-ffp-contract=off", "-D__global__=", "-shared", "-fPIC"]
    subprocess.run([*compiler.find_compiler().command, *options, path, "-o", library], check=True)
    native, kernel = ctypes.CDLL(library).run, vreg.load_cpp(path, "run")
    rng = np.random.default_rng(seeds[0])
    for seed in seeds:
        for _ in range(20):
            given = rng.integers(0, 2**64, 8, np.uint64) >> rng.integers(0, 64, 8, np.uint64)
            wanted, got = np.zeros((2, 6), np.uint64)
            native(seed, wanted.ctypes, given.ctypes)
            kernel[1](seed, vreg.Out(got), given)
            assert got.tolist() == wanted.tolist(), seed


def test_random_programs_agree_with_a_native_build(tmp_path):
    compare_with_native(tmp_path, range(4))


def wild_number(rng):
    bit = 1 << int(rng.integers(64))
    choices = [0, int(rng.integers(80)), int(rng.integers(1 << 18)), bit, bit - 1, int(rng.integers(1 << 63))]
    return choices[rng.integers(len(choices))] * int(rng.choice([1, 1, -1])) % 2**64


@pytest.mark.filterwarnings("ignore::vreg.HazardWarning")
@pytest.mark.parametrize("checks", [True, False])
def test_wild_pointers_and_indices_touch_only_the_arguments(checks):
    kernel, rng = vreg.load_cpp(Path(__file__).with_name("wild.cpp"), "wild"), np.random.default_rng(checks)
    memory, outcomes = np.full(3 * 4096, 0x5A, np.uint8), Counter()
    y, outside = memory[4096:8192], np.delete(np.arange(memory.size), slice(4096, 8192))
    for _ in range(4000):
        numbers = [wild_number(rng) for _ in range(3)]
        numbers[0] = memory.ctypes.data if rng.random() < 0.05 else numbers[0]
        try:
            with vreg.options(checks=checks):
                kernel[1](y, *map(int, rng.integers([16, 6, 3])), *map(np.uint64, numbers))
            outcomes["ran"] += 1
        except (vreg.Fault, vreg.KernelError, vreg.NotModelled) as fault:
            outcomes[type(fault)] += 1
    assert (memory[outside] == 0x5A).all()
    assert min(outcomes["ran"], outcomes[vreg.OutOfBounds]) > 200, outcomes
