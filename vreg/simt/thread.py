"""Emitting one thread's function, and the call that runs a block of such threads.

Both languages emit ordinary scalar code. In it each access to memory, and all else that involves other
threads, is a call of a *marker*, `simt.<kind>`. `vreg.simt.warps` then rewrites the function for warps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from vreg.dtypes import I64, U32, DType, carrier, unsigned
from vreg.emit.address import Address, Space
from vreg.emit.emitter import emitter
from vreg.faults import KernelError, NotModelled
from vreg.jit.program import ModuleEmitter
from vreg.native import engine, vec
from vreg.native.functions import WORD, unreachable
from vreg.native.scalars import integer
from vreg.native.structs import Words
from vreg.native.syntax import read_function
from vreg.native.vec import IRValue
from vreg.numerics.elements import element_bits, scalar_of
from vreg.runtime import simt_trace, simt_warps
from vreg.simt import counting
from vreg.simt.recorded import RecordedWarps
from vreg.simt.warps import Warps
from vreg.state.addresses import MARGIN, private_word
from vreg.state.simt import FIRST_LOCAL, MAX_LOCALS, MAX_STACK_BYTES, USUAL_BOUND, Kind
from vreg.state.trace import Operation

PURE = ("thread", "index", "local")
Triple = Sequence[Any]


def mark(kind: str, returns: DType | None, *operands: Any, variant: str = "all") -> Any:
    """Call a marker. A Python number is passed as an int64."""
    values = [each if isinstance(each, IRValue) else integer(each) for each in operands]
    result = ir.VoidType() if returns is None else vec.llvm_type(returns)
    name = ".".join(["simt", kind, variant, str(result), *(str(each.ir.type) for each in values)])
    function = vec.declare(name, result, [each.ir.type for each in values])
    for attribute in ("nounwind", "readnone" if kind in PURE else "convergent"):
        function.attributes.add(attribute)
    call = vec.builder().call(function, [each.ir for each in values])
    return None if returns is None else IRValue(call, returns)


def word_of(pointer: Address) -> Any:
    return pointer.word - MARGIN if pointer.space is Space.UB else pointer.word


class Thread:
    """The thread whose function is being emitted. Its three triples are x, y and z."""

    def __init__(self, m: ModuleEmitter, block_shape: Triple, block: Triple, grid: Triple) -> None:
        self.m, self.block_shape, self.block, self.grid = m, block_shape, block, grid
        self.bound = USUAL_BOUND
        self.locals: list[int] = []  # the start and the size of each variable
        self.stack_bytes = 0
        self.has_flawed_arguments = False  # some of their bits may be undefined
        self.shared: dict[str, IRValue] = {}  # the pointers to C++'s arrays in the UB

    def new_local(self, nbytes: int) -> IRValue:
        """The pointer to a variable of which each thread has its own."""
        self.locals += [self.stack_bytes, nbytes]
        self.stack_bytes += nbytes + 7 & -8
        if self.stack_bytes > MAX_STACK_BYTES or len(self.locals) > 2 * MAX_LOCALS:
            raise NotModelled(f"a SIMT thread may have {MAX_STACK_BYTES} bytes of arrays and structs")
        return mark("local", I64, private_word(FIRST_LOCAL + len(self.locals) // 2 - 1))

    def work(self, operation: Operation) -> None:
        mark("work", None, self.m.site, variant=operation.name)

    def note_operation(self, function: object, right: object) -> None:
        counting.count_python(function, right)

    def load(self, word: Any, nbytes: int, align: int, is_volatile: bool = False) -> IRValue:
        return mark("load", unsigned(nbytes), word, self.m.site, align, int(Kind.POLL * is_volatile))

    def store(self, word: Any, align: int, bits: IRValue) -> None:
        mark("store", None, word, self.m.site, align, bits)

    def say(self, number: Any, words: Sequence[IRValue], span_count: int, stops: bool) -> None:
        """A message of `vreg.emit.printing`."""
        mark("say", None, number, span_count, self.m.site if stops else -1, *words)
        if stops:
            unreachable()

    def read(self, pointer: Address, is_volatile: bool = False) -> Any:
        bits = self.load(word_of(pointer), pointer.itemsize, pointer.itemsize, is_volatile)
        return scalar_of(bits.view(carrier(pointer.dtype)), pointer.dtype)

    def write(self, pointer: Address, value: Any) -> None:
        self.m.written_tensors |= pointer.tensors
        bits = element_bits(value, pointer.dtype).view(unsigned(pointer.itemsize))
        self.store(word_of(pointer), pointer.itemsize, bits)


def current(what: str) -> Thread:
    scope = emitter().scope
    if scope is None or not isinstance(scope.thread, Thread):
        raise KernelError(f"{what} can only be used inside a SIMT function (@vreg.simt_vf)")
    return scope.thread


class _Written(ir.Function):
    """A function whose definition is text."""

    text: str

    def __str__(self) -> str:
        return self.text


@engine.LOCK
def _tidied(source: str) -> str:
    """With variables as values, simple loops, and a phi for each value that leaves a loop."""
    module = llvm.parse_assembly(source, llvm.create_context())
    passes = llvm.create_new_module_pass_manager()
    for name in (
        *("sroa", "sccp", "instruction_combine", "simplify_cfg", "instruction_combine", "aggressive_dce"),
        *("simplify_cfg", "lower_switch", "loop_simplify", "lcssa"),
    ):
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, engine.pass_builder())
    return str(next(each for each in module.functions if not each.is_declaration))


def _as_warps(module: ir.Module, function: ir.Function) -> ir.Function:
    """Replace a thread's function."""
    declared = [
        f'declare {each.ftype.return_type} @"{name}"({", ".join(map(str, each.ftype.args))})'
        if isinstance(each, _Written) or (isinstance(each, ir.Function) and each.blocks)
        else str(each)
        for name, each in module.globals.items()
        if each is not function
    ]
    tidied = _tidied("\n".join([*declared, str(function)]))
    warps = (RecordedWarps if emitter().traces else Warps)(read_function(tidied[tidied.index("define ") :]))
    function.__class__ = _Written
    assert isinstance(function, _Written)
    function.text = warps.text()
    for name, text in warps.t.helpers.items():
        if f"simt.helper.{name}" not in module.globals:
            _Written(module, ir.FunctionType(WORD, []), f"simt.helper.{name}").text = text
    for name, count in warps.t.natives.items():
        vec.declare(name, WORD, [WORD] * count).attributes.add("nounwind")
    return function


def run_block(
    m: ModuleEmitter,
    shape: Triple,
    grid: Triple | None,
    arguments: Sequence[IRValue],
    body: Callable[[Thread, list[IRValue]], None],
) -> None:
    """Emit a call of a SIMT function. `body` emits one thread, which gets `arguments` as its own values.

    `grid` is that of a pure SIMT kernel. Without it, the cores of the launch lie along x.
    """
    core = m.outside("a call of a SIMT function")
    across, down, deep = map(integer, grid or (core.launch.blocks, 1, 1))
    row = core.block.quotient(across)  # type: ignore[attr-defined]
    block = core.block - row * across, row.remainder(down), row.quotient(down)
    passed = [*map(integer, (*shape, *block, across, down, deep)), *arguments]
    tier, m.has_threads = (m.is_hot, m.bodies), True
    m.is_hot, m.bodies = True, None
    with m.function(m.module.get_unique_name("block"), [each.ir.type for each in passed]) as function:
        given = [IRValue(word, x.dtype) for word, x in zip(function.args[1:], passed, strict=True)]
        thread = Thread(m, given[:3], given[3:6], given[6:9])
        with m.vector_function(gets_twin=False):
            assert m.scope
            m.scope.thread = thread
            body(thread, given[9:])
    m.is_hot, m.bodies = tier
    if m.guessed_wrong:  # it is emitted again
        return
    if m.traces:
        simt_trace.note_call(core, m.site)
    simt_warps.begin(core, *passed[:3], thread.bound, m.site)  # type: ignore[arg-type, call-arg]
    if thread.locals:
        table = Words.at(vec.table(np.array(thread.locals, U32)))
        simt_warps.declare_locals(core, table, len(thread.locals) // 2, thread.stack_bytes)
    vec.builder().call(_as_warps(m.module, function), [each.ir for each in (integer(core.address), *passed)])
    simt_warps.end(core)
