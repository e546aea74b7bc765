"""LocalMemBar: which accesses it orders, and what later accesses must still be checked against.

A barrier moves the bytes of each site that it orders to a record that says which kinds of later access they
are before. It then remakes the summaries of `hazards.py` from the records that can still conflict.

    StoreAlign(p, a, every)
    LocalMemBar(VEC_STORE, VEC_LOAD)    p[0:64] is put aside as "before loads", and leaves `Core.stored`
    LoadAlign(b, p)                     not tainted
    StoreAlign(p, c, every)             a race with the first store, unless c was computed from a load
"""

from vreg.checks import bits
from vreg.checks.vector import hazards, register_sets
from vreg.checks.vector.hazards import SCALAR_LOAD, VEC_LOAD, VEC_STORE, opened
from vreg.checks.vector.register_sets import LOADED
from vreg.native.functions import native
from vreg.state.accesses import Access, running
from vreg.state.codes import Use
from vreg.state.core import Core


@native
def barrier(core: Core, earlier: int, later: int) -> None:
    """Order the accesses so far of the kinds in `earlier` before those to come of the kinds in `later`.

    A barrier that waits for stores has thereby waited for the loads that fed them.
    """
    core.epoch += 1
    fed, count = 0, core.open_count
    for index in range(count):
        store = opened(core, index)
        if store.kind & earlier:
            fed, store.sources = register_sets.union(core, fed, store.sources), 0
    for index in range(count):
        access = opened(core, index)
        if access.end:
            kind = access.kind
            if kind == VEC_LOAD and register_sets.meet(core, access.register, fed):
                kind |= VEC_STORE
            if kind & earlier and (later & ~access.before or kind != access.kind):
                if not later & VEC_LOAD and access.use == Use.V_WRITE:  # it goes on tainting loads
                    hazards.end_run(core, access)
                hazards.put_aside(core, access, kind, access.before | later)
            elif later & SCALAR_LOAD and kind == SCALAR_LOAD and access.run_word:
                hazards.put_aside(core, access, kind, 0)  # so that its next load is seen
    running(core).scalar_load_waits |= later & SCALAR_LOAD
    frees_loads = later & VEC_LOAD != 0 and earlier & hazards.STORES != 0
    hazards.clear_summaries(core, frees_loads)
    for index in range(core.open_count):
        if opened(core, index).end:
            _summarise(core, opened(core, index), frees_loads)


def _summarise(core: Core, access: Access, stored_is_clear: bool) -> None:
    """Tell the quick checks of an access that a later one may still conflict with."""
    buffer = access.buffer
    if access.before & VEC_LOAD:
        if not access.before & VEC_STORE:
            buffer.loaders |= LOADED
            buffer.fenced_end = max(buffer.fenced_end, access.end)
    elif access.use == Use.V_READ:
        if not access.before & VEC_STORE:
            buffer.loaders |= register_sets.summary(access.register)
    elif stored_is_clear:
        buffer.stored_start = min(buffer.stored_start, access.start)
        buffer.stored_end = max(buffer.stored_end, access.end)
        first, last = bits.blocks_of(access.start, access.end)
        bits.combine(core.stored, access.plane, first, last, True)
