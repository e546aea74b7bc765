"""Random programs get the model's verdict.

A program grows a step at a time. A step that the model accepts stays. One that it refuses is run after all
the others, must raise one of the model's faults at its own line, and is dropped. The finished program must
run clean and leave the model's values.
"""

import random
from collections import Counter

import numpy as np
import pytest
from checks import programs
from checks.model import BETWEEN_CORES, Launch, Step
from checks.programs import BUFFER_BYTES, EVENTS, LINES, Op

import vreg

pytestmark = pytest.mark.filterwarnings(
    "ignore:two cores store", "ignore:two copies of", "ignore:DeQue finds"
)

# The accesses lie on both sides of 64 KiB, where the checker's record of GM starts a new chunk.
FIRST, GM_BYTES = 65536 - 320, 65536 + 320
DATA = np.random.default_rng(0).integers(0, 256, GM_BYTES, np.uint8)
ACCESSES = (
    [Op.COPY_IN] * 5
    + [Op.COPY_OUT] * 5
    + [Op.FILL, Op.STRIPES] * 2
    + [op for op in Op if Op.ATOMIC_OUT <= op <= Op.WRITE_PAST_CACHE]
)

pytestmark = pytest.mark.filterwarnings(
    "ignore:two cores store", "ignore:two copies of", "ignore:DeQue finds"
)

PREPARE = [Step(Op.FILL, 4, n=32), Step(Op.BARRIER)]
MTE3_S, V_S = (EVENTS.index(vreg.HardEvent[name]) for name in ("MTE3_S", "V_S"))
# Steps that publish the copies to GM so far, and steps that make the scalar pipe wait for those.
TOKENS = {
    "flag": ([Step(Op.SET, n=MTE3_S)], [Step(Op.WAIT, n=MTE3_S)]),
    "mutex": ([Step(Op.LOCK, n=3), Step(Op.UNLOCK, n=3)], [Step(Op.LOCK), Step(Op.UNLOCK)]),
    "queue": (
        [Step(Op.ALLOC, n=1), Step(Op.FREE, 2, n=1)],
        [Step(Op.ALLOC, n=1), Step(Op.ALLOC, n=1), Step(Op.SET, n=V_S), Step(Op.WAIT, n=V_S)],
    ),
}


def draw_access(rng, longest):
    op = rng.choice(ACCESSES)
    buffer, other = rng.choice([0, 1, 2, 3, 4, 4, 4, 5]), rng.choice([0, 1, 2, 3, 4, 4, 4, 5])
    offset = 32 * rng.choice([0, 0, 1, 2, rng.randrange(BUFFER_BYTES // 32)])
    if op in (Op.READ_UB, Op.WRITE_UB) or rng.random() < 0.01:
        offset += rng.randrange(32)
    n = rng.choice([rng.randint(1, longest), rng.randint(1, min(longest, 32)), longest])
    if op in (Op.COPY_WITHIN, Op.ADD, Op.MOVE):
        other_offset = offset if buffer == other else 32 * rng.choice([0, 0, 1, 2, rng.randrange(16)])
        n = max(n, 32) if op == Op.COPY_WITHIN else n
    else:
        other_offset = rng.randrange(FIRST, GM_BYTES) & rng.choice([-1, -4, -4])
    gm_gap = rng.choice([0, 0, rng.randrange(40), -rng.randint(0, n) * (op == Op.COPY_IN)])
    rows, ub_gap = rng.choice([1, 1, 1, 2, 3]), rng.choice([0, 0, 1])
    return [Step(op, buffer, offset, other, other_offset, n, rows, gm_gap, ub_gap, rng.randrange(256))]


def draw_synchronisation(rng):
    event, pipe, queue, number = (
        rng.randrange(len(EVENTS)),
        rng.randrange(4),
        rng.randrange(2),
        rng.randrange(2),
    )
    flag = [Step(op, n=event, value=number) for op in (Op.SET, Op.WAIT)]
    lock = [Step(op, n=pipe, value=number) for op in (Op.LOCK, Op.UNLOCK)]
    buffer = rng.randrange(6) if rng.random() < 0.05 else 2 * queue + rng.randrange(2)
    queued = [Step(rng.choice([Op.ALLOC, Op.ENQUE, Op.DEQUE, Op.FREE]), buffer, n=queue)]
    barrier = [Step(Op.BARRIER, n=pipe)]
    clean = [Step(Op.CLEAN, other=queue, other_offset=rng.randrange(FIRST, GM_BYTES), n=rng.random() < 0.3)]
    others = [
        [rng.choice(flag)],
        lock,
        [rng.choice(lock)],
        barrier,
        clean,
        [Step(Op.SCALAR_BARRIER, n=number)],
    ]
    return rng.choice([flag, queued] * 3 + others)


def mixed(longest, synchronised):
    return lambda rng, _: (
        draw_synchronisation(rng) if rng.random() < synchronised else draw_access(rng, longest)
    )


def around_the_cache(rng, core):
    """Small accesses of two values to four lines, which are often ordered and sometimes cleaned."""
    if not core.program:
        return PREPARE
    at = rng.randrange(65536 - 128, 65536 + 128, 16)
    ops = [Op.READ_GM] * 3 + [Op.WRITE_GM, Op.CLEAN] * 2 + [Op.COPY_OUT, Op.ADD_GM, Op.READ_PAST_CACHE]
    op = rng.choice([*ops, Op.COPY_IN, Op.WRITE_PAST_CACHE])
    n = rng.random() < 0.3 if op == Op.CLEAN else rng.choice([1, 20])
    step = Step(op, 4 + (op == Op.COPY_IN), other_offset=at, n=n, value=rng.random() < 0.2)
    return [step, *rng.choice([[Step(Op.BARRIER)]] * 3 + [[Step(Op.SCALAR_BARRIER)], []])]


def reallocating(rng, core):
    """Fills and copies in one queue's buffers, and scalar reads that test what AllocTensor has kept."""
    buffer, offset, n = rng.randrange(2), 32 * rng.randrange(8), rng.randint(1, 64)
    if rng.random() < 0.1:
        return [Step(Op.FREE, buffer), Step(Op.ALLOC)]
    op = rng.choice([Op.FILL, Op.COPY_IN, Op.COPY_OUT] + [Op.READ_UB] * 4)
    step = Step(
        op, buffer, offset, other_offset=FIRST, n=n, rows=rng.choice([1, 1, 2]), ub_gap=rng.randrange(2)
    )
    return [step, Step(Op.BARRIER)]


def small_copy(number):
    unrelated = Step(Op.BARRIER, n=2)  # without it the record would join neighbouring copies at once
    return [Step(Op.COPY_OUT, 4, other_offset=FIRST + 2 * number, n=2), unrelated]


def stream(rng, core):
    """Neighbouring copies to GM, tokens that are held for long, and reads that test which copies are over."""
    written = 2 * sum(each.op == Op.COPY_OUT for each in core.program)
    if not core.program:
        return PREPARE
    if rng.random() < 0.5:
        return small_copy(written // 2)
    if rng.random() < 0.85:
        return [Step(Op.READ_PAST_CACHE, other_offset=FIRST + rng.randint(max(written - 40, 0), written))]
    return rng.choice(rng.choice(list(TOKENS.values())))


def run(model, core=None, step=None):
    lists = [each.program + [step] * (i == core) + each.tidy_end() for i, each in enumerate(model.cores)]
    data = DATA.copy()
    programs.run(lists, data, GM_BYTES, sync_all=any(each.op == Op.SYNC_ALL for each in lists[0]))
    return data


def check_refused(model, core, step, faults):
    with pytest.raises(vreg.Fault) as caught:
        run(model, core, step)
    fault = caught.value
    found = BETWEEN_CORES if str(fault).startswith("core") else type(fault)
    assert found in faults, (step, faults, str(fault))
    assert f"programs.py:{LINES[step.op]}" in str(fault), (step, str(fault))
    if found is not BETWEEN_CORES:
        assert fault.core == core
        assert fault.lineno == LINES[step.op] or step.op in (Op.MOVE, Op.STRIPES)
    return found


def grow(seed, cores, steps, draw, phases=1):
    rng, model, verdicts = random.Random(seed), Launch(cores, DATA, FIRST), Counter()
    for count in range(1, steps):
        if count % (steps // phases) == 0:
            model.sync_all()
        core = rng.randrange(cores)
        for step in draw(rng, model.cores[core]):
            plan = model.plan(core, step)
            if plan.is_open:
                continue
            if plan.faults:
                verdicts[check_refused(model, core, step, plan.faults)] += 1
            else:
                model.cores[core].apply(step, plan)
                verdicts[None] += 1
    expected = [model.gm["data", at] for at in range(FIRST, GM_BYTES)]
    assert run(model)[FIRST:].tolist() == expected
    with vreg.options(checks=False):
        assert phases > 1 or run(model)[FIRST:].tolist() == expected
    return verdicts


def test_one_core():
    verdicts = sum((grow(seed, 1, 150, mixed(160, 0.4)) for seed in range(30)), Counter())
    kinds = (None, vreg.Race, vreg.SyncFault, vreg.OutOfBounds, vreg.UninitializedRead, vreg.AlignmentFault)
    assert all(verdicts[kind] > 20 for kind in kinds), verdicts


def test_one_core_with_so_many_small_copies_that_its_record_of_gm_is_compacted():
    verdicts = sum((grow(seed, 1, 300, stream) for seed in range(8)), Counter())
    assert verdicts[vreg.Race] > 100, verdicts


@pytest.mark.parametrize("token", TOKENS)
def test_compaction_keeps_apart_the_copies_before_and_after_a_token(token):
    copies = [step for number in range(150) for step in small_copy(number)]
    publish, wait = TOKENS[token]
    program = PREPARE + copies[:20] + publish + copies[20:] + wait
    programs.run([[*program, Step(Op.READ_GM, other_offset=FIRST + 19)]], DATA.copy(), 0, False)
    with pytest.raises(vreg.Race, match="MTE3_S"):
        programs.run([[*program, Step(Op.READ_GM, other_offset=FIRST + 20)]], DATA.copy(), 0, False)


@pytest.mark.parametrize(("cores", "phases", "threads"), [(2, 1, 1), (5, 1, 2), (2, 4, 2), (4, 3, 1)])
def test_several_cores(cores, phases, threads):
    with vreg.options(threads=threads):
        verdicts = sum((grow(seed, cores, 120, mixed(48, 0.3), phases) for seed in range(6)), Counter())
    assert verdicts[BETWEEN_CORES] > 5 and verdicts[vreg.Race] > 0, verdicts


@pytest.mark.filterwarnings("ignore:two cores store the same values")
@pytest.mark.parametrize(("cores", "phases", "threads"), [(1, 1, 1), (2, 10, 2), (3, 20, 3)])
def test_the_scalar_cache(cores, phases, threads):
    with vreg.options(threads=threads):
        verdicts = sum((grow(seed, cores, 100, around_the_cache, phases) for seed in range(8)), Counter())
    assert verdicts[vreg.Race] > 20 and (cores == 1 or verdicts[BETWEEN_CORES] > 20), verdicts


def test_what_a_slot_keeps():
    verdicts = sum((grow(seed, 1, 200, reallocating) for seed in range(4)), Counter())
    assert verdicts[vreg.UninitializedRead] > 100, verdicts


def test_step_mode():
    with vreg.options(step=True):
        assert grow(0, 2, 24, mixed(48, 0.3)).total() > 20
