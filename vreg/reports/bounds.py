"""Reports of misaligned addresses, and of accesses and parameters that are out of range."""

from typing import Any

from vreg.chip import REGISTER_BYTES
from vreg.faults import AlignmentFault, Fault, OutOfBounds
from vreg.reports.scene import Scene, access_row, an_access, plural, short, span
from vreg.runtime import control
from vreg.runtime.transfers import copies
from vreg.state.addresses import FAR, GM_TAG, MARGIN, PRIVATE_TAG, index_of, position_of, tag_of
from vreg.state.codes import MTE2, MTE3, Limit, Problem, S, Use, V
from vreg.state.core import ALLOCATED, MAX_BUFFERS

WILD_ADVICE = "Look for an offset that is negative, huge or wrapped around as an unsigned number."


def _is_live(scene: Scene, word: int) -> bool:
    return bool(index_of(word)) and scene.buffer(tag_of(word)).tag == tag_of(word)


def misaligned(scene: Scene, use: int, word: int, align: int, *_: int) -> Fault:
    position = position_of(word)
    if use & 3 == S:
        errcode, headline = 263, "a scalar access to the UB is not aligned"
        advice = "Keep the offset a multiple of the element's size."
    elif use & 3 == V:
        errcode, headline = 340, "the address for VEC to access UB is not aligned"
        unaligned = "LoadUnAlign" if use == Use.V_READ else "StoreUnAlign"
        advice = f"Pad each row to a multiple of {align} bytes, or use Reg.{unaligned}."
    else:
        errcode = 79 if use == Use.MTE3_READ and control.atomic_type(scene.core.ctrl) else 80
        headline = "the UB address of a copy is not aligned"
        advice = "Start each copy on a 32-byte boundary of the UB."
    at = (
        scene.ub_address(tag_of(word), position)
        if _is_live(scene, word)
        else f"UB address {position - MARGIN:#x}"
    )
    place = f"{at}, {position % align} past a {align}-byte boundary."
    return scene.fault(
        AlignmentFault, headline, [access_row(use, scene.place)], place, advice, errcode=errcode
    )


def gm_misaligned(scene: Scene, word: int, size: int, is_scalar: int, *_: int) -> Fault:
    name = tensor.name if (tensor := scene.tensor_of(word)) else "null"
    return scene.fault(
        AlignmentFault,
        "a GM address is not a whole number of elements into its tensor",
        [("access", "", scene.place)],
        f"It is `{name}` + {position_of(word)} bytes, and an element has {size}.",
        errcode=263 if is_scalar else 80,
    )


def _next_buffer(scene: Scene, buffer: Any, start: int, end: int) -> str | None:
    """The name of the TBuf that follows a TBuf, if a range reaches into it."""
    for index in range(1, scene.core.buffer_count + 1):
        other = scene.buffer(index)
        are_plain = all(x.place and x.kind == ALLOCATED and not x.queue for x in (buffer, other))
        if are_plain and other.start == buffer.end and max(start, other.start) < min(end, other.end):
            return scene.buffer_name(index)
    return None


def _outside(
    scene: Scene, use: int, word: int, start: int, end: int, headline: str, errcode: int | None
) -> Fault:
    rows, tag = [access_row(use, scene.place)], tag_of(word)
    if start >= FAR // 2:
        notes = ["The pointer has been moved further than any memory reaches.", WILD_ADVICE]
    elif tag >= PRIVATE_TAG:
        notes = [f"The pointer leads to {'GM' if tag >= GM_TAG else 'a variable'}, not to the UB."]
    elif not index_of(word):
        notes = ["The pointer is null, or is a number that no buffer has as its address."]
    elif not _is_live(scene, word):
        notes = ["TPipe.Reset has released the pointer's buffer. Get the tensor again after InitBuffer."]
    else:
        buffer = scene.buffer(tag)
        size, first, last = buffer.end - buffer.start, start - buffer.start, end - buffer.start
        rows += [("buffer", "", buffer.place)] * bool(buffer.place)
        notes = [f"{scene.ub_address(tag, start)}. The access covers {span(first, last)} of its {size}."]
        if errcode and first >= 0:
            notes.append(f"The UB ends at {scene.core.ub_end - MARGIN:#x}.")
        if (
            -REGISTER_BYTES <= first < 0
            and not buffer.place
            and buffer.kind == ALLOCATED
            and not buffer.queue
        ):
            notes.append("To pass a pointer into the middle of an array, use vreg.At(array, offset).")
        elif first < 0 or first > 2**31:
            notes.append(WILD_ADVICE)
        elif use == Use.V_READ and not errcode:
            notes.append("Check the offset and the count; for a gather, its active indices and the mask.")
        elif use == Use.V_READ and errcode and first < size and 32 < end - start <= REGISTER_BYTES:
            notes.append(
                "A load takes no mask and reads a whole register. Leave room for it after the last buffer."
            )
        else:
            larger = "" if errcode else f"; or give the buffer at least {last} bytes"
            notes.append(f"Check the offset, the row pitch and the mask or count{larger}.")
        if not errcode and (other := _next_buffer(scene, buffer, start, end)):
            notes.append(f"It runs into {other}. If that is meant, make the two one TBuf.")
    return scene.fault(OutOfBounds, headline, rows, *notes, errcode=errcode)


def outside_buffer(scene: Scene, use: int, word: int, start: int, end: int, *_: int) -> Fault:
    what = f"leaves {scene.buffer_name(tag_of(word))}" if _is_live(scene, word) else "outlives its buffer"
    return _outside(scene, use, word, start, end, f"{an_access(use)} {what}", None)


def outside_ub(scene: Scene, use: int, word: int, start: int, end: int, *_: int) -> Fault:
    errcode = {S: 263, V: 341, MTE2: 82, MTE3: 81}[use & 3]
    return _outside(scene, use, word, start, end, f"{an_access(use)} leaves the UB", errcode)


def outside_tensor(scene: Scene, use: int, word: int, start: int, end: int, *_: int) -> Fault:
    rows, errcode = [access_row(use, scene.place)], 264 if use & 3 == S else 95
    if (tensor := scene.tensor_of(word)) is None:
        note = "The pointer was never set, its argument is None, or it has been moved out of all memory."
        if tag_of(word) == GM_TAG:
            note = "The workspace has 0 bytes. Give vreg.Workspace a size, or test `p.is_null` first."
        return scene.fault(
            OutOfBounds, f"{an_access(use)} goes through a null pointer", rows, note, errcode=errcode
        )
    if tensor.history and (freed := tensor.history.freed):
        note = f"It was freed at {short(freed)}."
        return scene.fault(OutOfBounds, f"{an_access(use)} of `{tensor.name}` after aclrtFree", rows, note)
    headline, size = f"{an_access(use)} leaves the GM tensor `{tensor.name}`", tensor.size
    if start >= FAR // 2:
        return scene.fault(OutOfBounds, headline, rows, WILD_ADVICE, errcode=errcode)
    advice = "Check the last tile's length and the last core's share."
    if start < 0 or start > size + 2**31:
        advice = WILD_ADVICE
    elif use & 3 == S:
        advice = f"Check the index: the tensor has {plural(tensor.array.size, 'element')}."
    elif start < size and end - size < 32 and (end - start) % 32 == 0:
        advice = "Copy the exact length with DataCopyPad rather than a length rounded up."
    return scene.fault(
        OutOfBounds, headline, rows, f"The access covers {span(start, end)} of its {size}.", advice
    )


def read_only(scene: Scene, index: int, *_: int) -> ValueError:
    rows = scene.rows(("", "", scene.place))
    return ValueError(
        "\n".join([f"the kernel writes `{scene.tensors[index - 1].name}`, a read-only array", *rows])
    )


LIMITS: dict[int, tuple[int | None, str]] = {
    Limit.TIME: (None, "one block has synchronised more than {} times, which is all that vreg can order"),
    Limit.BURST_COUNT: (83, f"a copy has {{}} bursts, and the most is {copies.MAX_BURSTS}"),
    Limit.BURST_LENGTH: (84, f"a burst has {{}} bytes, and the most is {copies.MAX_BURST_BYTES}"),
    Limit.WHOLE_ELEMENTS: (84, "a burst has {} bytes, which is not a whole number of elements"),
    Limit.GM_STRIDE: (
        78,
        "the GM stride {} is out of range: from 0, or from -blockLen in a source, to 2**40 - 1",
    ),
    Limit.UB_STRIDE: (78, f"the UB stride {{}} is out of range: 0 to {copies.MAX_UB_STRIDE} blocks"),
    Limit.PADDING: (
        78,
        f"a burst has {{}} bytes of padding on one side, and the most is {copies.MAX_PAD_BYTES}",
    ),
    Limit.WIDE_PADDING: (78, "a 64-bit type can only be padded with 0, not with the bits {:#x}"),
    Limit.LOOP_MODE: (
        78,
        "{} is out of range for loop mode: "
        "sizes and UB strides are below 2**21, and the latter multiples of 32",
    ),
    Limit.BUFFER_LENGTH: (None, "InitBuffer has the negative length {}"),
    Limit.BUFFER_COUNT: (None, f"InitBuffer would make {{}} buffers, and a core has 1 to {MAX_BUFFERS}"),
    Limit.TENSOR_LENGTH: (None, "a tensor would end {} bytes into a TBuf that is shorter"),
    Limit.ND_SIZE: (None, "a dimension of a copy has {} elements, and the most is 2**20 - 1"),
    Limit.ND_SOURCE_STRIDE: (None, "the source stride {} is out of range: 0 to 2**40 - 1 elements"),
    Limit.ND_TARGET_STRIDE: (None, "the destination stride {} is out of range: 0 to 2**20 - 1 elements"),
    Limit.ND_OVERLAP: (
        None,
        "the loops of a copy overlap in the UB: the destination stride {} is less than the inner loops cover",
    ),
    Limit.POOL_COUNT: (None, "a core may have {} TBufPools at once"),
    Limit.POOL_LENGTH: (None, "a TBufPool is {} bytes too short for this"),
    Limit.POOL_SHARED: (None, "a TBufPool is {} bytes longer than the pool that it shares"),
    Limit.POOL_MISSING: (None, "a TBufPool has no memory; call InitBufPool first, and again after a Reset"),
    Limit.STACK_EMPTY: (None, "no UB is left for scratch above the {} bytes that InitBuffer has taken"),
    Limit.STORE_COUNT: (None, "an unaligned store of {} bytes is longer than a register"),
    Limit.ATOMIC_MODE: (
        None,
        "CTRL[10:6] is {:#07b}, which is no atomic mode: types are 1 to 6, operations 0 to 2",
    ),
}


def over_limit(scene: Scene, limit: int, value: int, *_: int) -> Fault:
    errcode, headline = LIMITS[limit]
    return scene.fault(OutOfBounds, headline.format(value), [("", "", scene.place)], errcode=errcode)


def ub_full(scene: Scene, count: int, size: int, used: int, limit: int, *_: int) -> Fault:
    subject = scene.launch.program.sites[scene.place].subject
    name = f"`{subject}`" if subject else "It"
    buffers = [
        x for x in scene.core.buffers[1 : scene.core.buffer_count + 1] if x.tag and x.kind == ALLOCATED
    ]
    sizes = ", ".join(f"{scene.buffer_name(each.tag)} {each.end - each.start}" for each in buffers)
    return scene.fault(
        OutOfBounds,
        f"InitBuffer needs {used + count * size} bytes of UB, and the kernel has {limit}",
        [("", "", scene.place)],
        f"{name} takes {count} x {size} bytes, after {used} in {plural(len(buffers), 'buffer')}"
        + (f": {sizes}." if sizes else "."),
        "Count every buffer in the tiling's budget, each rounded up to 32 bytes.",
    )


def scratch_outside(scene: Scene, start: int, size: int, declared: int, *_: int) -> Fault:
    return scene.fault(
        OutOfBounds,
        f"{scene.filler}'s scratch leaves the kernel's UB"
        if size
        else f"no UB is left for {scene.filler}'s scratch",
        [("", "", scene.place)],
        f"It fills {size} bytes above the {start} that InitBuffer has taken, "
        f"and the kernel declares {declared}.",
        f"Call {scene.filler} before InitBuffer.",
    )


def no_buffer(scene: Scene, *_: int) -> Fault:
    advice = "Call pipe.InitBuffer first, and again after TPipe.Reset."
    return scene.fault(OutOfBounds, "a TBuf has no memory", [("", "", scene.place)], advice)


WRITERS: dict[int, Any] = {
    Problem.MISALIGNED: misaligned,
    Problem.GM_MISALIGNED: gm_misaligned,
    Problem.OUTSIDE_BUFFER: outside_buffer,
    Problem.OUTSIDE_UB: outside_ub,
    Problem.OUTSIDE_TENSOR: outside_tensor,
    Problem.READ_ONLY: read_only,
    Problem.OVER_LIMIT: over_limit,
    Problem.UB_FULL: ub_full,
    Problem.SCRATCH_OUTSIDE: scratch_outside,
    Problem.NO_BUFFER: no_buffer,
}
