"""Cold code that counts its work, asks for hot code, and then passes its calls on to that.

`instrument` adds three things to a module:

- a gauge: a global variable with the work that is left, the callback, and a slot for each public function;
- a call of `vreg.heat` in each loop, which takes the loop's size in instructions from the gauge;
- a test at the start of each public function. Once its slot is filled, it only calls what the slot holds.

When the gauge runs out, `vreg.heat` runs the callback on a new thread, and waits. Python's signal handlers
run only on the main thread, so no exception of theirs can be raised, and lost, inside the callback. Other
cores go on meanwhile. A call that has already begun ends in cold code.
"""

import contextvars
import ctypes
import itertools
import weakref
from collections.abc import Callable, Container, Iterator, Sequence

from llvmlite import ir

from vreg.native import engine
from vreg.native.builder import POINTER, VOID, Builder, Instruction

GAUGE = "vreg.gauge"
LEFT, BUDGET, CALLBACK, SLOTS = range(4)  # the gauge's words
# Code is hot once each of its instructions has run this often, on average. By then it has run for a
# good part of the time that optimising it takes.
HOT_RUNS = 2**14
SMALLEST_SIZE = 500  # in instructions: compiling has a fixed cost too
NEVER = 2**62
MAX_FRAME_BYTES = 2**21
LoadHot = Callable[[], engine.Address | None]

_SPEND = f"""
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)
define internal void @vreg.heat(i64 %work) nounwind {{
  %thread = alloca i64
  %before = load volatile i64, ptr @{GAUGE}
  %is_over = icmp sge i64 %before, {NEVER // 2}
  br i1 %is_over, label %done, label %count
count:
  %left = sub i64 %before, %work
  store volatile i64 %left, ptr @{GAUGE}
  %is_hot = icmp slt i64 %left, 0
  br i1 %is_hot, label %ask, label %done
ask:
  %budget = load volatile i64, ptr getelementptr (i64, ptr @{GAUGE}, i64 {BUDGET})
  store volatile i64 %budget, ptr @{GAUGE}
  %callback = load ptr, ptr getelementptr (i64, ptr @{GAUGE}, i64 {CALLBACK})
  %error = call i32 @pthread_create(ptr %thread, ptr null, ptr %callback, ptr @{GAUGE})
  %has_failed = icmp ne i32 %error, 0
  br i1 %has_failed, label %done, label %wait
wait:
  %started = load i64, ptr %thread
  call i32 @pthread_join(i64 %started, ptr null)
  br label %done
done:
  ret void
}}
"""


def _successors(block: ir.Block) -> Iterator[ir.Block]:
    last = block.terminator
    targets = [last.default, *(to for _, to in last.cases)] if last.opname == "switch" else last.operands
    return (each for each in targets if isinstance(each, ir.Block))


def _loops(function: ir.Function) -> Iterator[tuple[ir.Block, int]]:
    """Each block that jumps back, and the instructions on one path from the loop's head to there."""
    first = function.blocks[0]
    path, seen = [(first, _successors(first), len(first.instructions))], {first}
    before = {first: 0}  # the instructions that lead to each block of the path
    while path:
        block, successors, size = path[-1]
        target = next(successors, None)
        if target is None:
            del before[path.pop()[0]]
        elif target in before:
            yield block, size - before[target]
        elif target not in seen:
            seen.add(target)
            before[target] = size
            path.append((target, _successors(target), size + len(target.instructions)))


def _size(function: ir.Function) -> int:
    return sum(len(block.instructions) for block in function.blocks)


def _spend(block: ir.Block, work: int) -> None:
    b = Builder(block)
    b.position_before(block.terminator)
    Instruction(b, VOID, "call", (), f"call void @vreg.heat(i64 {work})")


def _forward(function: ir.Function, slot: int) -> None:
    body, b = function.blocks[0], Builder.starting(function)
    b.block.instructions = [each for each in body.instructions if each.opname == "alloca"]
    body.instructions = [each for each in body.instructions if each.opname != "alloca"]
    b.position_at_end(b.block)
    text = f"load volatile ptr, ptr getelementptr (i64, ptr @{GAUGE}, i64 {SLOTS + slot})"
    hot, passing_on = Instruction(b, POINTER, "load", (), text), b.append_basic_block()
    b.cbranch(b.icmp_unsigned("!=", hot, POINTER(None)), passing_on, body)
    b.position_at_end(passing_on)
    returns = VOID if isinstance(function.ftype.return_type, ir.VoidType) else function.ftype.return_type
    arguments = ", ".join(f"{each.type} {each.get_reference()}" for each in function.args)
    result = Instruction(b, returns, "call", (), f"call {returns} {hot.reference}({arguments})")
    b.ret_void() if returns is VOID else b.ret(result)


def instrument(module: ir.Module, public: Sequence[str], uncounted: Container[str] = ()) -> str:
    """The text of the module as cold code. A function called with the GIL held must be `uncounted`."""
    defined = [each for each in module.functions if each.blocks]
    for function in defined:
        for block, work in list(_loops(function)):
            _spend(block, work)
    for slot, name in enumerate(public):
        function = module.globals[name]
        if name not in uncounted:  # a call takes one way through the branches
            _spend(function.blocks[0], _size(function) // 4)
        _forward(function, slot)
    budget = max(sum(map(_size, defined)), SMALLEST_SIZE)
    words = ", ".join(f"i64 {each}" for each in (NEVER, budget, 0, *itertools.repeat(0, len(public))))
    return f"{module}\n@{GAUGE} = global [{SLOTS + len(public)} x i64] [{words}]\n{_SPEND}"


def fits_stack(module: ir.Module) -> bool:
    """Unoptimised code may give each value a place of its own in its function's frame."""

    def nbytes(each: ir.Instruction) -> int:
        return 256 if each.opname == "alloca" or isinstance(each.type, ir.VectorType) else 8

    frames = (
        sum(nbytes(x) for block in each.blocks for x in block.instructions) for each in module.functions
    )
    return max(frames) <= MAX_FRAME_BYTES


class Gauge:
    """Starts the count of loaded cold code, and must live as long as that does.

    `load_hot` loads code with the same public functions. If it gives None, it is asked again later.
    """

    def __init__(self, cold: engine.Address, public: Sequence[str], load_hot: LoadHot) -> None:
        address = cold.find(GAUGE)
        self.public, self.load_hot = public, load_hot
        self.hot: engine.Address | None = None
        _gauges[address] = self
        self.words = (ctypes.c_int64 * (SLOTS + len(public))).from_address(address)
        self.words[CALLBACK] = _CALLBACK_ADDRESS
        self.words[LEFT] = self.words[BUDGET] = self.budget = self.words[BUDGET] * HOT_RUNS

    @engine.LOCK
    def heat_up(self) -> None:
        """If this raises, the code stays cold."""
        self.words[LEFT] = self.words[BUDGET] = NEVER
        self.hot = self.hot or contextvars.Context().run(self.load_hot)
        if self.hot is None:
            self.words[LEFT] = self.words[BUDGET] = self.budget
            return
        for slot, name in enumerate(self.public, SLOTS):
            self.words[slot] = self.hot.find(name)


_gauges: weakref.WeakValueDictionary[int, Gauge] = weakref.WeakValueDictionary()


def _run_out(address: int) -> None:
    """Whoever has the compiler may be waiting for this very code. The gauge will ask again."""
    if engine.LOCK.acquire(blocking=False):
        try:
            _gauges[address].heat_up()
        finally:
            engine.LOCK.release()


_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64)(_run_out)
_CALLBACK_ADDRESS = ctypes.cast(_CALLBACK, ctypes.c_void_p).value or 0
