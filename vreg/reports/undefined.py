"""Reports of undefined values that escape, and of outputs that are never written."""

from typing import Any

from vreg.faults import Fault, UninitializedRead, UnwrittenOutput
from vreg.reports.scene import Row, Scene, access_row, plural, span
from vreg.state.addresses import PLACE_BITS, PLACE_MASK, SITE_BITS
from vreg.state.codes import Origin, Problem, Use

ORIGINS = {
    Origin.NEVER_WRITTEN: (
        "It comes from bytes of {} that were never written. Fill them first, or mask those lanes off."
    ),
    Origin.PAST_BUFFER: (
        "It was read past the end of {}, or before its start. "
        "Mask those lanes off before they are stored or reduced."
    ),
    Origin.REGISTER: "It comes from a register or mask that was never written.",
    Origin.VARIABLE: "It was stored from a C++ variable that was never initialised.",
    Origin.FILLER: (
        "It is copy filler, which rounds a burst up to 32 bytes. Mask it off, or ask for padding with isPad."
    ),
    Origin.UNSET_TILING: "It was copied from tiling data that the host never wrote. Set that field.",
    Origin.ROUNDED_DOWN: (
        "DataCopy rounded its count down to 32 bytes and left this tail out. "
        "Use DataCopyPad or an unaligned store."
    ),
    Origin.HELD_TAIL: (
        "It is a tail that was left in an unaligned-store register. End the stream with Reg.StoreUnAlignPost."
    ),
    Origin.SCRATCH: (
        "A high-level call used it as scratch. Keep data out of its sharedTmpBuffer, "
        "and do not read its source again if isReuseSource is set."
    ),
    Origin.THROUGH_WORKSPACE: "It was already undefined when it was copied to the workspace.",
    Origin.UNWRITTEN_GM: (
        "It was copied from GM that was never written. A workspace or a vreg.Out starts undefined."
    ),
}


def _origin(scene: Scene, origin: int) -> tuple[list[Row], str]:
    kind, place = Origin(origin >> PLACE_BITS), origin & PLACE_MASK
    if kind not in (Origin.NEVER_WRITTEN, Origin.PAST_BUFFER):
        return [("origin", "", place)] * bool(place), ORIGINS[kind]
    index, load = divmod(place, 1 << SITE_BITS)
    buffer, cause = scene.buffer(index), ORIGINS[kind].format(scene.buffer_name(index))
    if kind == Origin.NEVER_WRITTEN and buffer.queue:
        cause += " What a copy wrote or read before AllocTensor does not count."
    return [row for row in [("origin", "", load), ("buffer", "", buffer.place)] if row[2]], cause


def in_ub(scene: Scene, use: int, tag: int, position: int, origin: int, *_: int) -> Fault:
    rows, cause = _origin(scene, origin)
    read = {Use.S_READ.value: "a scalar read", Use.V_READ.value: "a load"}.get(use)
    headline = f"{read} of an undefined value" if read else "an undefined value reaches GM"
    row = access_row(use if read else Use.MTE3_WRITE, scene.place)
    return scene.fault(
        UninitializedRead, headline, [row, *rows], f"{scene.ub_address(tag, position)}.", cause
    )


def in_array(scene: Scene, index: int, position: int, origin: int, *_: int) -> Fault:
    rows, cause = _origin(scene, origin or index << SITE_BITS)
    tensor = scene.tensors[index - 1]
    headline = f"an undefined value reaches `{tensor.name}`"
    extent = f"element {(position - tensor.base) // tensor.array.itemsize}"
    return scene.fault(
        UninitializedRead, headline, [access_row(Use.V_WRITE, scene.place), *rows], cause, extent=extent
    )


READERS: dict[int, str] = {Use.S_READ: "a scalar read of", Use.V_READ: "a thread reads"}


def in_gm(scene: Scene, use: int, address: int, origin: int, *_: int) -> Fault:
    tensor = scene.tensor_at(address)
    action = READERS.get(use, "an atomic update of")
    state, rows = "were never written", list[Row]()
    cause = "A workspace or a vreg.Out starts undefined. Fill it first, with InitGlobalMemory for instance."
    if origin >> PLACE_BITS == Origin.THROUGH_WORKSPACE:
        state, (rows, cause) = "are undefined", _origin(scene, origin)
    return scene.fault(
        UninitializedRead,
        f"{action} bytes of `{tensor.name}` that {state}",
        [access_row(use, scene.place), *rows],
        cause,
        extent=f"byte {address - tensor.base}",
    )


def operand(scene: Scene, origin: int, *_: int) -> Fault:
    rows, cause = _origin(scene, origin)
    headline = "an undefined value is used as an address or a scalar"
    return scene.fault(UninitializedRead, headline, [("use", "V", scene.place), *rows], cause)


def unwritten(scene: Scene, index: int, start: int, end: int, missing: int, origin: int, *_: int) -> Fault:
    tensor = scene.tensors[index - 1]
    known = Origin(origin >> PLACE_BITS) in (Origin.ROUNDED_DOWN, Origin.HELD_TAIL)
    rows, cause = _origin(scene, origin) if known else ([], "")
    nulls = " and ".join(f"`{name}`" for name in scene.launch.arguments.null_workspaces)
    if nulls and missing == tensor.size:
        cause += (
            f" The workspace {nulls} has 0 bytes, so it is null, and a kernel may return at once on that."
        )
    size, first, last = tensor.array.itemsize, start - tensor.base, end - tensor.base
    count = f"{missing} of its {plural(tensor.size, 'byte')} are missing. " * bool(missing)
    scene.core.block = 0
    return scene.fault(
        UnwrittenOutput,
        f"the output `{tensor.name}` is not wholly written",
        [("launch", "", 0), *rows],
        f"{count}The first gap is {span(first, last)}, from element {first // size}.",
        cause.strip() or "Check the last tile, the last core's share and any early return.",
        place=rows[0][2] if rows else 0,
    )


WRITERS: dict[int, Any] = {
    Problem.UNDEFINED_IN_UB: in_ub,
    Problem.UNDEFINED_IN_ARRAY: in_array,
    Problem.UNDEFINED_IN_GM: in_gm,
    Problem.UNDEFINED_OPERAND: operand,
    Problem.UNWRITTEN: unwritten,
}
