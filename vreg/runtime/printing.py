"""What a kernel prints, as numbers. `vreg.reports.printed` makes the text once the launch is over.

A *message* is the number of its description, its length, its words, and then a copy of each *span* of memory
that it shows. A span is its length, its bytes, and as many bytes again that are 1 where those are undefined.
Printing is no access: it reads only what is there, and changes nothing that the checks keep.

Each block has a log of its own, so what is kept does not depend on how the host's threads ran.
"""

from typing import NoReturn

from vreg.checks import definedness, spans, workspaces
from vreg.checks.vector import hazards
from vreg.native.functions import atomic, copy, extern, fill, native, stack
from vreg.native.structs import Bytes, Ints, Struct, embedded, size_of
from vreg.runtime import private
from vreg.state.addresses import MARGIN, is_in_gm, is_private, position_of, round_up
from vreg.state.codes import Problem, Use
from vreg.state.core import MESSAGE_BYTES, STARTS_UNDEFINED, WATCHED, Core, owner, tensor_of
from vreg.state.findings import fail
from vreg.state.simt import LANES

LOG_BYTES = 1 << 20  # for each of the first blocks. The others share as much again as those have together
FIRST_BLOCKS = 64
TEXT = -1  # as the length of a span: it ends at a zero byte
MAX_TEXT = 4096
MAX_WORDS = 1024
MAX_SPANS = 48
MAX_SPAN = 1 << 18
assert 8 * MAX_WORDS + 2 * (MAX_SPAN + MAX_SPANS * MAX_TEXT) + 4096 < MESSAGE_BYTES


class Log(Struct):
    next: int
    block: int
    used: int
    room: int
    dropped: int  # messages, from the first that had no room
    messages: Bytes = embedded(0)


def _reach(core: Core, word: int) -> tuple[Bytes, int]:
    """The host address of a pointer, and the bytes from there to the end of what it points into."""
    host, start, end, at = core.ub, owner(core, word).start, owner(core, word).end, position_of(word)
    if is_in_gm(word):
        host, start, end = tensor_of(core, word).host, 0, tensor_of(core, word).size
    elif is_private(word):
        found = private.object_of(core, word)
        host, start, end = core.private + found.start, 0, found.size
    return host + at, end - at if start <= at < end else 0


def _mark_ub(core: Core, flags: Bytes, start: int, end: int) -> None:
    """A running vector function has yet to define the runs that it has stored."""
    for at in range(definedness.first_undefined(core, start, end), end):
        flags[at - start] = definedness.undefined_bytes(core, at, 1)
    for index in range(core.open_count):
        store = hazards.opened(core, index)
        if store.run_word and store.use == Use.V_WRITE:
            first, last = max(store.start, start), min(store.start + store.run, end)
            fill(flags + (first - start), 0, max(last - first, 0))


def _mark_gm(core: Core, flags: Bytes, start: int, end: int) -> None:
    at = workspaces.defined_until(core, start, end)
    while at < end:
        stop = workspaces.gap_at(core, at, end, 0)[0]
        fill(flags + (at - start), 1, stop - at)
        at = workspaces.defined_until(core, stop, end)


@native
def add_span(core: Core, target: Bytes, word: int, length: int) -> Bytes:
    """Returns where the span ends. The pointer to a text is as C++ holds it."""
    is_in_ub = not is_in_gm(word) and not is_private(word)
    host, left = _reach(core, word + MARGIN if is_in_ub and length == TEXT else word)
    size = extern("strnlen", host, min(left, MAX_TEXT)) if length == TEXT and left else min(length, left)
    size = max(min(size, MAX_SPAN), 0)
    Ints(target.address)[0] = size if left else -1
    flags, start = target + 8 + round_up(size, 8), position_of(word)
    copy(target + 8, host, size)
    fill(flags, 0, size)
    if core.checks and size and length != TEXT:
        tensor = tensor_of(core, word)
        if is_in_ub:
            _mark_ub(core, flags, start, start + size)
        elif tensor.flags & STARTS_UNDEFINED and tensor.flags & WATCHED:
            _mark_gm(core, flags, tensor.base + start, tensor.base + start + size)
    return flags + round_up(size, 8)


@native
def compose(core: Core, number: int, words: Ints, count: int, span_count: int) -> int:
    """Put a message in `core.message`, and return its bytes. `words` start with each span's two."""
    head, own = Ints(core.message.address), count - 2 * span_count
    copy(head + 3, words + 2 * span_count, 8 * own)
    end = core.message + 8 * (3 + own)
    for index in range(span_count):
        end = add_span(core, end, words[2 * index], words[2 * index + 1])
    head[0], head[1], head[2] = number, end.address - head.address, own
    return head[1]


@native
def open_log(core: Core) -> None:
    room = LOG_BYTES if core.block < FIRST_BLOCKS else LOG_BYTES * FIRST_BLOCKS // core.launch.blocks
    log = Log(spans.allocated(core, extern("malloc", size_of(Log) + room)))
    log.block, log.used, log.room, log.dropped = core.block, 0, room, 0
    log.next, core.log = atomic("xchg", core.launch, "last_log", log.address), log.address


@native
def say(core: Core, number: int, words: Ints, count: int, span_count: int) -> None:
    if core.launch.charges.address:  # the first run has printed
        return
    if not core.log:
        open_log(core)
    log = Log(core.log)
    size = log.room + 1 if log.dropped else compose(core, number, words, count, span_count)
    if log.used + size > log.room:
        log.dropped += 1
    else:
        copy(log.messages + log.used, core.message, size)
        log.used += size


@native
def stop(core: Core, number: int, words: Ints, count: int, span_count: int, place: int) -> NoReturn:
    """End in the error that has this message."""
    compose(core, number, words, count, span_count)
    fail(core, Problem.WITH_MESSAGE, place)


@native
def say_in_warp(core: Core, mask: int, first_thread: int, table: Ints, count: int) -> None:
    """Each row has a word a lane: the number, the spans, a site to stop at or -1, then `count`."""
    words = Ints(stack(8 * MAX_WORDS).address)
    for lane in range(LANES):
        if mask >> lane & 1:
            number, span_count, site = table[lane], table[LANES + lane], table[2 * LANES + lane]
            for index in range(count):
                words[index] = table[(3 + index) * LANES + lane]
            if site >= 0:
                core.simt_thread = first_thread + lane + 1
                stop(core, number, words, count, span_count, core.caller | site)
            say(core, number, words, count, span_count)


@native
def discard(core: Core, unused: int) -> None:
    while core.launch.last_log:
        log = Log(core.launch.last_log)
        core.launch.last_log = log.next
        extern("free", log)


@native
def peek(core: Core, request: Ints) -> None:
    """Put in `core.message` the span that has these two words."""
    add_span(core, core.message, request[0], request[1])
