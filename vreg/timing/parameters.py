"""The figures of the timing model, each with where it comes from. Times are in cycles."""

from collections.abc import Mapping
from math import isfinite
from numbers import Real
from typing import NamedTuple, cast

from vreg.state import trace

VENDOR = "vendor"
LOGS = "simulator logs"
DERIVED = "derived"
FITTED = "fitted"
ASSUMED = "assumed"


class Parameter(NamedTuple):
    """`source` is one of:

    vendor:         stated in Huawei's asc-devkit documentation.
    simulator logs: inferred by VfSimulator's authors from logs of the vendor's simulator.
    derived:        worked out from published chip measurements; `meaning` says which.
    fitted:         chosen to match published cycle counts or chip times.
    assumed:        nothing is published. A report lists these when the run depends on them.
    """

    value: float
    source: str
    meaning: str


def _figure(value: float, source: str, meaning: str) -> int:
    """A field's default is its `Parameter`; `figures` fills in the numbers."""
    return cast(int, Parameter(value, source, meaning))


class VectorFigures(NamedTuple):
    first_dispatch: int = _figure(19, LOGS, "from a call to its first dispatch")
    drain: int = _figure(12, LOGS, "from the last result to the return")
    decode_width: int = _figure(6, LOGS, "instructions decoded a cycle")
    dispatch_width: int = _figure(5, LOGS, "instructions dispatched a cycle, in order")
    dispatch_to_issue: int = _figure(2, LOGS, "from dispatch to the earliest issue")
    window: int = _figure(58, LOGS, "compute instructions and stores that can wait to issue")
    access_queue: int = _figure(24, FITTED, "loads and stores that can wait to issue")
    in_flight: int = _figure(7, LOGS, "unfinished instructions on one compute port")
    vector_names: int = _figure(32, VENDOR, "vector registers that the compiler can name")
    mask_names: int = _figure(8, VENDOR, "mask registers that the compiler can name")
    vector_registers: int = _figure(68, LOGS, "physical vector registers")
    held_registers: int = _figure(7, FITTED, "those of them that new results cannot have")
    mask_registers: int = _figure(32, LOGS, "physical mask registers")
    register_release: int = _figure(4, LOGS, "from a value's last reader to the reuse of its register")
    first_loop: int = _figure(2, FITTED, "set-up of a function's first loop")
    next_loop: int = _figure(4, FITTED, "from the end of one loop to the start of the next")
    pointer_setup: int = _figure(1, FITTED, "start-up of a function with post-update accesses")
    load_store_hold: int = _figure(18, LOGS, "least wait in a barrier that follows loads")
    store_load_hold: int = _figure(7, LOGS, "least wait in a barrier that follows stores")
    store_resume: int = _figure(4, LOGS, "from a barrier's release to the next store")
    load_resume: int = _figure(1, LOGS, "from a barrier's release to the next load")
    barrier_spacing: int = _figure(5, FITTED, "from a barrier's release to the start of the next one")
    spill_store: int = _figure(23, DERIVED, "a spilled register's barrier and store, from the three above")
    spill_reload: int = _figure(13, DERIVED, "a spilled register's barrier and load, likewise")
    scatter_conflict: int = _figure(10, LOGS, "each further 8- or 16-bit scatter write to one sub-bank")
    stream_forward: int = _figure(1, VENDOR, "between unaligned accesses of one stream, from their peak rate")
    fused_calls: int = _figure(16, ASSUMED, "most element-wise calls that the compiler fuses; 1 for none")
    wide_steps: int = _figure(4, ASSUMED, "dependent instructions that make up a 64-bit or complex one")
    unlisted_latency: int = _figure(8, ASSUMED, "latency of an instruction whose entry gives no cost")
    software_steps: int = _figure(20, ASSUMED, "instructions added by a precision mode or integer division")


class MemoryFigures(NamedTuple):
    megahertz: float = _figure(1650, VENDOR, "clock of a vector core")
    launch: float = _figure(6700, FITTED, "a launch, with the set-up and cold start of SIMD code")
    bare_launch: float = _figure(2030, FITTED, "a launch whose vector work is all SIMT")
    block_dispatch: float = _figure(24, FITTED, "from the start of one block to that of the next, at least")
    block_turnaround: float = _figure(1100, FITTED, "from the end of a block to the next on its core")
    issue: float = _figure(2, ASSUMED, "scalar time to issue a copy, a vector function or a flag")
    scalar_access: float = _figure(8.7, DERIVED, "a GetValue or SetValue, from a scalar add of 30 a trip")
    sync_all: float = _figure(600, ASSUMED, "SyncAll once the last core has arrived")
    call_setup: float = _figure(19, LOGS, "from the issue of a vector function until it can start")
    core_signal: float = _figure(600, ASSUMED, "from a signal between cores to the end of a wait for it")
    memory_streams: float = _figure(8, FITTED, "copies that GM and L2 serve at once; the others queue")
    copy_call: float = _figure(31, DERIVED, "a GM copy's own cost: a lone 128-byte copy takes 39")
    burst: float = _figure(8.4, DERIVED, "least time of a burst of 128 bytes or more, from strided L2 reads")
    short_burst: float = _figure(8.4, ASSUMED, "time of a burst under 128 bytes")
    read_latency: float = _figure(580, FITTED, "from the end of a copy from GM until its data is in the UB")
    cold_latency: float = _figure(850, FITTED, "what each of a core's first reads adds to that")
    cold_reads: float = _figure(8, FITTED, "how many reads those are")
    write_latency: float = _figure(245, DERIVED, "UB to GM, from one-core and 32-core pipe times")
    core_read_rate: float = _figure(100, DERIVED, "bytes a cycle into one core, from a repeated read")
    core_write_rate: float = _figure(85, DERIVED, "bytes a cycle out of one core, from two tile sizes")
    gm_rate: float = _figure(988, DERIVED, "bytes a cycle that all cores share in GM: 1.63 TB/s")
    gm_write_rate: float = _figure(770, FITTED, "the same for writes that leave L2")
    l2_rate: float = _figure(3030, VENDOR, "bytes a cycle that all cores share in L2: 5 TB/s")
    l2_write_rate: float = _figure(12000, FITTED, "the same for writes that stay in L2, and so overlap reads")
    l2_bytes: float = _figure(128 * 2**20, VENDOR, "size of the L2 cache")
    ub_copy_call: float = _figure(29, LOGS, "a UB-to-UB copy's own cost")
    ub_copy_rate: float = _figure(256, VENDOR, "bytes a cycle within the UB")
    simt_cold_sector: float = _figure(1.2, FITTED, "what a sector adds to `simt_sector` if L2 lacks it")
    simt_gm_write_rate: float = _figure(283, FITTED, "bytes a cycle for threads' writes that leave L2")
    simt_atomic: float = _figure(293, FITTED, "one lane's atomic in a sector of GM")
    simt_blind_atomic: float = _figure(132, FITTED, "the same for a warp, if no result is used")


class ThreadFigures(NamedTuple):
    simt_call: float = _figure(140, FITTED, "start-up and drain of a SIMT function")
    simt_issue: float = _figure(1, ASSUMED, "a warp's instruction on one of the four schedulers")
    simt_step: float = _figure(4.6, FITTED, "from a warp's instruction to its next")
    simt_division: float = _figure(30, FITTED, "instructions of an integer division by a variable")
    simt_wide_division: float = _figure(120, ASSUMED, "instructions of a 64-bit division by a variable")
    simt_special: float = _figure(4, ASSUMED, "instructions of a float division, exp, log, root or warp call")
    simt_library: float = _figure(25, ASSUMED, "instructions of any other maths function")
    simt_far_angle: float = _figure(880, FITTED, "instructions added to a sine or cosine of a large angle")
    simt_pass: float = _figure(1.75, FITTED, "one pass through the UB's banks")
    simt_cached_sector: float = _figure(1, FITTED, "a sector that a warp finds in the data cache")
    simt_ub_latency: float = _figure(20, ASSUMED, "from a warp's last pass through the UB to its result")
    simt_ub_atomic: float = _figure(0.83, FITTED, "one lane's atomic in a sub-bank of the UB")
    simt_sector: float = _figure(2.55, FITTED, "a sector that a core reads from L2, or writes")
    simt_latency: float = _figure(400, FITTED, "from the request for a sector until its data is there")
    simt_atomic_spread: float = _figure(0.85, FITTED, "n sectors serve n to this power atomics at once")


VECTOR: dict[str, Parameter] = VectorFigures._field_defaults
MEMORY: dict[str, Parameter] = MemoryFigures._field_defaults
THREADS: dict[str, Parameter] = ThreadFigures._field_defaults


def parameters() -> dict[str, Parameter]:
    """These figures, and the costs that calls and scalar code declare with `trace.assume`."""
    declared = sorted(trace.ASSUMPTIONS.values())
    stated = {each.name: Parameter(each.cycles, ASSUMED, each.meaning) for each in declared}
    return VECTOR | MEMORY | THREADS | stated


def values(changes: Mapping[str, float]) -> dict[str, float]:
    return {name: changes.get(name, parameter.value) for name, parameter in parameters().items()}


def thread_figures(changes: Mapping[str, float]) -> ThreadFigures:
    """Of `changes` that `figures` has accepted."""
    return ThreadFigures._make(float(changes.get(name, each.value)) for name, each in THREADS.items())


def figures(changes: Mapping[str, float]) -> tuple[VectorFigures, MemoryFigures]:
    """The vector pipe's and the memory system's figures, with `changes` in place of the defaults."""
    known = parameters()
    for name, value in changes.items():
        if name not in known:
            raise ValueError(f"the timing model has no figure {name!r}; it has {', '.join(known)}")
        whole = name in VECTOR
        low, high = (1, 200) if whole else (1e-3 if name in MEMORY else 0, 1e12)
        number = isinstance(value, Real) and isfinite(value)
        if not number or not low <= value <= high or (whole and value != int(value)):
            kind = "a whole number" if whole else "a number"
            raise ValueError(f"{name} must be {kind} from {low:g} to {high:g}, not {value!r}")
    chosen = values(changes)
    return (
        VectorFigures._make(int(chosen[name]) for name in VECTOR),
        MemoryFigures._make(float(chosen[name]) for name in MEMORY),
    )
