"""Cores that wait for each other by polling GM. They run one at a time, and tell this file what they do.

Each scalar store, atomic operation and short copy to GM is a *post*. It keeps the bytes that it replaced,
and what its core had finished by then. A scalar read sees only the posts that its core knows of, so a flag
is never there before a loop has waited for it, whichever core ran first:

    core 0    data = 7; DataSyncBarrier; flag = 1
    core 1    while flag == 0: ...      it reads 0 until a trip changes nothing. Then it learns of one post,
                                        or stops until there is one
              read data                 it is ordered after what core 0 had finished before that post

What a core has learned takes effect when it leaves the loop, which ends a phase (`vreg.launch.signals`).
"""

import ctypes
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vreg.checks import retired
from vreg.checks.scalar_cache import LINE_BYTES
from vreg.launch.histories import Run
from vreg.launch.signals import TIME, Knowledge, Request, Signals, Stamps, Stuck
from vreg.launch.tensor_table import HostTensor
from vreg.native.structs import ctype
from vreg.state.addresses import TICK
from vreg.state.codes import MTE3, Misuse, Notice, S, Starved, Stop, Use
from vreg.state.core import POSTED, WATCHED, Core

OBSERVER = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 6)
MOST_FLAGS = 4096  # words that one line of a core posts to; any more are data, which reads see at once
MOST_POSTS = 256  # to one word, that a read can be behind
MOST_STATES = 4096
Range = tuple[int, int]


@dataclass(slots=True)
class CachedLine:
    written_back: int = 0  # the time at which it left the scalar cache


@dataclass(slots=True, eq=False)
class Post:
    block: int
    use: int
    start: int
    old: bytes
    site: int
    stamps: Stamps
    knowledge: Knowledge
    line: CachedLine | None = None  # if it went through the cache
    is_seen: bool = False

    @property
    def is_dirty(self) -> bool:
        return self.line is not None and not self.line.written_back


@dataclass(slots=True)
class Wait:
    """One loop. A trip's reads say for each range whether it came from GM itself."""

    changes: int
    states: set[int] = field(default_factory=set)  # since the last change
    reads: dict[Range, bool] = field(default_factory=dict)
    last_reads: dict[Range, bool] | None = None


@dataclass(slots=True)
class Poller:
    """One core."""

    waits: list[Wait] = field(default_factory=list)
    learned: Knowledge | None = None  # if it is more than `Signals` has for this core
    changes: int = 0  # how often what it reads may have changed
    site: int = 0  # of its last read in this loop; 0 without checks
    stopped_at: int = -1  # `Polls.progress` when it last stopped in a loop
    gives_up_at: int = -1  # and when it was let go on, as no other core could
    is_stuck: bool = False  # only a change can end that loop; else it may give up by itself
    unfinished: int = 0  # the time of its first write past the cache that nothing has waited for
    latest_write: int = 0
    dirty: dict[int, CachedLine] = field(default_factory=dict)
    flags: Counter[int] = field(default_factory=Counter)  # by site


class Polls:
    def __init__(self, signals: Signals, tensors: Sequence[HostTensor], shared: Any) -> None:
        self.signals, self.shared, self.tensors = signals, shared, tensors
        self.pollers = [Poller() for _ in range(signals.blocks)]
        self.posts: dict[int, list[Post]] = {}  # by word of 4 bytes, the oldest first
        self.withdrawn: list[int] = []  # see `vreg.checks.retired.withdraw`
        self.progress = 0  # how often a core has done more than wait
        self.running = set(range(signals.blocks))  # in this phase
        self.hosts: dict[int, int] = {}  # by line, what to add to an address
        self.value = ctypes.create_string_buffer(8)
        handlers = self._begin, self._repeat, self._end, self._read, self._store, self._atomic, self._clean

        def observe(core: int, notice: Notice, *details: int) -> int:
            state = ctype(Core).from_address(core)
            return handlers[notice](state, self.pollers[state.block], *details) or 0

        self.observer = OBSERVER(observe)
        shared.observer = ctypes.cast(self.observer, ctypes.c_void_p).value

    # Writers

    def _memory(self, start: int, size: int) -> bytes:
        line = start // LINE_BYTES
        if line not in self.hosts:
            for number, each in enumerate(self.tensors, 1):
                first, last = each.base // LINE_BYTES, (each.base + each.size - 1) // LINE_BYTES
                if each.flags & WATCHED and each.size and first <= line <= last:
                    self.hosts[line] = each.address - each.base
                    self.shared.tensors[number].flags |= POSTED
        return ctypes.string_at(start + self.hosts[line], size)

    def _post(self, core: Any, me: Poller, site: int, start: int, old: bytes, use: int) -> Post | None:
        """Time has just ticked. A flag follows what its pipe has waited for, and finished scalar work."""
        words, now = range(start >> 2, start + len(old) + 3 >> 2), core.now - 1
        me.flags[site] += words[0] not in self.posts
        if me.flags[site] > MOST_FLAGS and words[0] not in self.posts:
            return None
        scalar = me.unfinished if self._has_unfinished(core, me) else now
        stamps = (scalar, *core.clocks[use & 3].seen[1:4], now)
        post = Post(core.block, use, start, old, site, stamps, self._knowledge(core.block))
        for word in words:
            posts = self.posts.setdefault(word, [])
            posts.append(post)
            del posts[: -MOST_POSTS - 1]
        return post

    def _has_unfinished(self, core: Any, me: Poller) -> bool:
        if me.latest_write <= max(core.clocks[MTE3].seen[S], core.gm_barrier):
            me.unfinished = me.latest_write = 0
        return me.latest_write > 0

    def _store(self, core: Any, me: Poller, site: int, start: int, size: int, use: int) -> None:
        """Before the data moves. The use of a write through the cache is DIRTY."""
        is_cached = use == Use.DIRTY
        post = self._post(core, me, site, start, self._memory(start, size), Use.S_WRITE if is_cached else use)
        if post and is_cached:
            post.line = me.dirty.setdefault(start // LINE_BYTES, CachedLine())
        elif use == Use.S_WRITE:
            if not self._has_unfinished(core, me):
                me.unfinished = core.now - TICK - 1
            me.latest_write = core.now - 1

    def _clean(self, core: Any, me: Poller, site: int, start: int, *_: int) -> None:
        """A dirty line is written back, which needs no barrier after it."""
        me.unfinished = me.latest_write = 0
        if line := me.dirty.pop(start // LINE_BYTES, None):
            line.written_back = core.now - 1

    def _atomic(self, core: Any, me: Poller, site: int, start: int, size: int, old: int) -> int:
        """It has seen every post. `start` is -1 without checks, and `old` null if nothing changed."""
        me.site = site
        for post in self._unknown(core.block, start, size, True):
            if not post.is_dirty:
                self._learn(core.block, post)
        if old:
            me.changes, self.progress = me.changes + 1, self.progress + 1
        if old and start >= 0:
            self._memory(start, size)
            self._post(core, me, site, start, ctypes.string_at(old, size), Use.S_ATOMIC)
        return self._stop_to_learn(me)

    # Readers

    def _knowledge(self, block: int) -> Knowledge:
        learned = self.pollers[block].learned
        return self.signals.known[block] if learned is None else learned

    def _unknown(self, block: int, start: int, size: int, is_poll: bool) -> list[Post]:
        """The posts to a range after the last that a core knows of. A poll cannot see a dirty one."""
        times, found = self._knowledge(block)[:, TIME], []
        for behind, each in enumerate(reversed(self.posts.get(start >> 2, ()))):
            if start - len(each.old) < each.start < start + size:
                is_known = behind == MOST_POSTS or each.stamps[TIME] <= times[each.block]
                if each.block == block or (is_known and not (is_poll and each.is_dirty)):
                    if is_poll:
                        self._learn(block, each)
                    break
                found.append(each)
        return found[::-1]

    def _learn(self, block: int, post: Post) -> None:
        if post.block == block:
            return
        me, known = self.pollers[block], self._knowledge(block)
        if post.stamps[TIME] > known[post.block, TIME] or not post.is_seen:
            me.learned = np.maximum(known, post.knowledge)
            me.learned[post.block] = np.maximum(me.learned[post.block], post.stamps)
            me.changes += 1
        if not post.is_seen:  # the store of a flag is over once it is seen, with all of its line if cached
            post.is_seen, start, end = True, post.start, post.start + len(post.old)
            if post.line:
                start, end = start & -LINE_BYTES, (start | LINE_BYTES - 1) + 1
            until = post.line.written_back if post.line else post.stamps[TIME]
            self.withdrawn += post.block, post.use, start, end, until

    def _read(self, core: Any, me: Poller, site: int, start: int, size: int, is_fresh: int) -> int:
        """Returns where the value lies, or 0 if it is the one in GM."""
        for wait in me.waits:
            me.site, wait.reads[start, size] = site, wait.reads.pop((start, size), False) or bool(is_fresh)
        if not (unknown := self._unknown(core.block, start, size, bool(me.waits))):
            return 0
        value = bytearray(self._memory(start, size))
        for post in reversed(unknown):
            first, last = max(start, post.start), min(start + size, post.start + len(post.old))
            value[first - start : last - start] = post.old[first - post.start : last - post.start]
        ctypes.memmove(self.value, bytes(value), size)
        return ctypes.addressof(self.value)

    def _begin(self, core: Any, me: Poller, *_: int) -> None:
        self.progress += not me.waits
        me.waits.append(Wait(me.changes))
        me.site = 0

    def _repeat(self, core: Any, me: Poller, site: int, state: int, *_: int) -> int:
        wait = me.waits[-1]
        reads, wait.reads = wait.reads, {}
        if wait.changes != me.changes or len(wait.states) > MOST_STATES:
            wait.changes, wait.last_reads = me.changes, None
            wait.states.clear()
        me.is_stuck, is_same = state in wait.states, reads == wait.last_reads
        wait.states.add(state)
        wait.last_reads = reads
        if not (me.is_stuck or is_same):
            return 0
        for post, is_fresh in self._awaited(core.block):
            if is_fresh and not post.is_dirty:
                self._learn(core.block, post)
                return 0
        if me.gives_up_at == self.progress and not me.is_stuck:
            return 0
        me.stopped_at = self.progress
        return Stop.POLL

    def _awaited(self, block: int) -> list[tuple[Post, bool]]:
        """The next post to each range of the last trip, from its end; and whether that line was fresh."""
        reads = self.pollers[block].waits[-1].last_reads or {}
        lines = {start // LINE_BYTES for (start, _), is_fresh in reads.items() if is_fresh}
        unknown = ((start, self._unknown(block, start, size, True)) for start, size in reversed(reads))
        return [(posts[0], start // LINE_BYTES in lines) for start, posts in unknown if posts]

    def _end(self, core: Any, me: Poller, *_: int) -> int:
        me.waits.pop()
        return self._stop_to_learn(me)

    def _stop_to_learn(self, me: Poller) -> int:
        return Stop.LEARN if me.learned is not None and not me.waits else 0

    # The end of a phase

    def resolve(self, waiting: dict[int, Request], finished: set[int]) -> dict[int, Stamps]:
        """As `Signals.resolve`. A core in a loop looks again whenever another has done something."""
        polling = sorted(block for block, request in waiting.items() if request.kind == Stop.POLL)
        self.progress += not self.running.issubset(polling)
        going = [block for block, request in waiting.items() if request.kind == Stop.LEARN]
        for block in going:
            self.signals.learn(block, self._knowledge(block))
            self.pollers[block].learned = None
        going = going or [block for block in polling if self.pollers[block].stopped_at != self.progress]
        others = {block: request for block, request in waiting.items() if block not in polling}
        stamps: dict[int, Stamps] = dict.fromkeys(going, ()) or self.signals.ready(others)
        if not stamps and not polling:
            raise self.signals.stuck(waiting, finished)
        if not stamps:
            first = next((block for block in polling if not self.pollers[block].is_stuck), None)
            if first is None:
                raise self._stuck(polling, waiting)
            self.pollers[first].gives_up_at, stamps = self.progress, {first: ()}
        for block in stamps:
            self.pollers[block].changes += 1
        self.running = set(stamps)
        return stamps

    def withdraw(self, run: Run) -> None:
        if self.withdrawn:
            words, self.withdrawn = np.array([len(self.withdrawn) // 5, *self.withdrawn]), []
            run(retired.withdraw, words.ctypes.data)

    def _stuck(self, polling: list[int], waiting: dict[int, Request]) -> Stuck:
        """A core that misses a store is a better report than one that waits for that core."""
        missing = ((block, post) for block in polling for post, _ in self._awaited(block))
        block, post = next(missing, (polling[0], None))
        waiting[block] = waiting[block]._replace(site=self.pollers[block].site or waiting[block].site)
        if post is None:
            return Stuck(block, Misuse.POLL_STUCK, Starved.NO_STORE, 0)
        return Stuck(block, Misuse.POLL_STUCK, Starved.DIRTY if post.is_dirty else Starved.CACHED, post.site)
