"""A call that a plan settles has the verdict, the values and the effects of one checked access by access."""

import ctypes
import random
import runpy
import warnings
from collections import Counter

import numpy as np
import pytest
from checks.loop_nests import Cpp, source_of
from checks.loop_traps import TRAPS, copy, one_trap
from checks.support import I32, LOAD, STORE

import vreg
from vreg import Reg
from vreg.checks import ub_races
from vreg.checks.stamps import PAGE_BYTES
from vreg.launch import library
from vreg.state.accesses import memos_of, plan_of
from vreg.state.addresses import MARGIN
from vreg.state.codes import Use

SIZE = 2048  # elements in each of two buffers
CALL, COPY_IN, COPY_OUT, WAIT = range(4)
FIELDS = 10
WIDEN = Reg.CastTrait(
    Reg.RegLayout.ZERO, Reg.SatMode.UNKNOWN, Reg.MaskMergeMode.ZEROING, vreg.RoundMode.UNKNOWN
)


@vreg.callee
def new_buffer(pipe):
    buffer = vreg.TBuf()
    pipe.InitBuffer(buffer, 4 * SIZE)
    return buffer.Get(I32)


@vreg.callee
def pointer(buffers, number):
    return (buffers[0] if number < SIZE else buffers[1]) + (number if number < SIZE else number - SIZE)


@vreg.kernel
def interpret(result, data, table, steps, *, function):
    pipe = vreg.TPipe()
    buffers = new_buffer(pipe), new_buffer(pipe)
    for row in range(0, FIELDS * steps, FIELDS):
        step = table + row
        op, first, rows, width = step.GetValue(0), step.GetValue(1), step.GetValue(4), step.GetValue(5)
        p, pitch = pointer(buffers, first), step.GetValue(6)
        if op == CALL:
            q, r = pointer(buffers, step.GetValue(2)), pointer(buffers, step.GetValue(3))
            function(p, q, r, rows, width, pitch, step.GetValue(7), step.GetValue(8), step.GetValue(9))
        elif op == COPY_IN:
            shape = vreg.DataCopyExtParams(rows, 4 * width, 0, (pitch - width) // 8)
            vreg.DataCopyPad(p, data + first, shape, vreg.DataCopyPadExtParams())
        elif op == COPY_OUT:
            vreg.DataCopyPad(result, p, vreg.DataCopyExtParams(1, 4 * width))
        else:
            vreg.PipeBarrier(vreg.PIPE_ALL)


@pytest.fixture
def core(monkeypatch):
    made = library.CoreMemory()
    monkeypatch.setattr(library, "_idle", [made])
    with vreg.options(tier="hot"):
        yield made.state


def stamps_of(core, use):
    """For each byte of the two buffers, when and where the last launch last used it so."""
    flush = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)(library.address_of(ub_races.flush))
    for index in (1, 2):
        flush(ctypes.addressof(core), ctypes.addressof(core.buffers[index]), use)
    stamps, own = core.stamps[use], slice(MARGIN, MARGIN + 8 * SIZE)
    blocks = slice(own.start // 32, own.stop // 32)
    is_covered = np.unpackbits(
        np.frombuffer(stamps.covered, np.uint32)[blocks].view(np.uint8), bitorder="little"
    )
    by_block = np.frombuffer(stamps.blocks, np.int64)[blocks].repeat(32)
    found = np.where(is_covered, by_block, np.frombuffer(stamps.bytes, np.int64)[own])
    pages = np.arange(own.start, own.stop) // PAGE_BYTES
    found = np.where(np.array(stamps.is_whole)[pages], np.array(stamps.pages)[pages], found)
    return np.maximum(found - core.began, -1).tobytes()


DATA = np.random.default_rng(0).integers(0, 128, 4 * SIZE, I32)


def outcome(core, function, program, is_quick):
    """The verdict in words, and all that a later access could tell of the UB."""
    plan_of(core).is_off = memos_of(core).is_off = not is_quick
    np.frombuffer(core.ub, np.uint8)[:] = 0  # without checks, accesses may leave the buffers
    result, table = np.zeros(SIZE, I32), np.array([(*x, *[0] * (FIELDS - len(x))) for x in program], I32)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            interpret[1](result, DATA, table, len(program), function=function)
        except (vreg.Fault, AssertionError) as fault:
            return {"verdict": type(fault), "words": str(fault)}
    own = slice(MARGIN // 32, (MARGIN + 8 * SIZE) // 32)
    undefined = np.frombuffer(core.undefined, np.uint32)[own]
    return {
        "verdict": None,
        "words": [str(each.message) for each in caught],
        "result": result.tobytes(),
        "ub": np.frombuffer(core.ub, np.uint8)[MARGIN : MARGIN + 8 * SIZE].tobytes(),
        "undefined": undefined.tobytes(),
        "origins": np.frombuffer(core.origins, np.int64)[own][undefined != 0].tobytes(),
        "reads": stamps_of(core, Use.V_READ),
        "writes": stamps_of(core, Use.V_WRITE),
        "epoch": core.epoch,
    }


def random_program(rng, flags):
    """Operands that are apart, in place or overlapping, and defined in whole, in rows or not at all."""

    def seldom(usual, *others):
        return usual if rng.random() < 0.9 else rng.choice(others)

    rows, width = seldom(rng.randint(1, 4), 0), seldom(rng.choice([64, 128, rng.randint(1, 140)]), 0, 1, 192)
    padded = -(-width // 8) * 8
    pitch = seldom(padded + rng.choice([0, 0, 8, 64, 128]), 0, width, 64, -padded)
    extent = max(rows * pitch, 8)
    slots = [0, extent, 2 * extent, SIZE - extent, SIZE, SIZE + 1024, 2 * SIZE - extent]
    places = rng.sample(slots, 3)
    if rng.random() < 0.35:
        places[rng.randrange(3)] = rng.choice(places) + rng.choice(
            [0, 0, 0, 8, -8, 64, -64, padded, pitch, 1]
        )
    places = [min(max(each, 0), 2 * SIZE - 8) for each in places]
    program = [(COPY_IN, at, 0, 0, 1, SIZE, SIZE) for at in (0, SIZE) if rng.random() < 0.4] + [(WAIT,)]
    for at in places:
        is_inside = at % SIZE + rows * pitch <= SIZE and at % 8 == 0 and pitch % 8 == 0
        if is_inside and rows and 0 < width <= pitch and rng.random() < 0.8:
            program += [(COPY_IN, at, 0, 0, rows, seldom(width, max(width - 1, 1), padded), pitch), (WAIT,)]
    if rng.random() < 0.1:
        program.pop()
    scalars = (
        rows,
        width,
        pitch,
        seldom(pitch, 0, 8, 2 * pitch),
        seldom(64, 0, 32, 128, -64, 4),
        rng.choice(flags),
    )
    program += [(CALL, *places, *scalars)] * rng.choice([1, 1, 1, 2, 5])
    if rng.random() < 0.3:
        program.append((CALL, *rng.sample(places, 3), *scalars))
    if rng.random() < 0.3:
        at = (rng.choice(places) + 8 * rng.randrange(20)) % (2 * SIZE) & -8
        program += [(WAIT,)] * rng.randrange(2) + [(rng.choice([COPY_IN, COPY_OUT]), at, 0, 0, 1, 8, 8)]
    return program


def compare(core, function, seeds, flags=(0, 1)):
    """Counts the verdicts, and whether a plan had a part in them."""
    counts = Counter()
    for seed in seeds:
        program, hits = random_program(random.Random(seed), flags), plan_of(core).hits
        quick, full = (outcome(core, function, program, each) for each in (True, False))
        differences = [name for name in quick if quick[name] != full.get(name)]
        assert not differences, (differences, seed, program)
        counts[quick["verdict"], plan_of(core).hits > hits] += 1
    return counts


def in_python(seed, folder):
    head = "import numpy as np\nimport vreg\nfrom vreg import Reg\nI32 = np.int32\n"
    (path := folder / f"nest{seed}.py").write_text(head + source_of(seed))
    return runpy.run_path(path)[f"nest{seed}"]


def in_cpp(seed, folder):
    head = '#include "kernel_operator.h"\nusing namespace AscendC;\n'
    (path := folder / f"nest{seed}.h").write_text(head + source_of(seed, Cpp))
    return vreg.load_cpp(path, f"nest{seed}")


@pytest.mark.parametrize(("load", "nests"), [(in_python, range(1, 15)), (in_cpp, (4, 7))])
def test_random_nests_end_alike_with_plans_and_without(core, tmp_path, load, nests):
    counts = Counter()
    for nest in nests:
        counts += compare(core, load(nest, tmp_path), range(1000 * nest, 1000 * nest + 200))
    assert counts[None, True] > 40 * len(nests), counts
    assert min(counts[x, False] for x in (vreg.Race, vreg.OutOfBounds, vreg.AlignmentFault)) > 0, counts


def test_random_nests_without_checks(core, tmp_path):
    with vreg.options(checks=False):
        counts = sum((compare(core, in_python(x, tmp_path), range(200)) for x in (4, 7)), Counter())
    assert counts[None, True] > 200 and counts[vreg.AlignmentFault, False], counts


@vreg.vf
def other_loops(p, q, r, rows, width, pitch, other, step, flag):
    """An offset that is carried, a range that goes down, `continue`, and a mask that is no prefix."""
    left, at = width, 0
    for _ in range(width, 0, -64):
        mask, left = Reg.UpdateMask(I32, left)
        copy(p + at, q + at, mask)
        at += 64
    Reg.LocalMemBar(STORE, LOAD)
    for at in range((rows - 1) * pitch, -1, -max(other, 8)):
        if flag:
            copy(r + at, p, Reg.CreateMask(I32, Reg.MaskPattern.VL8))
            continue
        mask = Reg.CreateMask(I32, Reg.MaskPattern.VL4)
        if step != 64:
            mask = Reg.CreateMask(I32, Reg.MaskPattern.M3)
        copy(r + at, q + at, mask)


@vreg.vf
def row_sums(p, q, r, rows, width, pitch, other, step, flag):
    """Registers carry their flaws across branches, and a row's sum goes through the UB."""
    a, total, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    for row in range(rows):
        Reg.Duplicate(total, 0)
        for at in range(0, width, 64):
            mask, _ = Reg.UpdateMask(I32, width - at + (step != 64))
            Reg.LoadAlign(a, q + row * pitch + at)
            Reg.Adds(a, a, 1, mask)
            Reg.Add(total, total, a, every)
        Reg.Reduce(total, total, every, type=Reg.ReduceType.SUM)
        Reg.StoreAlign(r + row, total, every, dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)
        Reg.LocalMemBar(STORE, LOAD)
        Reg.LoadAlign(total, r + row + (other != pitch), dist=Reg.LoadDist.DIST_BRC_B32)
        mask, _ = Reg.UpdateMask(I32, width)
        Reg.StoreAlign(p + row * pitch, total, mask)


@vreg.vf
def widths(p, q, r, rows, width, pitch, other, step, flag):
    """Lanes of one size need bytes of another."""
    wide, narrow = Reg.RegTensor(I32), Reg.RegTensor(np.int16)
    for at in range(0, width, 64):
        mask, _ = Reg.UpdateMask(I32, width - at)
        Reg.LoadAlign(narrow, q.ReinterpretCast(np.int16) + at + 16 * rows, dist=Reg.LoadDist.DIST_UNPACK_B16)
        Reg.Cast(wide, narrow, mask, trait=WIDEN)
        Reg.StoreAlign(p.ReinterpretCast(np.int16) + at, wide, mask, dist=Reg.StoreDist.DIST_PACK_B32)


@vreg.callee
def counted(p, q, r, rows, width, pitch, other, step, flag):
    """The library's own functions load only the lanes that they use."""
    for row in range(rows):
        vreg.Add(p + row * pitch, q + row * pitch, r + row * other, width)


@pytest.mark.parametrize("function", [other_loops, row_sums, widths, counted])
def test_written_functions_end_alike(core, function):
    counts = compare(core, function, range(400))
    assert counts[None, True] > 40 and counts.total() - counts[None, True] - counts[None, False] > 20, counts


@pytest.mark.parametrize("number", range(len(TRAPS)), ids=[each.function.__name__ for each in TRAPS])
def test_functions_that_a_plan_suits_for_only_some_arguments(core, number):
    counts = compare(core, one_trap, range(150), flags=[number])
    assert 0 < counts[None, True] < counts.total()


def test_a_load_that_leaves_the_ub_with_lanes_that_it_does_not_use(core):
    with vreg.options(chip=vreg.Chip(ub_size=8 * SIZE)):
        counts = compare(core, counted, range(200))
    assert counts[None, True] > 20 and counts[vreg.OutOfBounds, False] > 5, counts


@vreg.callee
def through_another_tensor(p, q, r, rows, width, pitch, other, step, flag):
    """It overlaps both buffers."""
    placed = vreg.LocalTensor(I32, vreg.TPosition.VECCALC, 0, 2 * SIZE) + 64 * rows
    add_rows(placed if flag else p, q if flag else placed, r, rows, width, pitch, other, step, flag)


def test_buffers_that_overlap(core):
    counts = compare(core, through_another_tensor, range(300))
    assert counts[None, True] > 40, counts


@vreg.vf
def add_rows(p, q, r, rows, width, pitch, other, step, flag):
    a, b = Reg.RegTensor(I32), Reg.RegTensor(I32)
    for row in range(rows):
        for at in range(0, width, 64):
            mask, _ = Reg.UpdateMask(I32, width - at)
            Reg.LoadAlign(a, q + row * pitch + at)
            Reg.LoadAlign(b, r + row * other + at)
            Reg.Add(a, a, b, mask)
            Reg.StoreAlign(p + row * pitch + at, a, mask)


def filled(at, rows, width, pitch):
    return [(COPY_IN, at, 0, 0, rows, width, pitch), (WAIT,)]


ROWS = filled(0, 6, 100, 104) + filled(SIZE, 6, 100, 104)


@pytest.mark.parametrize(
    ("clean", "wrong", "fault"),
    [
        (
            (648, SIZE, 0, 6, 100, 104, 104),
            (616, SIZE, 0, 6, 100, 104, 104),
            vreg.Race,
        ),  # the last row meets the first
        ((0, 0, SIZE, 6, 100, 104), (104, 0, SIZE, 5, 100, 104), vreg.HazardWarning),  # in place
        ((0, 0, SIZE, 1, 100, 0), (0, 0, SIZE, 2, 100, 0), vreg.HazardWarning),
        ((SIZE - 624, 0, SIZE, 6, 100, 104), (SIZE - 616, 0, SIZE, 6, 100, 104), vreg.OutOfBounds),
        ((1024, 0, SIZE, 1, 100, 100), (1024, 0, SIZE, 2, 100, 100), vreg.AlignmentFault),
        ((1025, 1, SIZE, 0, 100, 104), (1025, 1, SIZE, 1, 100, 104), vreg.AlignmentFault),  # no trip
        ((1024, 0, SIZE, 1, 100, 2**20), (1024, 0, SIZE, 2, 100, 2**30), vreg.OutOfBounds),
        ((1024, 0, SIZE, 6, 100, 104), (1024, 0, SIZE, 6, 101, 104), vreg.UninitializedRead),
    ],
)
def test_a_call_has_a_plan_unless_it_has_a_fault(core, clean, wrong, fault):
    def run(arguments):
        hits, result = (
            plan_of(core).hits,
            (COPY_OUT, arguments[0] & -8, 0, 0, 1, arguments[4] * bool(arguments[3])),
        )
        program = [*ROWS, (CALL, *arguments), (WAIT,), *[result] * bool(arguments[3])]
        found = outcome(core, add_rows, program, is_quick=True)
        assert found == outcome(core, add_rows, program, is_quick=False)
        return found["verdict"] or (vreg.HazardWarning if found["words"] else None), plan_of(core).hits > hits

    assert run(clean) == (None, True)
    assert run(wrong) == (fault, False)


def test_a_load_that_hangs_over_the_rows_that_its_loop_defines(core):
    program = [*ROWS, (CALL, 624, 0, SIZE, 6, 100, 104)]
    found = outcome(core, add_rows, program, is_quick=True)
    assert found["verdict"] is None and found == outcome(core, add_rows, program, is_quick=False)


def test_a_frequent_call_gets_a_memo_after_its_plans(core):
    program = [*ROWS, *[(CALL, 1024, 0, SIZE, 6, 100, 104)] * 100]
    found = outcome(core, add_rows, program, is_quick=True)
    assert plan_of(core).hits > 50 and memos_of(core).hits > 20
    assert found == outcome(core, add_rows, program, is_quick=False)


def test_parked_accesses_keep_their_stamps(core):
    """More ranges than a journal has room for, which overlap. A model of each byte names the last store."""
    rng, program, last = random.Random(0), filled(0, 1, SIZE, SIZE), np.full(SIZE, -1)
    shapes = [
        (8 * rng.randrange(40), rng.randint(1, 3), rng.randint(1, 64), 64 + 8 * rng.randrange(3))
        for _ in range(11)
    ]
    for number in range(60):
        at, rows, width, pitch = rng.choice(shapes[: 4 if number < 30 else 11])
        program += [(CALL, SIZE + at, 0, 0, rows, width, pitch), (WAIT,)]
        for row in range(rows):
            last[at + row * pitch :][:width] = number
    stamps = np.frombuffer(outcome(core, add_rows, program, is_quick=True)["writes"], np.int64)[4 * SIZE :: 4]
    np.testing.assert_array_equal(*(np.unique(each, return_inverse=True)[1] for each in (stamps, last)))
