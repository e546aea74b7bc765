"""What a core remembers of earlier calls of vector functions. `vreg.checks.vector.memos` explains it."""

from __future__ import annotations

from vreg.native.structs import Array, Bytes, Ints, Struct, Words, embedded
from vreg.state.core import BLOCKS, Buffer, History

MAX_KEY = 64  # words
MAX_RANGES = 256
BUCKET_BITS, SEEN_BITS = 12, 13
HABITS = 1021
POOL_BYTES = 2 << 20
PARKED = 8  # the touches that each journal has of its own
CHUNK = 32  # the bytes that are compared or updated at once


class Condition(Struct):
    """Memory of the core that must be as it was. Its last chunk is kept here, as most have no other."""

    memory: Bytes
    length: int  # without the last chunk
    expected: Bytes  # those bytes, unless `block` is given
    block: int  # if those are words of `Core.undefined` that are all 0, the first one's block; else 0
    last: Bytes = embedded(CHUNK)
    mask: Bytes = embedded(CHUNK)  # the bytes of the last chunk that count


class Update(Struct):
    """Words of `Core.undefined` that become `old & kept | added`."""

    first: int  # block
    count: int  # without the last eight
    pattern: Words  # eight words of `kept`, then eight of `added`, and so on; null if all are 0
    undefines: int  # whether any of `added` may be set
    kept: Words = embedded(8)  # these two are for the last eight
    added: Words = embedded(8)


class Touch(Struct):
    """The bytes of one site, as the other pipes see them."""

    buffer: Buffer
    history: History  # of its use in that buffer
    use: int
    site: int
    start: int
    end: int
    plane: Words  # which bytes of that range; null if it has them all
    stamp: int  # these three are for `vreg.checks.journal`
    newer: Touch
    older: Touch
    rows: int  # how many copies of that range it has
    pitch: int


class Touches(Array[Touch]):
    item = Touch


class Memo(Struct):
    """It is followed by its steps: conditions, then touches, then updates."""

    next: Memo  # an older one of the same call
    touches: int  # the address of the first
    updates: int  # likewise
    end: int  # the address after its last step
    origins: Ints  # pairs of a block and its new origin
    origin_count: int
    fuel: int  # what its loops spend
    epochs: int  # its barriers


class Call(Struct):
    """A vector function with one key."""

    next: Call  # in its bucket
    hash: int
    memos: Memo  # the newest first
    credit: int  # each call earns some, and recording one spends it
    watched: Ints  # the ranges that it has been seen to depend on; null before its first recording
    watched_count: int
    key: Ints = embedded(0)


class Ranges(Struct):
    count: int
    has_grown: int  # whether anything was added that it did not have
    bounds: Ints = embedded(2 * MAX_RANGES)  # a start and an end for each


class Pool(Struct):
    used: int
    memory: Bytes = embedded(POOL_BYTES + 512)  # vector reads may pass the end


class Memos(Struct):
    call: Call  # the one being recorded, or null
    memo: Memo  # what is being made of it; null if it only finds out what to watch
    has_failed: int  # whether that call cannot be remembered
    is_blocked: int  # whether this block runs every check
    is_off: int  # whether every block does; for comparing the two ways
    hits: int  # how many calls have run without checks
    ub_end: int  # the `Core.ub_end` that all memos are for
    fuel: int  # `Core.fuel` when the recording began
    epoch: int  # `Core.epoch` then
    complaints: int  # `Core.complaints` then
    stores_undefined: int  # whether it has stored undefined lanes
    first_blamed: int  # the range of the blocks that are marked in `blamed`; empty if the end is 0
    end_of_blamed: int
    sighted: int  # where in `seen` the last call without a memo is
    key: Ints = embedded(MAX_KEY)  # of the running call
    watched: Ranges = embedded()  # host addresses of what the recorded call depends on
    written_blocks: Ranges = embedded()  # the ranges in which `written` has bits
    buckets: Ints = embedded(1 << BUCKET_BITS)  # the first `Call` of each
    seen: Ints = embedded(1 << SEEN_BITS)  # hashes of keys that have come before, each above its sightings
    habits: Bytes = embedded(HABITS)  # by a function's hash, whether a memo served its last call
    written: Words = embedded(BLOCKS + 8)  # a plane of the bytes that the recorded call has stored
    blamed: Bytes = embedded(BLOCKS + 8)  # whether it has set each block's origin
    steps: Pool = embedded()  # holds memos
    data: Pool = embedded()  # holds calls, and what steps point to
