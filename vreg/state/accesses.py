"""What a core knows of the running vector function. `vreg.checks.vector.hazards` defines the terms."""

from __future__ import annotations

from typing import Any

from vreg.native.structs import Array, Ints, Struct, Words, ctype, embedded, size_of
from vreg.state.addresses import MAX_OWNERS
from vreg.state.core import BLOCKS, VECTOR_FUNCTION_BYTES, Buffer, Core
from vreg.state.memos import PARKED, Memos, Touches
from vreg.state.plans import Plan

MAX_ACCESSES = 2048  # load and store sites in a vector function
MAX_RECORDS = 2 * MAX_ACCESSES  # the others hold what those sites have put aside
MAX_REGISTERS = 4096
SET_WORDS, SET_ROWS, UNIONS = MAX_REGISTERS // 32, 8192, 1021  # see `vreg.checks.vector.register_sets`


class Access(Struct):
    """The record of one load or store site, or of bytes that the site has put aside.

    Its window is a range of aligned addresses that are known to be in bounds, so an access inside it
    needs one comparison. It has either a window or a run, never both.
    """

    window: int  # the word of the window's first address
    window_size: int  # how many aligned addresses the window has
    run_word: int  # the word at which the run starts, or 0 if there is no run
    run_size: int  # how many aligned addresses from there need no check, once the run reaches them
    run: int  # the length of the run in bytes
    repeatable_word: int  # where `loaded` came from. Nothing stores to a buffer while a load has a run in it
    start: int  # the first position of its run, or of the range that has its bits in `plane`
    end: int  # the end of that range; 0 if the record has no bytes
    buffer: Buffer  # that its bytes are in
    use: int  # V_READ or V_WRITE
    site: int  # the number of its line, for reports
    register: int  # the set of the registers that it loads or stores through
    sources: int  # the set of the registers that its stored values came from
    listed: int  # whether it is in `VectorState.open`
    kind: int  # the kinds of access that a barrier takes it for
    before: int  # the kinds of later access that barriers have put its bytes before
    since: int  # the `Core.epoch` of its oldest byte
    first: Access  # its site's own record, which starts the list of those that were put aside
    next: Access  # in that list, or null
    # Its last load that had undefined or tainted lanes, kept to explain them later.
    flawed_word: int  # the address of that load
    flawed_size: int  # its bytes, or 0 if there was none
    flawed_turn: int  # its `VectorState.flawed_loads`
    own_store: int  # the place of a store that tainted it through the same register, or -1
    foreign_turn: int  # the `flawed_turn` in which a store through another register did, or 0
    foreign_store: int  # the place of that store
    foreign_use: int  # its `Use`, as a report shows it
    foreign_tag: int  # the tag of its buffer
    foreign_position: int  # the first byte that it tainted
    charged_tag: int  # the tag of the buffer in which a suspect tainted it
    doubted_start: int  # a range that has every byte that its flawed loads took; empty if the end is 0
    doubted_end: int
    flaws: Words = embedded(16)  # a bit for each undefined byte of that load, then for each tainted one
    loaded: Words = embedded(16)  # the same for its very last load, if that had any flaw
    plane: Words = embedded(BLOCKS)  # its bytes, unless they are a run
    causes: Ints = embedded(256)  # in a retrial, why each byte is tainted


class Accesses(Array[Access]):
    item = Access


class VectorState(Struct):
    marked_buffers: int  # a bit for each buffer that the function has touched
    flawed_loads: int  # how many loads have had flawed lanes
    further_records: int  # how many records beyond `MAX_ACCESSES` hold bytes that were put aside
    scalar_load_waits: int  # whether a barrier holds back the next scalar load
    set_count: int  # how many of `set_rows` are in use
    memos: Memos = embedded()  # of earlier calls
    plan: Plan = embedded()  # of this one
    parked: Touches = embedded(2 * MAX_OWNERS * PARKED)  # by buffer and use: see `vreg.checks.journal`
    open: Ints = embedded(MAX_RECORDS)  # the addresses of the `Core.open_count` records in use
    records: Accesses = embedded(MAX_RECORDS)  # by the number of their site
    unions: Ints = embedded(UNIONS)  # a cache of the unions of pairs of rows
    set_rows: Words = embedded(SET_ROWS * SET_WORDS)  # sets of many registers, a bit for each


assert size_of(VectorState) <= VECTOR_FUNCTION_BYTES


def running(core: Core) -> VectorState:
    return VectorState(core.accesses.address)


def memos_of(core: Any) -> Any:
    """A core's `Memos` as Python sees them, given the core's own ctypes twin."""
    return ctype(VectorState).from_buffer(core.accesses).memos


def plan_of(core: Any) -> Any:
    """Its `Plan`, likewise."""
    return ctype(VectorState).from_buffer(core.accesses).plan
