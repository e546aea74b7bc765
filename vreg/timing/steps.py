"""Turns each register instruction into the machine steps that it stands for.

An instruction's cost is in its table entry. Those of the vendor's loads and stores follow here from how they
use the UB; they have the source that `vreg.emit.costs` names.
"""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from vreg import dtypes
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.emit.costs import ADDER, CROSS_LANE, DIVIDER, FREE, LOGIC, MULTIPLIER, Cost
from vreg.emit.traced import MASK, STREAM, VECTOR, Traced, TracedRegister
from vreg.timing import records as r
from vreg.timing.compiled import dtype_of
from vreg.timing.parameters import VectorFigures

# Registers that only the model has: results inside one instruction, and what a barrier holds back.
TEMPORARY, LOAD_GATE, STORE_GATE, FENCE_GATE = (
    TracedRegister(-1),
    *(TracedRegister(-n, STREAM) for n in (2, 3, 4)),
)
RESERVED_REGISTERS = r.KEPT + r.MOST_FUSED

VENDOR_ACCESSES = re.compile(r"((Load|Store)(Align|UnAlign(Pre|Post)?)?|GatherB?|Scatter|LocalMemBar)(\..*)?")
# Bytes that a contiguous access touches, by a word of its `dist`.
_WIDTHS = {"BRC FIRST": 1, "BLK E2B": 32, "UNPACK4 PACK4": 64, "US UNPACK PACK": 128, "DS DINTLV INTLV": 512}
WIDTHS = {word: width for words, width in _WIDTHS.items() for word in words.split()}
INDEXED_LATENCY = {"Gather": {1: 21, 2: 23, 4: 23}, "Scatter": {1: 21, 2: 31, 4: 15}}
ACCESS_LATENCY, BLOCK_LOAD_LATENCY, LOAD_TO_COMPUTE, LOAD_TO_STORE = 9, 21, 6, 8
# Options that the vendor implements as a sequence of instructions.
SOFTWARE = ("FTZ_FALSE", "0ULP", "precisionMode")


@dataclass
class Step:
    queue: int
    cost: Cost
    reads: tuple[TracedRegister, ...]
    writes: tuple[TracedRegister, ...]
    forward: dict[int, int] = field(default_factory=dict)
    pattern: int = r.CONTIGUOUS
    width: int = 0
    updates: bool = False
    awaits: int = 0


def expand(instruction: Traced, figures: VectorFigures) -> list[Step]:
    """The machine steps of one instruction, in order."""
    if instruction.cost == FREE:
        return []
    if instruction.family == "LocalMemBar":
        return [_fence(*instruction.options, figures=figures)]
    if instruction.family.partition(".")[0] in ("Load", "Store"):
        return _whole_stream(instruction)
    if assumption(instruction) == "unlisted_latency":
        instruction = instruction._replace(cost=Cost(figures.unlisted_latency))
    if instruction.reaches_ub:
        return [_access(instruction)]
    return _arithmetic(instruction, figures)


def role(instruction: Traced, own: list[Step]) -> int:
    """What fusion may do with an instruction of one of the vendor's calls, given its steps."""
    roles = {"UpdateMask": r.MASKS, "LoadAlign": r.LOADS, "StoreAlign": r.STORES}
    is_lanewise = all(step.queue == r.ARITHMETIC and step.cost.unit != CROSS_LANE for step in own)
    return roles.get(instruction.family, r.COMPUTES if is_lanewise else r.UNFUSED)


def assumption(instruction: Traced) -> str | None:
    """The assumed figure that this instruction's cost rests on, if any."""
    cost = instruction.cost
    if cost is None:
        return None if VENDOR_ACCESSES.fullmatch(instruction.family) else "unlisted_latency"
    if cost == FREE or instruction.reaches_ub:
        return None
    if cost.emulated or any(word in option for option in instruction.options for word in SOFTWARE):
        return "software_steps"
    on_lanes = any(register.file == VECTOR for register in instruction.reads + instruction.writes)
    wide = instruction.dtype.itemsize == 8 or instruction.dtype in dtypes.COMPLEX
    return "wide_steps" if wide and on_lanes and not cost.wide else None


def _arithmetic(instruction: Traced, figures: VectorFigures) -> list[Step]:
    costs, cost = [], instruction.cost
    while cost:
        is_slower = instruction.dtype in dtypes.INTEGERS and cost.unit in (ADDER, MULTIPLIER)
        costs.append(replace(cost, interval=max(cost.interval, 2)) if is_slower else cost)
        cost = cost.then
    match assumption(instruction):
        case "wide_steps":
            costs *= figures.wide_steps
        case "software_steps":
            costs += [LOGIC] * figures.software_steps
    masks = tuple(register for register in instruction.reads if register.file == MASK)
    reads = [instruction.reads] + [(TEMPORARY, *masks)] * (len(costs) - 1)
    if "MERGING" in instruction.options and instruction.family != "Move":
        # The chip computes with zeroing, then selects between the result and the old value.
        old = instruction.writes[:1]
        costs.append(LOGIC)
        reads.append((TEMPORARY, *old, *masks))
    writes = [(TEMPORARY,)] * (len(costs) - 1) + [instruction.writes]
    return [_compute(*step) for step in zip(costs, reads, writes, strict=True)]


def _compute(cost: Cost, reads: tuple[TracedRegister, ...], writes: tuple[TracedRegister, ...]) -> Step:
    slow = cost.latency - 3
    fast = slow if cost.unit in (DIVIDER, CROSS_LANE) else max(2, cost.latency - 4)
    memory = cost.latency - 2
    forward = {r.BY_FAST: fast, r.BY_SLOW: max(2, slow), r.BY_LOAD: memory, r.BY_STORE: memory}
    return Step(r.ARITHMETIC, cost, reads, writes, forward)


def _access(instruction: Traced) -> Step:
    family, size = instruction.family, min(instruction.dtype.itemsize, 4)
    loads = family.startswith("Load") or any(register.file != STREAM for register in instruction.writes)
    dist = next((option.split("_")[1] for option in instruction.options if option.startswith("DIST_")), "")
    vectors = sum(register.file == VECTOR for register in instruction.reads + instruction.writes)
    pattern, width, cost = (
        r.CONTIGUOUS,
        WIDTHS.get(dist, REGISTER_BYTES * min(vectors, 2)),
        Cost(ACCESS_LATENCY),
    )
    if family in INDEXED_LATENCY:
        pattern, width, cost = r.INDEXED, instruction.dtype.itemsize, Cost(INDEXED_LATENCY[family][size], 2)
    elif family == "GatherB" or family.endswith(".block"):
        pattern = r.BLOCK_INDEXED if family == "GatherB" else r.BLOCKS
        cost = Cost(BLOCK_LOAD_LATENCY if loads else ACCESS_LATENCY + 1, 2)
    elif family.startswith("StoreUnAlignPost") or family == "StoreUnAlign.mask":
        width, cost = BLOCK_BYTES, Cost(ACCESS_LATENCY - 1)
    elif family == "LoadUnAlignPre" or family.endswith(".mask"):
        width = BLOCK_BYTES
    elif dist == "INTLV":
        cost = Cost(11, 2)
    elif dist == "FIRST" and size < 4:
        cost = Cost(13)
    cost = instruction.cost or cost
    late = cost.latency - ACCESS_LATENCY
    to_compute, to_store = LOAD_TO_COMPUTE + late, LOAD_TO_STORE + late
    return Step(
        r.LOAD if loads else r.STORE,
        cost,
        (*instruction.reads, LOAD_GATE if loads else STORE_GATE),
        instruction.writes,
        {r.BY_FAST: to_compute, r.BY_SLOW: to_compute, r.BY_LOAD: to_store, r.BY_STORE: to_store},
        pattern,
        width,
        updates=pattern == r.CONTIGUOUS and "POST_MODE_UPDATE" in instruction.options,
    )


def _whole_stream(instruction: Traced) -> list[Step]:
    """Load and Store open and close an unaligned stream of their own."""
    state = (TracedRegister(TEMPORARY.identity, STREAM),)
    if instruction.family == "Load":
        first = instruction._replace(family="LoadUnAlignPre", writes=state)
        second = instruction._replace(family="LoadUnAlign", reads=state)
    else:
        first = instruction._replace(family="StoreUnAlign", writes=state)
        second = instruction._replace(family="StoreUnAlignPost", reads=state)
    return [_access(first), _access(second)]


def _fence(source: str, target: str, *, figures: VectorFigures) -> Step:
    def queues(memory_type: str) -> tuple[int, ...]:
        kinds = {"LOAD": (r.LOAD,), "STORE": (r.STORE,), "ALL": (r.LOAD, r.STORE)}
        return kinds[memory_type.rpartition("_")[2]]

    hold = figures.store_load_hold if queues(source) == (r.STORE,) else figures.load_store_hold
    gates = [LOAD_GATE if queue == r.LOAD else STORE_GATE for queue in queues(target)]
    # A barrier that follows stores starts one cycle later than one that follows loads.
    spacing = figures.barrier_spacing + (queues(source) == (r.STORE,))
    forward = {r.BY_LOAD: figures.load_resume, r.BY_STORE: figures.store_resume, r.BY_FENCE: spacing}
    awaits = sum(1 << queue for queue in queues(source))
    return Step(r.FENCE, Cost(0, hold), (FENCE_GATE,), (FENCE_GATE, *gates), forward, awaits=awaits)


def number(register: TracedRegister) -> int:
    """Compiled code numbers registers from 0, the model's own first."""
    return register.identity + (r.KEPT_MASK if register.identity < 0 else RESERVED_REGISTERS)


def pack(steps: list[Step], figures: VectorFigures) -> np.ndarray:
    """The steps as compiled code reads them."""
    table = np.zeros(len(steps), dtype_of(r.Step))
    for row, step in zip(table, steps, strict=True):
        row["queue"], row["pattern"], row["width"] = step.queue, step.pattern, step.width
        row["latency"], row["interval"], row["unit"] = step.cost.latency, step.cost.interval, step.cost.unit
        row["ports"] = 0b01 if step.cost.unit == CROSS_LANE else 0b11
        row["updates"], row["awaits"] = step.updates, step.awaits
        row["vectors"] = sum(register.file == VECTOR for register in step.writes)
        row["masks"] = sum(register.file == MASK for register in step.writes)
        reads = tuple(dict.fromkeys(step.reads))
        row["sources"], row["targets"] = len(reads), len(step.writes)
        for k, register in enumerate(reads):
            row["reads"][k], row["uses"][k] = number(register), _use(step, register)
        for k, register in enumerate(step.writes):
            row["writes"][k] = number(register)
        for use, cycles in {**step.forward, r.BY_STREAM: figures.stream_forward}.items():
            row["forward"][use] = cycles
    return table


def _use(step: Step, register: TracedRegister) -> int:
    if register.file == STREAM and register not in (LOAD_GATE, STORE_GATE, FENCE_GATE):
        return r.BY_STREAM
    if step.queue == r.ARITHMETIC:
        return r.BY_SLOW if step.cost.unit == DIVIDER else r.BY_FAST
    return {r.LOAD: r.BY_LOAD, r.STORE: r.BY_STORE, r.FENCE: r.BY_FENCE}[step.queue]
