"""The figures of the timing model, each with where it comes from. Times are in cycles."""

from collections import namedtuple
from collections.abc import Mapping
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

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
    fitted:         chosen to match published cycle counts (not the held-out families) or chip times.
    assumed:        nothing is published. A report lists these when the run depends on them.
    """

    value: float
    source: str
    meaning: str


VECTOR = {
    "first_dispatch": Parameter(19, LOGS, "from a call to its first dispatch"),
    "drain": Parameter(12, LOGS, "from the last result to the return"),
    "decode_width": Parameter(6, LOGS, "instructions decoded a cycle"),
    "dispatch_width": Parameter(5, LOGS, "instructions dispatched a cycle, in order"),
    "dispatch_to_issue": Parameter(2, LOGS, "from dispatch to the earliest issue"),
    "window": Parameter(58, LOGS, "compute instructions and stores that can wait to issue"),
    "access_queue": Parameter(24, FITTED, "loads and stores that can wait to issue"),
    "in_flight": Parameter(7, LOGS, "unfinished instructions on one compute port"),
    "vector_names": Parameter(32, VENDOR, "vector registers that the compiler can name"),
    "mask_names": Parameter(8, VENDOR, "mask registers that the compiler can name"),
    "vector_registers": Parameter(68, LOGS, "physical vector registers"),
    "mask_registers": Parameter(32, LOGS, "physical mask registers"),
    "register_release": Parameter(4, LOGS, "from a value's last reader to the reuse of its register"),
    "first_loop": Parameter(2, FITTED, "set-up of a function's first loop"),
    "next_loop": Parameter(4, FITTED, "from the end of one loop to the start of the next"),
    "pointer_setup": Parameter(1, FITTED, "start-up of a function with post-update accesses"),
    "load_store_hold": Parameter(18, LOGS, "least wait in a barrier that follows loads"),
    "store_load_hold": Parameter(7, LOGS, "least wait in a barrier that follows stores"),
    "store_resume": Parameter(4, LOGS, "from a barrier's release to the next store"),
    "load_resume": Parameter(1, LOGS, "from a barrier's release to the next load"),
    "barrier_spacing": Parameter(5, FITTED, "from a barrier's release to the start of the next one"),
    "spill_store": Parameter(23, DERIVED, "a spilled register's barrier and store, from the three above"),
    "spill_reload": Parameter(13, DERIVED, "a spilled register's barrier and load, likewise"),
    "scatter_conflict": Parameter(10, LOGS, "each further 8- or 16-bit scatter write to one sub-bank"),
    "stream_forward": Parameter(1, VENDOR, "between unaligned accesses of one stream, from their peak rate"),
    "wide_steps": Parameter(4, ASSUMED, "dependent instructions that make up a 64-bit or complex one"),
    "software_steps": Parameter(20, ASSUMED, "instructions added by a precision mode or integer division"),
}

MEMORY = {
    "megahertz": Parameter(1650, VENDOR, "clock of a vector core"),
    "launch": Parameter(6100, FITTED, "launch and cold start: midway between a bare copy's and a softmax's"),
    "issue": Parameter(2, ASSUMED, "scalar time to issue a copy, a vector function or a flag"),
    "scalar_access": Parameter(10, DERIVED, "a GetValue or SetValue, from the vendor's scalar add"),
    "sync_all": Parameter(600, ASSUMED, "SyncAll once the last core has arrived"),
    "copy_call": Parameter(31, DERIVED, "a GM copy's own cost: a lone 128-byte copy takes 39"),
    "burst": Parameter(8.4, DERIVED, "least time of a burst of 128 bytes or more, from strided L2 reads"),
    "short_burst": Parameter(8.4, ASSUMED, "time of a burst under 128 bytes"),
    "read_latency": Parameter(600, DERIVED, "GM to UB, from one-core and 32-core pipe times"),
    "write_latency": Parameter(245, DERIVED, "UB to GM, likewise"),
    "core_read_rate": Parameter(100, DERIVED, "bytes a cycle into one core, from a repeated read"),
    "core_write_rate": Parameter(85, DERIVED, "bytes a cycle out of one core, from two tile sizes"),
    "gm_rate": Parameter(988, DERIVED, "bytes a cycle that all cores share in GM: 1.63 TB/s"),
    "l2_rate": Parameter(3030, VENDOR, "bytes a cycle that all cores share in L2: 5 TB/s"),
    "l2_bytes": Parameter(128 * 2**20, VENDOR, "size of the L2 cache"),
    "ub_copy_call": Parameter(29, LOGS, "a UB-to-UB copy's own cost"),
    "ub_copy_rate": Parameter(256, VENDOR, "bytes a cycle within the UB"),
}

PARAMETERS = VECTOR | MEMORY
# Compiled code takes the figures as tuples: whole numbers for the vector pipe, floats for the rest.
VectorFigures = namedtuple("VectorFigures", VECTOR)  # type: ignore[misc]
MemoryFigures = namedtuple("MemoryFigures", MEMORY)  # type: ignore[misc]


def figures(changes: Mapping[str, float]) -> tuple[Any, Any]:
    """The vector pipe's and the memory system's figures, with `changes` in place of the defaults."""
    for name, value in changes.items():
        if name not in PARAMETERS:
            raise ValueError(f"the timing model has no figure {name!r}; it has {', '.join(PARAMETERS)}")
        whole = name in VECTOR
        low, high = (1, 200) if whole else (1e-3, 1e12)
        number = isinstance(value, Real) and isfinite(value)
        if not number or not low <= value <= high or (whole and value != int(value)):
            kind = "a whole number" if whole else "a number"
            raise ValueError(f"{name} must be {kind} from {low:g} to {high:g}, not {value!r}")
    values = {name: changes.get(name, parameter.value) for name, parameter in PARAMETERS.items()}
    return (
        VectorFigures._make(int(values[name]) for name in VECTOR),
        MemoryFigures._make(float(values[name]) for name in MEMORY),
    )
