"""C++ SIMT code: a function as one thread runs it, and the call that runs a block of those."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from vreg.cpp.declarations import forms
from vreg.cpp.ir.layout import Layout
from vreg.cpp.lower.calls import Calls
from vreg.cpp.lower.flow import ELSEWHERE, Flow
from vreg.cpp.lower.memory import Memory, Variable, from_words, require_defined
from vreg.cpp.lower.numbers import Number, Word, any_undefined, joined
from vreg.cpp.lower.replay import Replay
from vreg.cpp.lower.static_arrays import static_array
from vreg.cpp.unit import Unit
from vreg.dtypes import F32, unsigned
from vreg.emit.emitter import Emitter, Routine
from vreg.faults import KernelError, UninitializedRead
from vreg.native import vec
from vreg.native.structs import Bytes
from vreg.native.syntax import Function, Operand, Operation
from vreg.native.vec import IRValue
from vreg.runtime import simt_warps
from vreg.simt import counting, maths
from vreg.simt.thread import Thread, Triple, current, mark, run_block
from vreg.simt.threads import SHUFFLES
from vreg.state.addresses import PRIVATE_TAG, TAG_SHIFT

MOST_ALIGNMENT = 16  # that of the widest short vector
SHUFFLE_NAMES = {names[0] for names in SHUFFLES}
# What clang makes of the functions that <cmath> declares.
LIBRARY = {
    spelling: (family, formula)
    for family, (_, formula, names) in maths.FUNCTIONS.items()
    for name in names.split()[:1]
    for spelling in (f"@{name}", f"@llvm.{name[:-1]}.f32")
}


def _pieces(nbytes: int, align: int) -> list[tuple[int, int, int]]:
    """The offset, the size and the alignment of each access that makes up one of C++."""
    size = min(nbytes & -nbytes, 8)
    return [(at, size, min(align, size if at else MOST_ALIGNMENT)) for at in range(0, nbytes, size)]


class ThreadMemory(Memory):
    def __init__(self, m: Emitter, function: Function, flow: Flow, layout: Layout) -> None:
        self.thread, self.is_volatile = current("this"), False
        super().__init__(m, function, flow, layout)

    def _open_frame(self, sizes: dict[str, int]) -> None:
        for name, size in sizes.items():
            self.variables[name] = Variable(self.thread.new_local(size), size, None)

    def _tracks(self, address: Operand | None) -> bool:
        """Whether an access may be to a variable, whose bits may be undefined."""
        if not (self.m.checks and self.thread.locals):
            return False
        if self.thread.has_flawed_arguments:
            return address is None or address.type == "ptr"
        targets = self.flow.targets(address.text) if address else {ELSEWHERE: None}
        return (address is None or address.type == "ptr") and any(
            each == ELSEWHERE or each in self.variables for each in targets
        )

    def _read(self, address: Operand | None, word: Word, size: int, align: int) -> Number:
        value = Number.of(self.thread.load(word, size, align, self.is_volatile))
        if not self._tracks(address):
            return value
        variant = "shared" if self.thread.has_flawed_arguments else "own"
        return value._replace(shadow=Number.of(mark("flaws", unsigned(size), word, variant=variant)).text)

    def _write(self, address: Operand | None, word: Word, align: int, value: Number, is_copy: bool) -> None:
        """In a copy of a struct the padding is undefined, so only a piece that is wholly so counts."""
        m, flaws = self.m, Number(value.shadow or "0", value.bits).value
        if value.shadow:
            is_shared = (word >> TAG_SHIFT) & -PRIVATE_TAG != PRIVATE_TAG
            message = "an uninitialised value is stored in GM or the UB"
            is_undefined = ~flaws == 0 if is_copy else flaws != 0
            m.rarely(is_undefined & is_shared, lambda: m.protest(UninitializedRead, message))
        if self._tracks(address):
            mark("taint", None, flaws)
        self.thread.store(word, align, value.value)

    def load(self, address: Operand, pointer: Number, bits: int, align: int) -> Number:
        word, nbytes = self._checked(pointer), (bits + 7) // 8
        whole = Number("0", 8 * nbytes)
        for at, size, unit in _pieces(nbytes, align):
            piece = self._read(address, word + at, size, unit)
            whole = piece if size == nbytes else whole.with_piece(8 * at, piece)
        return whole.resized(bits)._replace(origins=self.name_of(address))

    def store(self, address: Operand, pointer: Number, value: Number, align: int) -> None:
        word, nbytes = self._checked(pointer), (value.bits + 7) // 8
        for at, size, unit in _pieces(nbytes, align):
            self._write(
                address, word + at, unit, value.resized(8 * nbytes).piece(8 * at, 8 * size), size == 8
            )

    def _in_pieces(self, nbytes: Number, words: Sequence[Word], each: Callable[[Word, int], None]) -> None:
        """Words of four bytes where the addresses allow, or else single bytes."""
        require_defined(self.m, nbytes, "is used as a length")
        count = nbytes.word()

        def by(size: int) -> None:
            vec.repeat(count >> size.bit_length() - 1, lambda i: each(i * size, size))

        self.m.require(count >= 0, KernelError, "this length is negative")
        vec.branch(functools.reduce(lambda x, y: x | y, words, count) & 3 == 0, lambda: by(4), lambda: by(1))

    def move(self, target: Number, source: Number, nbytes: Number) -> None:
        to, start = self._checked(target), self._checked(source)

        def piece(at: Word, size: int) -> None:
            value = self._read(None, start + at, size, size)
            self._write(None, to + at, size, value, True)

        self._in_pieces(nbytes, (to, start), piece)

    def fill(self, target: Number, byte: Number, nbytes: Number) -> None:
        to = self._checked(target)

        def piece(at: Word, size: int) -> None:
            value = byte.resized(8 * size)
            for place in range(1, size):
                value = value.with_piece(8 * place, byte)
            self._write(None, to + at, size, value, True)

        self._in_pieces(nbytes, (to,), piece)


class ThreadCalls(Calls):
    def issue(self, number: Operand) -> None:
        """A shuffle may pass on an undefined value. Its undefined bits go through it too."""
        self.flaws: str | None = None
        if forms()[int(number.text)].overload.family in SHUFFLE_NAMES and self.m.checks:
            (operands,), words, results = self._groups, self._words, self._result_types
            if not isinstance(operands[0], int):
                flaws, words[0] = Number(words[0].shadow or "0", 64), words[0]._replace(shadow=None)
                self._groups, self._words, self._result_types = [[*operands]], [flaws, *words[1:]], results
                super().issue(number)
                self.flaws = super().take().text
                self._groups, self._words, self._result_types = [operands], words, results
        super().issue(number)

    def take(self) -> Number:
        return super().take()._replace(shadow=self.flaws)


class ThreadReplay(Replay):
    memory_type, calls_type = ThreadMemory, ThreadCalls
    memory: ThreadMemory

    def execute(self, operation: Operation) -> None:
        self.memory.is_volatile = operation.opcode == "load" and operation.detail == "volatile"
        super().execute(operation)

    def count(self, operation: Operation, cost: int | None) -> None:
        counting.count_cpp(operation.type, cost)

    def note_reached(self, number: int) -> None:
        mark("reached", None, (self.m.core.launch.marks + number).address)

    def static_array(self, name: str) -> Number:
        return Number.of(self.memory.thread.shared[name])

    def call(self, call: Operation) -> Number | None:
        callee = call.detail
        if callee == "@vreg_simt_bound":
            self.memory.thread.bound = int(call.operands[0].text)
            return None
        if callee in ("@vreg_enter", "@vreg_declare"):
            raise KernelError("a SIMT function cannot use vector functions or registers")
        if callee in LIBRARY and callee not in self.module.texts:
            reals = [self.number(each).value.view(F32) for each in call.operands]
            if all(each.type == "float" for each in call.operands):
                family, formula = LIBRARY[callee]
                counting.count_call(family, reals)
                return Number.of(formula(*reals).astype(F32))
        if callee in self.module.blocks_of_threads:
            raise KernelError("a SIMT function cannot start another")
        return super().call(call)


def run_threads(
    m: Any,
    unit: Unit,
    name: str,
    routine: Callable[[str], Routine],
    shape: Triple,
    grid: Triple | None,
    arguments: Sequence[Number] = (),
    entry_words: Sequence[IRValue] = (),
    is_flawed: bool = False,
) -> None:
    """Run a block of the function `name`. Unless `is_flawed`, its arguments are known to be defined."""
    flaws = [Number(each.shadow or "0", each.bits) for each in arguments] if is_flawed else []
    passed = [*arguments, *flaws]
    arrays = {each: static_array(m, unit.module, each) for each in unit.module.static_arrays}
    pieces = [[piece.word() for piece in each.pieces()] for each in passed]

    def body(thread: Thread, words: list[IRValue]) -> None:
        supply = iter(words)
        thread.shared = {each: next(supply) for each in arrays}
        given = [
            joined([Number.of(next(supply)) for _ in parts], each.bits)
            for each, parts in zip(passed, pieces, strict=True)
        ]
        if is_flawed:
            thread.has_flawed_arguments = True
            thread.new_local(0)  # loads give undefined bits only to threads that have variables
            given = [x._replace(shadow=y.text) for x, y in zip(given, given[len(arguments) :], strict=False)]
        ThreadReplay(m, unit, name, routine, entry_words=list(supply)).run(given)

    run_block(m, shape, grid, [*arrays.values(), *(x for each in pieces for x in each), *entry_words], body)


def emit_block(
    m: Emitter,
    unit: Unit,
    name: str,
    routine: Callable[[str], Routine],
    memory: Bytes,
    careful: Routine | None,
) -> None:
    """The routine for `vreg::Block` of simt.h, whose first parameters are the block's shape.

    To follow undefined bits from the arguments slows every thread. So a call that passes any goes to
    `careful`, a second routine, which has no such other.
    """
    parameters = unit.module.function(name).parameters
    arguments = from_words(memory, [unit.module.layout.bits(x.type) for x in parameters], m.checks)
    for each in arguments[:3]:
        require_defined(m, each, "is used as a number of threads")
    shape = [each.word() for each in arguments[:3]]
    run = functools.partial(run_threads, m, unit, name, routine, shape, None, arguments)
    if careful is None or not m.checks:
        return run(is_flawed=careful is None)
    is_flawed = Number(any_undefined(*arguments) or "0", 1).value
    for parameter, each in zip(parameters, arguments, strict=True):
        if parameter.type == "ptr":
            is_flawed |= simt_warps.leads_to_flaws(m.core, each.word())
    vec.branch(is_flawed, lambda: m.call_routine(careful, memory, may_change_ctrl=False), run)
