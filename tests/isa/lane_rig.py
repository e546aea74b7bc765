"""Runs lanewise instructions on raw registers.

One vector function holds many cases and picks one at run time, so that its loads and stores compile once.
"""

from typing import Any, NamedTuple

import numpy as np

import vreg
from vreg import Reg

ONE, TWO = Reg.RegTraitNumOne, Reg.RegTraitNumTwo
# The rows of a round. Registers take two, for pairs; masks have a byte for each bit.
ROWS = {"x": 0, "y": 2, "old": 4, "mask": 6, "carry": 7, "holes": 8, "shown": 9}
INPUT_ROWS, OUTPUT_ROWS, ROUNDS = 12, 3, 64
WRAPPING = 1 << 60 | 1 << 59 | 1 << 48
SATURATING = 1 << 60 | 1 << 53


class Kind(NamedTuple):
    dtype: Any
    trait: Any = ONE

    @property
    def width(self):
        return np.dtype(self.dtype).itemsize // self.trait.value

    def rows(self, values):
        """Elements as the bytes of each round's registers."""
        return (
            values.view(np.uint8).reshape(-1, 256 // self.width, self.trait.value, self.width).swapaxes(1, 2)
        )

    def elements(self, rows):
        planes = rows[:, : self.trait.value].reshape(len(rows), self.trait.value, -1, self.width)
        return planes.swapaxes(1, 2).ravel().view(self.dtype)


class Case(NamedTuple):
    """`step(dst, x, y, scalar, mask, carry)`, and the kinds of dst, x and y. The scalar is of x's type."""

    step: Any
    kinds: tuple


def typed(raw, first, kind):
    register = Reg.RegTensor(kind.dtype, kind.trait)
    for row, plane in enumerate(register.reg, first):
        Reg.Move(plane.view(np.uint8), raw[row])
    return register


def as_mask(flags):
    mask = Reg.MaskReg()
    Reg.Compares(mask, flags, 0, Reg.CreateMask(np.uint8), mode=vreg.CMPMODE.NE)
    return mask


def loaded(pointer):
    register = Reg.RegTensor(pointer.dtype)
    Reg.LoadAlign(register, pointer)
    return register


def run_case(out, rows, scalars, rounds, chosen, victim, cases):
    never_written, one, zero = Reg.RegTensor(np.uint8), Reg.RegTensor(np.uint8), Reg.RegTensor(np.uint8)
    Reg.Duplicate(one, 1)
    Reg.Duplicate(zero, 0)
    for i in range(rounds):
        p, raw = rows + i * 256 * INPUT_ROWS, ()
        for row in (0, 1, 2, 3, 4, 5, 6, 7, 8):
            raw += (loaded(p + 256 * row),)
        for row in (0, 2, 4, 6, 7):
            if row == victim:
                Reg.Move(raw[row], never_written, as_mask(raw[8]))
        mask, carry = as_mask(raw[6]), as_mask(raw[7])
        for number, (step, kinds) in enumerate(cases):
            if number == chosen:
                dst, x, y = typed(raw, 4, kinds[0]), typed(raw, 0, kinds[1]), typed(raw, 2, kinds[2])
                step(dst, x, y, scalars.ReinterpretCast(x.dtype), mask, carry)
                for row, plane in enumerate(dst.reg, 4):
                    Reg.Move(raw[row], plane.view(np.uint8))
        Reg.Select(raw[6], one, zero, carry)
        for row in (0, 1, 2):
            shown = as_mask(loaded(p + 256 * (9 + row)))
            Reg.StoreAlign(out + 256 * (i * OUTPUT_ROWS + row), raw[4 + row], shown)


class Result(NamedTuple):
    dst: np.ndarray
    carry: np.ndarray  # a flag for each bit


class Rig:
    def __init__(self, cases):
        self.cases, self.names = (table := tuple(cases.values())), list(cases)
        self.function = vreg.vf(lambda *arguments: run_case(*arguments, table))

    def run(self, name, x, y=None, old=None, mask=True, carry=False, scalar=None, ctrl=WRAPPING, **flaws):
        """`mask` and `carry` have a flag for each bit of each round.

        `victim` names an operand whose bytes are undefined where `holes` is set. `shown` limits the bytes of
        the three result rows that are stored.
        """
        number = self.names.index(name)
        kinds = self.cases[number].kinds
        rows = np.zeros((x.nbytes // 256 // kinds[1].trait.value, INPUT_ROWS, 256), np.uint8)
        for key, values, kind in zip(("old", "x", "y"), (old, x, y), kinds, strict=True):
            if values is not None:
                rows[:, ROWS[key] :][:, : kind.trait.value] = kind.rows(values).reshape(len(rows), -1, 256)
        for key, flags in {"mask": mask, "carry": carry, "holes": flaws.get("holes", False)}.items():
            rows[:, ROWS[key]] = flags
        rows[:, ROWS["shown"] :] = flaws.get("shown", True)
        scalars = np.zeros(8, np.uint8) if scalar is None else np.array([scalar]).view(np.uint8)
        out, victim = np.zeros((len(rows), OUTPUT_ROWS, 256), np.uint8), ROWS.get(flaws.get("victim"), -1)
        with vreg.options(chip=vreg.Chip(ctrl=ctrl)):
            for first in range(0, len(rows), ROUNDS):
                part, given = out[first : first + ROUNDS], rows[first : first + ROUNDS]
                self.function(part, given, scalars, len(part), number, victim)
        return Result(kinds[0].elements(out), out[:, 2].astype(bool))

    def undefined(self, name, x, **operands):
        """Whether any shown byte of the result is undefined."""
        try:
            self.run(name, x, **operands)
        except vreg.UninitializedRead:
            return True
        return False

    def assert_spoils(self, name, x, spoiled, **operands):
        """Exactly the `spoiled` bytes of the three result rows are undefined. It tries the first and last."""
        assert not self.undefined(name, x, shown=~spoiled, **operands), (name, operands["victim"])
        for byte in {*np.flatnonzero(spoiled)[:1], *np.flatnonzero(spoiled)[-1:]}:
            shown = np.arange(spoiled.size).reshape(spoiled.shape) == byte
            assert self.undefined(name, x, shown=shown, **operands), (name, operands["victim"], byte)


def random_masks(rounds, seed=0):
    """Arbitrary bits, most of them set, with one round full and one empty."""
    masks = np.random.default_rng(seed).random((rounds, 256)) < 0.8
    masks[0], masks[-1] = True, False
    return masks


def assert_same(got, want, *inputs, ulps=0, label=""):
    """The same values and signs of zero, or within `ulps`. NaNs match each other."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape), label
    if "complex" in got.dtype.name:
        part = f"f{got.itemsize // 2}"
        return assert_same(got.view(part), want.view(part), *(x.repeat(2) for x in inputs), label=label)
    a, b = (each.view(f"i{got.itemsize}").astype(np.int64) for each in (got, want))
    with np.errstate(invalid="ignore"):
        wrong = ~((a == b) | (got != got) & (want != want))
        if ulps:
            wrong &= ~((abs(a - b) <= ulps) & np.isfinite(want) & (want != 0))
    lane = wrong.argmax()
    shown = [each[lane] for each in inputs]
    assert not wrong.any(), f"{label}: lane {lane} of {shown} is {got[lane]}, not {want[lane]}"
