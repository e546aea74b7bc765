"""A slow, obvious model of a launch: every access is kept, as a set of bytes, and compared with every other.

A byte is a pair of a buffer's or tensor's name and an offset. An undefined byte has no value. Order is kept
as sets too: each pipe has the set of accesses that are over before its next one starts. So is
the scalar cache: its lines, and which of their bytes are dirty or stale.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from checks.programs import BUFFER_BYTES, EVENTS, Op

from vreg import AlignmentFault, OutOfBounds, Race, SyncFault, UninitializedRead

PIPES = ("S", "V", "MTE2", "MTE3")
TENSORS = ("data", "work")
QUEUE_PIPES = (("MTE2", "V"), ("V", "MTE3"))
BETWEEN_CORES = "between cores"


class Step(NamedTuple):
    op: Op
    buffer: int = 0
    offset: int = 0
    other: int = 0
    other_offset: int = 0
    n: int = 0
    rows: int = 1
    gm_gap: int = 0
    ub_gap: int = 0
    value: int = 0


@dataclass(eq=False)
class Access:
    pipe: str
    kind: str
    bytes: set
    values: dict = field(default_factory=dict)  # what a write stores

    def conflicts(self, other):
        return (self.kind != other.kind or self.kind == "write") and not self.bytes.isdisjoint(other.bytes)


class Cache(NamedTuple):
    """Sets of bytes. `held` has whole lines."""

    held: frozenset = frozenset()
    dirty: frozenset = frozenset()
    stale: frozenset = frozenset()

    def without(self, lines):
        return Cache(*(each - lines for each in self))


@dataclass
class Plan:
    """What a step would do. If there are `faults`, vreg may raise any of them."""

    faults: set = field(default_factory=set)
    accesses: list = field(default_factory=list)
    writes: dict = field(default_factory=dict)
    cache: Cache | None = None  # the scalar cache afterwards
    is_open: bool = False  # its verdict depends on the values of undefined bytes


def span(name, start, length):
    return [(name, at) for at in range(start, start + length)]


def in_gm(where):
    return {byte for byte in where if byte[0] in TENSORS}


def lines_of(where):
    """All the bytes of their cache lines."""
    return frozenset(
        byte for name, line in {(name, at // 64) for name, at in where} for byte in span(name, 64 * line, 64)
    )


def rest_of_lines(where):
    return lines_of(where) - where


def written_by(accesses):
    return in_gm(byte for each in accesses if each.kind != "read" for byte in each.bytes)


def race_between_cores(accesses):
    """`accesses` has a list for each core. Plain writes of one value to a byte are no race."""
    cores, kinds, values = defaultdict(set), defaultdict(set), defaultdict(set)
    for core, own in enumerate(accesses):
        for each in own:
            for byte in in_gm(each.bytes):
                cores[byte].add(core)
                kinds[byte].add(each.kind)
                values[byte].add(each.values.get(byte) if each.kind == "write" else None)
    return any(len(cores[byte]) > 1 and (len(kinds[byte]) > 1 or len(values[byte]) > 1) for byte in cores)


class Core:
    def __init__(self, gm, gm_bytes):
        self.gm, self.gm_bytes, self.ub = gm, gm_bytes, {}
        self.program, self.accesses = [], []
        self.over = {pipe: set() for pipe in PIPES}
        self.flags, self.holders, self.unlocks = {}, {}, defaultdict(list)
        self.free, self.queued, self.next = {0, 1, 2, 3}, [[], []], [0, 0]
        self.filled, self.freed = defaultdict(set), defaultdict(set)
        self.taken = [None, None]  # by queue, the buffer of its last DeQue, until that is freed
        self.copied, self.cache, self.gm_is_over = set(), Cache(), set()
        self.kept_dirty = frozenset()  # across the last SyncAll
        self.written_back = set()  # in this phase: the bytes that went with a line but were not dirty

    def memory(self, byte):
        return self.gm if byte[0] in TENSORS else self.ub

    def value(self, byte):
        return self.memory(byte).get(byte)

    def done_by(self, pipe):
        return self.over[pipe] | {each for each in self.accesses if each.pipe == pipe}

    def wait(self, pipe, done):
        for each in PIPES if pipe == "S" else [pipe]:  # the scalar pipe issues all later work
            self.over[each] |= done

    def is_ordered(self, earlier, later):
        in_order = earlier.pipe == later.pipe and later.pipe in ("S", "V")
        in_order |= earlier in self.gm_is_over
        return in_order or (earlier.pipe, earlier.kind) == ("S", "read") or earlier in self.over[later.pipe]

    def use_cache(self, plan, kind, byte):
        held, dirty, stale = self.cache
        if byte not in held:
            line = lines_of([byte])
            copies = [each for each in self.accesses if each.pipe == "MTE3" and each not in self.over["S"]]
            held, stale = held | line, stale.union(*(each.bytes & line for each in copies))
        if kind == "write":
            dirty, stale = dirty | {byte}, stale - {byte}
        # Any later step would leave such a line to be written back.
        if byte in stale or lines_of(dirty) & stale:
            plan.faults.add(Race)
        plan.cache = Cache(held, dirty, stale)

    def pass_cache(self, plan, kind, where):
        held, dirty, stale = self.cache
        if (dirty if kind == "read" else lines_of(dirty)).intersection(where):
            plan.faults.add(Race)
        if kind != "read":
            plan.cache = Cache(held, dirty, stale | held.intersection(where))

    def touch(self, plan, pipe, kind, where, cached=False):
        if cached:
            self.use_cache(plan, kind, *where)
        elif where and where[0][0] in TENSORS:
            self.pass_cache(plan, kind, where)
        plan.accesses.append(access := Access(pipe, kind, set(where)))
        if any(not 0 <= at < (self.gm_bytes if name in TENSORS else BUFFER_BYTES) for name, at in where):
            plan.faults.add(OutOfBounds)
        for each in self.accesses:
            if each.conflicts(access) and not self.is_ordered(each, access):
                are_copies = each.pipe == pipe == "MTE3" and each.kind == kind
                if not are_copies or any(each.values[x] != plan.writes[x] for x in each.bytes & access.bytes):
                    plan.faults.add(Race)

    def require_defined(self, plan, where):
        if any(self.value(byte) is None for byte in where):
            plan.faults.add(UninitializedRead)

    def plan(self, s):
        plan = Plan()
        if s.op <= Op.MOVE and (
            s.offset % 32 or (s.op in (Op.COPY_WITHIN, Op.ADD, Op.MOVE) and s.other_offset % 32)
        ):
            plan.faults.add(AlignmentFault)
        if s.op <= Op.ATOMIC_OUT:
            self.plan_copy(plan, s)
        elif s.op <= Op.MOVE:
            self.plan_vector(plan, s)
        elif s.op <= Op.WRITE_PAST_CACHE:
            self.plan_scalar(plan, s)
        elif s.op == Op.CLEAN:
            line = lines_of([(TENSORS[s.other & 1], s.other_offset)])
            plan.cache = Cache() if s.n else self.cache.without(line)
        elif self.is_misuse(s):
            plan.faults.add(SyncFault)
        for access in plan.accesses:
            access.values = plan.writes
        return plan

    def plan_copy(self, plan, s):
        ub, gm, filler, width = [], [], [], -(-s.n // 32) * 32
        for row in range(1 if s.op == Op.ATOMIC_OUT else s.rows):
            start = s.offset + row * (width + 32 * s.ub_gap)
            ub += span(s.buffer, start, s.n)
            filler += span(s.buffer, start + s.n, width - s.n)
            gm += span(TENSORS[s.other & 1], s.other_offset + row * (s.n + s.gm_gap), s.n)
        if s.op == Op.COPY_IN:
            self.touch(plan, "MTE2", "read", gm)
            self.touch(plan, "MTE2", "write", ub + filler)
            plan.writes = dict(zip(ub, map(self.value, gm), strict=True)) | dict.fromkeys(filler)
            return
        atomic = s.op == Op.ATOMIC_OUT
        self.touch(plan, "MTE3", "read", ub)
        for target, source in zip(gm, ub, strict=True):
            terms = [self.value(source), self.value(target) if atomic else 0]
            plan.writes[target] = None if None in terms else sum(terms) % 256
        self.touch(plan, "MTE3", "atomic" if atomic else "write", gm)
        if TENSORS[s.other & 1] != "work":
            self.require_defined(plan, ub)
        if atomic and not self.gm.keys() >= set(gm):
            plan.faults.add(UninitializedRead)

    def plan_vector(self, plan, s):
        count = s.n // 32 * 32 if s.op == Op.COPY_WITHIN else s.n
        target, source = span(s.buffer, s.offset, count), span(s.other, s.other_offset, count)
        values = [self.value(byte) for byte in source]
        distance = s.offset - s.other_offset
        if s.op == Op.ADD and s.buffer == s.other and 0 < abs(distance) < count:  # it takes one register
            plan.faults.add(Race)
        if s.op == Op.STRIPES:
            target = target[::3] + span(s.buffer, s.offset + 96 * s.ub_gap - 32, count)[::3]
        if s.op in (Op.FILL, Op.STRIPES):
            values = [s.value] * len(target)
        elif s.op == Op.COPY_WITHIN:
            self.touch(plan, "V", "read", source)
        else:  # lanes that are undefined, past the buffer or not stored race with nothing
            loaded = source[:256] if s.op == Op.MOVE else source
            self.touch(plan, "V", "read", [byte for byte in loaded if self.value(byte) is not None])
        if s.op == Op.ADD:
            values = [None if each is None else (each + s.value) % 256 for each in values]
        self.touch(plan, "V", "write", target)
        plan.writes = dict(zip(target, values, strict=True))

    def plan_scalar(self, plan, s):
        byte = (s.buffer, s.offset) if s.op <= Op.WRITE_UB else (TENSORS[s.other & 1], s.other_offset)
        cached = s.op in (Op.READ_GM, Op.WRITE_GM)
        if s.op in (Op.WRITE_UB, Op.WRITE_GM, Op.WRITE_PAST_CACHE):
            self.touch(plan, "S", "write", [byte], cached)
            plan.writes[byte] = s.value
            return
        where = span(*byte, 4 if s.op == Op.ADD_GM else 1)
        if byte[1] % len(where):
            plan.faults.add(AlignmentFault)
        self.touch(plan, "S", "atomic" if s.op == Op.ADD_GM else "read", where, cached)
        self.require_defined(plan, where)

    def is_misuse(self, s):
        if s.op in (Op.ENQUE, Op.FREE):
            held = s.buffer // 2 == s.n and s.buffer not in self.free and s.buffer not in self.queued[s.n]
            return not held or (s.op == Op.ENQUE and len(self.queued[s.n]) == 1)
        return {
            Op.SET: lambda: (s.n, s.value) in self.flags,
            Op.WAIT: lambda: (s.n, s.value) not in self.flags,
            Op.LOCK: lambda: s.value in self.holders,
            Op.UNLOCK: lambda: self.holders.get(s.value) != s.n,
            Op.ALLOC: lambda: not self.free & {2 * s.n, 2 * s.n + 1},
            Op.DEQUE: lambda: not self.queued[s.n] and self.taken[s.n] is None,
        }.get(s.op, bool)()

    def apply(self, s, plan):
        self.program.append(s)
        self.accesses += plan.accesses
        for byte, value in plan.writes.items():
            self.memory(byte)[byte] = value
        if plan.cache is not None:
            self.written_back |= rest_of_lines(self.cache.dirty - plan.cache.dirty)
            self.cache = plan.cache
        for access in plan.accesses if s.op <= Op.ATOMIC_OUT else ():
            self.copied |= {(name, at // 32) for name, at in access.bytes}
        if s.op == Op.SCALAR_BARRIER and s.n:
            self.wait("S", self.done_by("S"))
        elif s.op == Op.SCALAR_BARRIER:
            self.gm_is_over |= {each for each in self.accesses if each.pipe == "S" and in_gm(each.bytes)}
        elif s.op == Op.SET:
            self.flags[s.n, s.value] = self.done_by(EVENTS[s.n].name.split("_")[0])
        elif s.op == Op.WAIT:
            self.wait(EVENTS[s.n].name.split("_")[1], self.flags.pop((s.n, s.value)))
        elif s.op == Op.SYNC_ALL or (s.op == Op.BARRIER and s.n == 0):
            self.wait("S", set(self.accesses))
        elif s.op == Op.BARRIER:
            self.wait(PIPES[s.n], self.done_by(PIPES[s.n]))
        elif s.op == Op.LOCK:
            self.holders[s.value] = s.n
            for pipe, done in self.unlocks[s.value]:
                self.wait(PIPES[s.n], set() if pipe == s.n else done)
        elif s.op == Op.UNLOCK:
            self.unlocks[s.value].append((self.holders.pop(s.value), self.done_by(PIPES[s.n])))
        elif Op.ALLOC <= s.op <= Op.FREE:
            self.apply_to_queue(s, *QUEUE_PIPES[s.n])

    def apply_to_queue(self, s, producer, consumer):
        if s.op == Op.ALLOC:
            buffer = 2 * s.n + self.next[s.n]
            buffer = buffer if buffer in self.free else buffer ^ 1
            self.free.remove(buffer)
            self.next[s.n] = 1 - buffer % 2
            self.wait(producer, self.freed[buffer])
            lost = {block for block in self.copied if block[0] == buffer}
            self.ub = {
                (name, at): value for (name, at), value in self.ub.items() if (name, at // 32) not in lost
            }
            self.copied -= lost
        elif s.op == Op.ENQUE:
            self.queued[s.n].append(s.buffer)
            self.filled[s.buffer] = self.done_by(producer)
        elif s.op == Op.DEQUE:
            if self.queued[s.n]:
                self.taken[s.n] = self.queued[s.n].pop(0)
                self.wait(consumer, self.filled[self.taken[s.n]])
        else:
            self.taken[s.n] = None if self.taken[s.n] == s.buffer else self.taken[s.n]
            self.free.add(s.buffer)
            self.freed[s.buffer] = self.done_by(consumer)

    def tidy_end(self):
        """The steps that leave no flag up and no mutex held."""
        waits = [Step(Op.WAIT, n=event, value=number) for event, number in self.flags]
        return waits + [Step(Op.UNLOCK, n=pipe, value=number) for number, pipe in self.holders.items()]


class Launch:
    def __init__(self, cores, data, first):
        """Only the bytes of `data` from `first` on are modelled."""
        self.gm = dict(zip(span("data", first, len(data) - first), data[first:].tolist(), strict=True))
        self.cores = [Core(self.gm, len(data)) for _ in range(cores)]

    def plan(self, core, step):
        plan = self.cores[core].plan(step)
        accesses = [each.accesses + plan.accesses * (i == core) for i, each in enumerate(self.cores)]
        races = bool(plan.accesses) and race_between_cores(accesses)
        for i, each in enumerate(self.cores):
            cache = plan.cache if i == core and plan.cache and step.op != Op.CLEAN else each.cache
            theirs = [access for j, own in enumerate(accesses) if j != i for access in own]
            races |= bool((each.written_back | rest_of_lines(cache.dirty)) & written_by(theirs))
            races |= any(each.kept_dirty & access.bytes for access in theirs)
        earlier = [x for each in self.cores for x in each.accesses if x.kind == "write"]
        plan.is_open = any(
            None in (plan.writes[byte], each.values[byte])
            for each in earlier
            for byte in each.bytes & in_gm(plan.writes)
        )
        if races:
            plan.faults.add(BETWEEN_CORES)
        return plan

    def sync_all(self):
        for core in self.cores:
            held, dirty, stale = core.cache
            theirs = written_by(each for other in self.cores if other is not core for each in other.accesses)
            core.cache = Cache(held, dirty, stale | held & theirs - dirty)
        for core in self.cores:
            core.apply(Step(Op.SYNC_ALL), Plan())
            core.accesses, core.kept_dirty, core.written_back = [], core.cache.dirty, set()
