"""Numba IR to LLVM IR, in one pass that types, folds constants and inlines as it goes.

A branch on a constant is followed rather than emitted, which is what `if constexpr` needs, and
every call site knows its whole chain of callers.
"""

import contextvars
import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar, cast

import numpy as np

from vreg.faults import KernelError
from vreg.native import objects, scalars, vec
from vreg.native.context import Context, F, Frame, NeedsInterpreter, bind, compiling, intrinsic
from vreg.native.descriptions import is_library
from vreg.native.objects import Choices, Keywords, Listed
from vreg.native.python import calls, sequences, texts
from vreg.native.python.graph import advanced_iterator, graph
from vreg.native.python.joins import Edge, LoopHead, merge
from vreg.native.python.waits import Waits
from vreg.native.reads import read
from vreg.native.values import UNASSIGNED, Maybe, Record, is_constant
from vreg.native.vec import IRValue

MAX_DEPTH = 32
MAX_ATTEMPTS = 64
RESULT = "$result"
NOTHING = nullcontext()
# pytest rewrites an `assert` so that, once it has failed, it builds a message with globals like these.
PYTEST_PREFIX = "@py"

C = TypeVar("C", bound=Context)


class Diverged(Exception):
    """The code being lowered never returns."""


def until_typed(new_context: Callable[[], C], emit: Callable[[C], None]) -> C:
    """Run `emit` on new contexts until every loop's variables have settled on their kinds."""
    guesses: dict[Any, Any] = {}
    for _ in range(MAX_ATTEMPTS):
        context = new_context()
        context.guesses, context.expand = guesses, _expand
        variables = contextvars.copy_context()  # whenever Ctrl-C comes, there is nothing to undo
        variables.run(compiling.set, context)
        try:
            variables.run(emit, context)
        except KernelError:
            if not context.guessed_wrong:
                raise
        if not context.guessed_wrong:
            return context
    raise KernelError("the types of a loop's variables never settle")


def _is_users(function: Any) -> bool:
    return compiling.get().has_user_code and not is_library(function.__module__)


def lower_call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Inline a call of a Python function at the current builder."""
    return _inline(function, arguments, keywords, _is_users(function))


def _expand(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Step mode interprets a plain function of the library too, when the user's code calls it."""
    return _inline(function, arguments, keywords, _is_users(function) or compiling.get().is_exact)


def _inline(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], is_exact: bool) -> Any:
    frames = compiling.get().frames
    if len(frames) >= MAX_DEPTH:
        is_recursive = any(frame.function is function for frame in frames)
        advice = f"; {function.__name__} cannot be recursive" * is_recursive
        raise KernelError(f"calls nest more than {MAX_DEPTH} deep{advice}")
    code = read(getattr, function, "__code__")
    parameters = bind(function, arguments, keywords)
    frames.append(Frame(function, code.co_firstlineno, {}, is_exact=is_exact))
    result = _Body(frames[-1], parameters).lower()
    frames.pop()  # an error leaves its frames behind, for the message
    return result


def inline(function: F) -> F:
    """Make a plain function one that intrinsics can call too, and that step mode compiles whole."""

    @intrinsic
    @functools.wraps(function)
    def expand(*arguments: Any, **keywords: Any) -> Any:
        return lower_call(function, arguments, keywords)

    vars(expand)["is_inlined"] = True
    return cast(F, expand)


class _Body:
    """One inlined call."""

    def __init__(self, frame: Frame, parameters: dict[str, Any]) -> None:
        self.context, self.frame, self.parameters = compiling.get(), frame, parameters
        self.graph = graph(frame.function.__code__)
        self.waiting: dict[int, list[Edge]] = defaultdict(list)
        self.heads: dict[int, LoopHead] = {}
        self.returns: list[Edge] = []
        self.spellings: dict[str, str] = {}
        self.waits = Waits(self.context, self.graph) if self.graph.loops and frame.is_exact else None

    @np.errstate(all="ignore")
    def lower(self) -> Any:
        labels, loops = list(self.graph.blocks), sorted(self.graph.loops.items())
        self.waiting[labels[0]].append(Edge(vec.builder().block, {}))
        position = 0
        while position < len(labels):
            label = labels[position]
            if label in self.waiting:
                self.lower_block(label)
            position += 1
            for head, loop in loops:
                if loop.last == label and head in self.waiting:  # the next trip of an unrolled loop
                    position = labels.index(head)
        if self.waits:
            self.waits.conclude(list(self.heads))
        if not self.returns:
            self.context.frames.pop()
            raise Diverged
        return merge(self.returns, self.returns)[RESULT]

    def lower_block(self, label: int) -> None:
        self.label, block = label, self.graph.blocks[label]
        self.frame.lineno = block.body[0].loc.line or self.frame.lineno
        variables = merge(self.waiting[label], itertools.chain(self.returns, *self.waiting.values()))
        del self.waiting[label]
        iterator = variables.get(advanced_iterator(block) or "")
        if label in self.graph.loops and not isinstance(iterator, sequences.Items):
            changing = sorted(self.graph.loops[label].assigned & self.graph.live[label])
            self.heads[label] = LoopHead(variables, changing, getattr(iterator, "unroll", 1))
            variables = self.heads[label].variables
        self.frame.variables = dict(variables)
        try:
            for index, statement in enumerate(block.body):
                self.frame.lineno, self.frame.statement = statement.loc.line or self.frame.lineno, statement
                with self.waits.statement(label, index) if self.waits else NOTHING:
                    getattr(self, f"do_{type(statement).__name__}", self.refuse)(statement)
        except Diverged:
            pass

    def refuse(self, node: Any) -> None:
        what = getattr(node, "op", type(node).__name__)
        names = {"make_function": "a nested function or comprehension"}
        raise NeedsInterpreter(f"{names.get(what, what)} cannot be compiled")

    def read(self, variable: Any) -> Any:
        value = self.frame.variables.get(variable.name, UNASSIGNED)
        if not isinstance(value, Maybe):
            return value
        message = f"`{variable.name}` is used before it is assigned"
        if value.value is ...:
            raise KernelError(message)
        self.context.require(value.assigned, UnboundLocalError, message)
        return value.value

    def go(self, label: int) -> None:
        live = self.graph.live[label]
        variables = {name: value for name, value in self.frame.variables.items() if name in live}
        if self.waits:
            self.waits.jump(self.label, label, variables)
        if label <= self.label and label in self.heads:
            self.heads[label].repeat(variables)
        else:
            self.waiting[label].append(Edge(vec.builder().block, variables))

    def do_Jump(self, statement: Any) -> None:
        self.go(statement.target)

    def do_Branch(self, statement: Any) -> None:
        condition = scalars.truth(self.read(statement.cond))
        if not isinstance(condition, IRValue):
            return self.go(statement.truebr if condition else statement.falsebr)
        self.context.note_operation()
        self.context.settle()
        b = vec.builder()
        arms = [b.append_basic_block(), b.append_basic_block()]
        b.cbranch(condition.ir, *arms)
        for arm, label in zip(arms, (statement.truebr, statement.falsebr), strict=True):
            b.position_at_end(arm)
            self.go(label)

    def do_Return(self, statement: Any) -> None:
        self.returns.append(Edge(vec.builder().block, {RESULT: self.read(statement.value)}))

    def do_Raise(self, statement: Any) -> None:
        error = self.read(statement.exception) if statement.exception else None
        error = calls.call(error, (), {}) if isinstance(error, type) else error
        if isinstance(error, texts.Raised):
            self.context.settle()
            return self.context.throw(error.cls, error.message)
        if not isinstance(error, BaseException):
            raise KernelError("raise needs an exception")
        self.context.settle()
        self.context.throw(read(type, error), *(read(str, each) for each in read(getattr, error, "args")))

    def do_Del(self, statement: Any) -> None:
        self.frame.variables.pop(statement.value, None)

    def do_SetAttr(self, statement: Any) -> None:
        target = self.read(statement.target)
        if not (isinstance(target, Record) and hasattr(target, "set_field")):
            raise NeedsInterpreter(
                f"cannot assign to .{statement.attr}: values are immutable. Use _replace()."
            )
        target.set_field(statement.attr, self.read(statement.value))

    def do_SetItem(self, statement: Any) -> None:
        target = self.read(statement.target)
        if not isinstance(target, Record):
            raise NeedsInterpreter("cannot assign to an item: tuples and lists are constant in compiled code")
        target[self.read(statement.index)] = self.read(statement.value)  # type: ignore[index]

    def do_Assign(self, statement: Any) -> None:
        node, name = statement.value, statement.target.name
        sort = getattr(node, "op", type(node).__name__.lower())
        value = getattr(self, f"on_{sort}", self.refuse)(node)
        if isinstance(value, Keywords) and not name.startswith("$"):
            raise NeedsInterpreter("a dict cannot be compiled")
        self.frame.variables[name] = calls.admit(value, self.frame.is_exact)
        if sort == "getattr":
            self.spellings[name] = node.attr
        elif sort == "var":  # an argument that waits on the stack while a later one branches
            self.spellings[name] = self.spelling(node.name)

    def spelling(self, name: str) -> str:
        """What the source calls a variable, which may be a temporary."""
        return self.spellings.get(name, "") if name.startswith("$") else name

    def on_const(self, node: Any) -> Any:
        return node.value

    def on_arg(self, node: Any) -> Any:
        return self.parameters[node.name]

    def on_var(self, node: Any) -> Any:
        return self.read(node)

    def on_global(self, node: Any) -> Any:
        function = self.frame.function
        if node.name.startswith(PYTEST_PREFIX):
            self.context.settle()
            self.context.throw(AssertionError)
        if node.name not in function.__code__.co_names:  # a helper that the front end put in
            return node.value
        for place in ("__globals__", "__builtins__"):
            scope = read(getattr, function, place)
            if node.name in scope:
                return read(operator.getitem, scope, node.name)
            read(operator.contains, scope, node.name)
        raise KernelError(f"name {node.name!r} is not defined")

    def on_freevar(self, node: Any) -> Any:
        return read(getattr, read(getattr, self.frame.function, "__closure__")[node.index], "cell_contents")

    def on_cast(self, node: Any) -> Any:
        return self.read(node.value)

    def on_getattr(self, node: Any) -> Any:
        return calls.attribute(self.read(node.value), node.attr)

    def on_binop(self, node: Any) -> Any:
        return self.binary(node.fn, node)

    def on_inplace_binop(self, node: Any) -> Any:
        target = self.read(node.lhs)
        if isinstance(target, list | Listed | set | dict | Choices):
            raise NeedsInterpreter("a list, a set or a dict cannot change in compiled code; use a tuple")
        result = objects.special(node.fn.__name__, target, self.read(node.rhs))
        return self.binary(node.immutable_fn, node) if result is NotImplemented else result

    def binary(self, function: Any, node: Any) -> Any:
        right = self.read(node.rhs)
        if function is operator.mod and isinstance(self.read(node.lhs), str) and not is_constant(right):
            raise NeedsInterpreter("`%` formats only constants in compiled code; use an f-string")
        return self.noted(scalars.binary(function, self.read(node.lhs), right), function, right)

    def noted(self, result: Any, function: Any = None, right: Any = None) -> Any:
        if not is_constant(result):
            self.context.note_operation(function, right)
        return result

    def on_unary(self, node: Any) -> Any:
        return self.noted(scalars.unary(node.fn, self.read(node.value)))

    def on_build_tuple(self, node: Any) -> Any:
        return tuple(map(self.read, node.items))

    def on_format(self, node: Any) -> Any:
        value, *spec = map(self.read, node.items)
        return texts.formatted(value, node.conversion, *spec)

    def on_build_string(self, node: Any) -> Any:
        return texts.joined(map(self.read, node.items))

    def on_build_list(self, node: Any) -> Any:
        return Listed(map(self.read, node.items))

    def on_build_set(self, node: Any) -> Any:
        return Choices(tuple(map(self.read, node.items)))

    def on_append(self, node: Any) -> Any:
        return sequences.extended(self.read(node.target), (self.read(node.value),))

    def on_extend(self, node: Any) -> Any:
        return sequences.extended(self.read(node.target), self.read(node.value))

    def on_list_to_tuple(self, node: Any) -> Any:
        return tuple(self.read(node.value))

    def on_build_map(self, node: Any) -> Any:
        return Keywords(tuple((self.read(key), self.read(value)) for key, value in node.items))

    def on_add_keyword(self, node: Any) -> Any:
        return Keywords((*self.read(node.target).pairs, (self.read(node.key), self.read(node.value))))

    def on_getitem(self, node: Any) -> Any:
        return sequences.get_item(self.read(node.value), self.read(node.index))

    def on_static_getitem(self, node: Any) -> Any:
        return sequences.get_item(self.read(node.value), node.index)

    def on_exhaust_iter(self, node: Any) -> Any:
        value = objects.items(self.read(node.value))
        if not isinstance(value, tuple) or len(value) != node.count:
            raise KernelError(f"cannot unpack {value} into {node.count} names")
        return value

    def on_getiter(self, node: Any) -> Any:
        return sequences.iterate(self.read(node.value))

    def on_iternext(self, node: Any) -> Any:
        item, more, self.frame.variables[node.value.name] = self.read(node.value).advance()
        return item, self.noted(self.noted(more))  # a step and a comparison

    def on_pair_first(self, node: Any) -> Any:
        return self.read(node.value)[0]

    def on_pair_second(self, node: Any) -> Any:
        return self.read(node.value)[1]

    def on_undef(self, node: Any) -> Any:
        return UNASSIGNED

    def on_call(self, node: Any) -> Any:
        starred = sequences.bounded(self.read(node.vararg)) if node.vararg else ()
        arguments = (*map(self.read, node.args), *starred)
        keywords = {name: self.read(value) for name, value in node.kws}
        if node.varkwarg:
            more = self.read(node.varkwarg)
            if not isinstance(more, Keywords):
                raise NeedsInterpreter("**keywords cannot be compiled")
            keywords.update(more.pairs)
        self.frame.subject = self.spelling(node.args[0].name) if node.args else ""
        result = calls.call(function := self.read(node.func), arguments, keywords)
        is_arithmetic = any(function is each for each in (min, max, abs, divmod))
        return self.noted(result, function, arguments[-1]) if is_arithmetic else result
