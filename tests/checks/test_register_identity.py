"""Each register of a vector function is itself, wherever it was made and however many there are."""

import numpy as np
import pytest
from checks.support import I32, LOAD, STORE, numbers, raises

import vreg
from vreg import Reg

both_modes = pytest.mark.parametrize("step", [False, True])


@vreg.callee
def loaded(source):
    v = Reg.RegTensor(I32)
    Reg.LoadAlign(v, source)  # fault
    return v


@vreg.vf
def RelayVF(dst, src, tmp, barrier):
    Reg.StoreAlign(tmp, loaded(src), Reg.CreateMask(I32))
    if barrier:
        Reg.LocalMemBar(STORE, LOAD)
    Reg.StoreAlign(dst, loaded(tmp), Reg.CreateMask(I32))


@both_modes
def test_a_callee_makes_another_register_at_each_call(step):
    dst = numbers(64)
    with vreg.options(step=step):
        RelayVF(dst, -numbers(64), numbers(64), True)
        with raises(vreg.Race, "a load may overtake an earlier store of `tmp`"):
            RelayVF(dst, numbers(64), numbers(64), False)
    assert dst.tolist() == (-numbers(64)).tolist()


@vreg.callee
def two(rows):
    return loaded(rows), loaded(rows + 64)


@vreg.callee
def eight(rows):
    return two(rows) + two(rows + 128) + two(rows + 256) + two(rows + 384)


@vreg.callee
def twenty_four(rows):
    return eight(rows) + eight(rows + 512) + eight(rows + 1024)


SUMMED = (1, 47, 50, 64, 71)


@vreg.vf
def SumOverRowVF(rows, out, target):
    """Seventy-two rows are used, each through its own register. A sum of five replaces row `target`."""
    registers = twenty_four(rows) + twenty_four(rows + 1536) + twenty_four(rows + 3072)
    total, every = Reg.RegTensor(I32), Reg.CreateMask(I32)
    Reg.Duplicate(total, 0)
    for register in registers:
        Reg.Add(total, total, register, every)
    Reg.StoreAlign(out, total, every)
    Reg.Duplicate(total, 0)
    for _ in range(2):
        for row in SUMMED:
            Reg.Add(total, total, registers[row], every)
    Reg.StoreAlign(rows + 64 * target, total, every)  # fault


@pytest.mark.parametrize("step, targets", [(False, range(72)), (True, (2, 50, 63))])
def test_a_store_follows_only_its_own_sources_among_many_registers(step, targets):
    for target in targets:
        rows = numbers(72 * 64).reshape(72, 64)
        wanted = 2 * rows[list(SUMMED)].sum(axis=0)
        with vreg.options(step=step):
            if target in SUMMED:
                SumOverRowVF(rows, numbers(64), target)
                assert rows[target].tolist() == wanted.tolist()
            else:
                with raises(vreg.Race, f"byte {256 * target}\\)"):
                    SumOverRowVF(rows, numbers(64), target)


def test_a_function_may_have_over_a_thousand_sites():
    columns, rows = tuple(range(40)), tuple(range(28))

    @vreg.vf
    def number(out):
        for row in rows:
            for column in columns:
                out.SetValue(40 * row + column, column)

    out = numbers(28 * 40)
    with vreg.options(checks=False):  # it compiles four times as fast
        number(out)
    assert out.tolist() == list(columns) * 28


def test_many_stores_of_constants_meet_only_their_own_register(tmp_path):
    """In C++, whose declarations are what tells registers apart."""
    declared = "".join(f"Reg::RegTensor<int32_t> r{i}; Reg::Duplicate(r{i}, {i});\n" for i in range(64))
    stores = "".join(f"Reg::StoreAlign(y + {64 * i}, r{i}, all);\n" for i in range(64))
    (tmp_path / "many.h").write_text(
        "using namespace AscendC;\n__simd_vf__ inline void Many(__ubuf__ int32_t* y, int row) {\n"
        f"Reg::MaskReg all = Reg::CreateMask<int32_t>();\n{declared}{stores}"
        "Reg::StoreAlign(y + 64 * row, r63, all);\n}\n"
    )
    many, y = vreg.load_cpp(tmp_path / "many.h", "Many"), numbers(64 * 64)
    many(y, 63)
    assert y.tolist() == np.repeat(range(64), 64).tolist()
    for row in range(63):
        with raises(vreg.Race, "a store may overtake an earlier store", at=None):
            many(y, row)
