"""Turns each register instruction into the machine steps that it stands for.

Latencies and intervals are those that VfSimulator's authors read from the vendor's simulator; the intervals
agree with the vendor's table of peak rates.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vreg import dtypes
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.emit.traced import MASK, RENAME, STREAM, VECTOR, Traced, TracedRegister
from vreg.faults import NotModelled
from vreg.timing import records as r

# Steps of one unit share its interval on a port. CROSS_LANE exists on port 0 only.
SIMPLE, ADDER, MULTIPLIER, PREDICATE, DIVIDER, CROSS_LANE = range(r.UNITS)


# Registers that only the model has: results inside one instruction, and what a barrier holds back.
TEMPORARY, LOAD_GATE, STORE_GATE, FENCE_GATE = (
    TracedRegister(-1),
    *(TracedRegister(-n, STREAM) for n in (2, 3, 4)),
)
RESERVED_REGISTERS = 4


class Cost(NamedTuple):
    latency: int
    interval: int = 1
    unit: int = SIMPLE


def _table(rows: dict[str, Any]) -> dict[str, Any]:
    return {family: value for families, value in rows.items() for family in families.split()}


COSTS: dict[str, Cost] = _table(
    {
        "Abs Neg Relu": Cost(5),
        "Max Min Maxs Mins Compare Compares Select And Or Xor Not Move Duplicate": Cost(6),
        "ShiftLeft ShiftRight ShiftLefts ShiftRights CreateMask MoveMask Not.mask Move.mask": Cost(6),
        "Add Sub Adds AbsSub Arange Cast Add.carry Sub.carry AddC SubC": Cost(7, 1, ADDER),
        "Mul Muls Mull Prelu LeakyRelu MulsCast": Cost(8, 1, MULTIPLIER),
        "Truncate": Cost(8, 2, MULTIPLIER),
        "Axpy": Cost(9, 1, MULTIPLIER),
        "MulAddDst MulDstAdd": Cost(9, 2, MULTIPLIER),
        "UpdateMask": Cost(6, 2, PREDICATE),
        "And.mask Or.mask Xor.mask Select.mask": Cost(7, 2, PREDICATE),
        "Exp": Cost(16, 4, DIVIDER),
        "Div Sqrt": Cost(17, 4, DIVIDER),
        "Ln Log Log2 Log10 ExpSub": Cost(18, 4, DIVIDER),
        "Duplicate.reg Pack UnPack Pack.mask UnPack.mask": Cost(11, 1, CROSS_LANE),
        "Interleave DeInterleave Interleave.mask DeInterleave.mask": Cost(11, 2, CROSS_LANE),
        "PairReduceElem": Cost(12, 1, CROSS_LANE),
        "ReduceDataBlock.MAX ReduceDataBlock.MIN ReduceDataBlock.SUM": Cost(13, 1, CROSS_LANE),
        "Reduce.MAX Reduce.MIN Reduce.SUM": Cost(16, 1, CROSS_LANE),
        "Unsqueeze Histograms": Cost(15, 4, CROSS_LANE),
        "Gather.reg MaskGenWithRegTensor": Cost(16, 4, CROSS_LANE),
        "Squeeze": Cost(18, 5, CROSS_LANE),
    }
)
COSTS_16_BIT: dict[str, Cost] = _table(
    {
        "Exp": Cost(21, 8, DIVIDER),
        "Div Sqrt": Cost(22, 8, DIVIDER),
        "Ln Log Log2 Log10": Cost(23, 8, DIVIDER),
        "ExpSub": Cost(19, 4, DIVIDER),
        "Reduce.MAX Reduce.MIN": Cost(17, 2, CROSS_LANE),
        "ReduceDataBlock.MAX ReduceDataBlock.MIN": Cost(14, 2, CROSS_LANE),
    }
)
FLOAT_SUM_LATENCY = {"Reduce.SUM": {4: 22, 2: 24}, "ReduceDataBlock.SUM": {4: 16, 2: 18}}
# Bytes that a contiguous access touches, by a word of its `dist`.
WIDTHS = _table(
    {"BRC FIRST": 1, "BLK E2B": 32, "UNPACK4 PACK4": 64, "US UNPACK PACK": 128, "DS DINTLV INTLV": 512}
)
INDEXED_LATENCY = {"Gather": {1: 21, 2: 23, 4: 23}, "Scatter": {1: 21, 2: 31, 4: 15}}
ACCESS_LATENCY, BLOCK_LOAD_LATENCY, LOAD_TO_COMPUTE, LOAD_TO_STORE = 9, 21, 6, 8
# Options that the vendor implements as a sequence of instructions.
SOFTWARE = ("FTZ_FALSE", "0ULP", "precisionMode")
# These run on the scalar side of the vector unit, beside the vector instructions.
FREE = ("CreateAddrReg", "ClearSpr", "GetSpr", RENAME)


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


def expand(instruction: Traced, figures: Any) -> list[Step]:
    """The machine steps of one instruction, in order."""
    name = instruction.family.partition(".")[0]
    if name in FREE:
        return []
    if name == "LocalMemBar":
        return [_fence(*instruction.options, figures=figures)]
    if name in ("Load", "Store"):
        return _whole_stream(instruction)
    if is_access(instruction):
        return [_access(instruction)]
    return _arithmetic(instruction, figures)


def is_access(instruction: Traced) -> bool:
    return instruction.family.startswith(("Load", "Store", "Gather", "Scatter")) and (
        instruction.family != "Gather.reg"
    )


def _family(instruction: Traced) -> str:
    """A reduction's cost depends on its type, which is an option."""
    types = [option for option in instruction.options if option in ("SUM", "MAX", "MIN")]
    generic = instruction.family in ("Reduce", "ReduceDataBlock")
    return f"{instruction.family}.{types[0]}" if generic else instruction.family


def assumption(instruction: Traced) -> str | None:
    """The assumed figure that this instruction's cost rests on, if any."""
    if _family(instruction) not in COSTS:
        return None
    exact = any(word in option for option in instruction.options for word in SOFTWARE)
    if exact or (instruction.family == "Div" and instruction.dtype in dtypes.INTEGERS):
        return "software_steps"
    on_lanes = any(register.file == VECTOR for register in instruction.reads + instruction.writes)
    wide = instruction.dtype.itemsize == 8 or instruction.dtype in dtypes.COMPLEX
    return "wide_steps" if wide and on_lanes and instruction.family != "Cast" else None


def cost_of(instruction: Traced) -> Cost:
    family, dtype = _family(instruction), instruction.dtype
    if family not in COSTS:
        raise NotModelled(f"the timing model has no cost for Reg.{family}")
    cost = COSTS_16_BIT.get(family, COSTS[family]) if dtype.itemsize == 2 else COSTS[family]
    integer = dtype in dtypes.INTEGERS
    if family == "Cast":
        result = instruction.result
        if dtypes.F32 in (dtype, result) and {dtype, result} <= set(dtypes.FLOATS):
            return cost
        return Cost(7, 2, ADDER) if integer and result in dtypes.INTEGERS else Cost(8, 2, MULTIPLIER)
    if integer and family in ("Abs", "Neg"):
        return Cost(7, 2, ADDER)
    if integer and cost.unit in (ADDER, MULTIPLIER):
        return cost._replace(interval=2)
    if not integer and family in FLOAT_SUM_LATENCY:
        return cost._replace(latency=FLOAT_SUM_LATENCY[family].get(dtype.itemsize, cost.latency))
    return cost


def _arithmetic(instruction: Traced, figures: Any) -> list[Step]:
    costs = [cost_of(instruction)]
    if instruction.family in ("Log2", "Log10"):
        costs.append(COSTS["Muls"])
    match assumption(instruction):
        case "wide_steps":
            costs *= figures.wide_steps
        case "software_steps":
            costs += [COSTS["Max"]] * figures.software_steps
    masks = tuple(register for register in instruction.reads if register.file == MASK)
    reads = [instruction.reads] + [(TEMPORARY, *masks)] * (len(costs) - 1)
    if "MERGING" in instruction.options and instruction.family != "Move":
        # The chip computes with zeroing, then selects between the result and the old value.
        old = instruction.writes[:1]
        costs.append(COSTS["Select"])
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
    loads = family.startswith(("Load", "Gather"))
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


def _fence(source: str, target: str, *, figures: Any) -> Step:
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
    return register.identity + RESERVED_REGISTERS


def pack(steps: list[Step], figures: Any) -> np.ndarray:
    """The steps as compiled code reads them."""
    table = np.zeros(len(steps), r.STEP)
    for row, step in zip(table, steps, strict=True):
        row["queue"], row["pattern"], row["width"] = step.queue, step.pattern, step.width
        row["latency"], row["interval"], row["unit"] = step.cost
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
