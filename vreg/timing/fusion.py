"""The compiler's fusion of neighbouring element-wise calls into one loop.

A value that one call stores and the next loads stays in its register, a store that a later call overwrites
goes, and the calls share one mask. Huawei publishes the idea, and not the compiler's own test of the gain.
"""

from vreg.chip import REGISTER_BYTES
from vreg.state import trace
from vreg.state.codes import S, V
from vreg.timing import records as r
from vreg.timing.compiled import Array

Records = Array[r.Record]


def gather(records: Records, index: int, sites: Array[r.Site], calls: Array[r.Call]) -> tuple[int, bool]:
    """Fills in the calls from `index` on that fuse. Returns how many, and whether the records ran out."""
    count = 0
    while count < calls.length:
        while count and index < records.length and _is_transparent(records[index]):
            index += 1
        if index == records.length:
            return count, True
        call = calls[count]
        if records[index].kind != trace.VF_BEGIN or not _read_call(records, index, sites, call):
            return count, records[index].kind == trace.VF_BEGIN and call.end == records.length
        for earlier in range(count):
            if not _may_join(records, sites, calls[earlier], call):
                return count, False
        count, index = count + 1, call.end + 1
    return count, False


def _is_transparent(record: r.Record) -> bool:
    return (record.kind == trace.WORK and record.small == S) or (
        record.kind == trace.BARRIER and record.small == V
    )


def _read_call(records: Records, index: int, sites: Array[r.Site], call: r.Call) -> bool:
    """Whether it is one loop of element-wise instructions, whose trips are all alike."""
    call.begin, call.end, call.body, call.length, call.trips = index, index, 0, 0, 0
    for at in range(index + 1, records.length):
        record = records[at]
        if record.kind == trace.VF_END:
            call.end = at
            return call.trips > 1 and at == call.body + call.trips * call.length
        if record.kind == trace.LOOP_ENTER and call.body == 0:
            call.body = at + 1
        elif record.kind == trace.LOOP_NEXT:
            call.trips += 1
            call.length = call.length or at + 1 - call.body
            if at + 1 != call.body + call.trips * call.length:
                return False
        elif record.kind != trace.INSTRUCTION or sites[record.site].role == r.UNFUSED:
            return False
    call.end = records.length
    return False


def _role(records: Records, sites: Array[r.Site], at: int) -> int:
    return sites[records[at].site].role if records[at].kind == trace.INSTRUCTION else r.UNFUSED


def _stride(records: Records, call: r.Call, at: int) -> int:
    return records[at + call.length].first - records[at].first if at >= call.body else 0


def _may_join(records: Records, sites: Array[r.Site], earlier: r.Call, later: r.Call) -> bool:
    """Calls from one site are trips of a scalar loop. Bytes that both use must be in the same trip."""
    if earlier.trips != later.trips or records[earlier.begin].site == records[later.begin].site:
        return False
    for first in range(earlier.begin, earlier.body + earlier.length):
        for second in range(later.begin, later.body + later.length):
            one, other = _role(records, sites, first), _role(records, sites, second)
            if min(one, other) >= r.LOADS and max(one, other) == r.STORES:
                lead = records[second].first - records[first].first
                step, next_step = _stride(records, earlier, first), _stride(records, later, second)
                overlaps = -max(next_step * later.trips, 1) < lead < max(step * earlier.trips, 1)
                if overlaps and (lead != 0 or step != next_step or step == 0):
                    return False
    return True


def fuse(records: Records, sites: Array[r.Site], steps: r.Steps, calls: Array[r.Call], out: Records) -> int:
    """Writes the records of the one function, and returns how many. A VF_BEGIN says whose records follow."""
    count = 0
    for number in range(calls.length):
        for at in range(calls[number].begin, calls[number].body - (number < calls.length - 1)):
            count = _copy(records[at], out, count)
    for trip in range(calls[0].trips):
        for number in range(calls.length):
            call = calls[number]
            count = _copy(records[call.begin], out, count)
            for offset in range(call.length - 1):
                at = call.body + trip * call.length + offset
                role, step = _role(records, sites, at), steps[sites[records[at].site].first_step]
                kept, is_needed = r.KEPT + number, True
                if role == r.MASKS and number == 0:
                    count = _move(r.KEPT_MASK, step.writes[0], out, _copy(records[at], out, count))
                    is_needed = False
                elif role == r.MASKS and _has_mask(records, sites, calls[0]):
                    count, is_needed = _move(step.writes[0], r.KEPT_MASK, out, count), False
                elif role == r.STORES:
                    count = _move(kept, step.reads[0], out, count)
                    later = _storer(records, sites, calls, number, offset, number + 1, calls.length)
                    is_needed = later < 0 or step.width != REGISTER_BYTES
                elif role == r.LOADS:
                    storer = _storer(records, sites, calls, number, offset, 0, number)
                    if storer >= 0 and step.width == REGISTER_BYTES:
                        count, is_needed = _move(step.writes[0], r.KEPT + storer, out, count), False
                if is_needed:
                    count = _copy(records[at], out, count)
        count = _copy(records[calls[calls.length - 1].end - 1], out, count)
    return count


def _has_mask(records: Records, sites: Array[r.Site], call: r.Call) -> bool:
    return _role(records, sites, call.body) == r.MASKS


def _storer(
    records: Records, sites: Array[r.Site], calls: Array[r.Call], own: int, offset: int, start: int, stop: int
) -> int:
    """The last of the calls `start` to `stop` that ends a trip by storing where an access of `own` goes."""
    address = records[calls[own].body + offset].first
    for number in range(stop - 1, start - 1, -1):
        last = calls[number].body + calls[number].length - 2
        if _role(records, sites, last) == r.STORES and records[last].first == address:
            return number
    return -1


def _copy(record: r.Record, out: Records, count: int) -> int:
    copy = out[count]
    copy.kind, copy.small, copy.site = record.kind, record.small, record.site
    copy.first, copy.second = record.first, record.second
    return count + 1


def _move(target: int, source: int, out: Records, count: int) -> int:
    out[count].kind, out[count].first, out[count].second = r.MOVE, target, source
    return count + 1
