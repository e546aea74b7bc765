"""Functions that are compiled once, without dtypes, and called by symbol."""

import functools
import typing
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, cast

from llvmlite import ir

from vreg.dtypes import I32, I64, U8
from vreg.native import vec
from vreg.native.builder import Builder
from vreg.native.context import Context, F, bind, compiling, direct
from vreg.native.python.lower import Diverged, lower_call, until_typed
from vreg.native.scalars import integer
from vreg.native.structs import Bytes, Reference
from vreg.native.vec import IRValue

WORD = ir.IntType(64)
REGISTRY: dict[str, Callable[..., Any]] = {}


def symbol(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


@functools.cache
def _types(function: Callable[..., Any]) -> tuple[list[Any], Any]:
    hints = typing.get_type_hints(function)
    returns = hints.pop("return")
    return list(hints.values()), returns


def _declare(module: ir.Module, function: Callable[..., Any]) -> ir.Function:
    if symbol(function) not in module.globals:
        parameters, returns = _types(function)
        declared = ir.Function(module, ir.FunctionType(WORD, [WORD] * len(parameters)), symbol(function))
        for attribute in ("nounwind", "noinline", *(("noreturn", "cold") if returns is NoReturn else ())):
            declared.attributes.add(attribute)
    return module.globals[symbol(function)]


def _word(value: Any) -> ir.Value:
    return integer(value.address if isinstance(value, Reference) else 0 if value is None else value).ir


def _typed(word: ir.Value, annotation: Any) -> Any:
    value = IRValue(word, I64)
    if annotation in (int, bool):
        return value != 0 if annotation is bool else value
    return None if annotation is type(None) else annotation(value)


def native(function: F) -> F:
    """Compile a function of ints, bools, structs and arrays into the runtime library."""
    REGISTRY[symbol(function)] = function

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        b = vec.builder()
        words = [_word(value) for value in bind(function, arguments, keywords).values()]
        compiling.get().natives.append(symbol(function))
        result, returns = b.call(_declare(b.module, function), words), _types(function)[1]
        if returns is not NoReturn:
            return _typed(result, returns)
        unreachable()

    return cast(F, direct(call))


def library(symbols: Iterable[str]) -> ir.Module:
    """The IR of some `@native` functions."""
    module = ir.Module()
    for name in symbols:
        until_typed(Context, functools.partial(_define, module, REGISTRY[name]))
    return module


def imports(module: ir.Module) -> tuple[str, ...]:
    """The `@native` functions that a module uses and does not define."""
    return tuple(each.name for each in module.functions if each.name in REGISTRY and not each.blocks)


def _define(module: ir.Module, function: Callable[..., Any], context: Context) -> None:
    definition = _declare(module, function)
    definition.blocks.clear()  # an earlier attempt
    b = Builder.starting(definition)
    with vec.building(b):
        arguments = tuple(map(_typed, definition.args, _types(function)[0]))
        try:
            b.ret(_word(lower_call(function, arguments, {})))
        except Diverged:
            pass
        except Exception as error:
            error.add_note(" > ".join(f"{f.function.__name__}:{f.lineno}" for f in context.frames))
            raise


def extern(name: str, *arguments: Any, returns_twice: bool = False) -> int:
    """Call a C function of word-sized arguments."""
    function = vec.declare(name, WORD, [WORD] * len(arguments))
    if returns_twice:
        function.attributes.add("returns_twice")
    return cast(int, IRValue(vec.builder().call(function, [_word(each) for each in arguments]), I64))


def c_int(word: Any) -> int:
    """The result of a C function that returns an `int`."""
    return word.astype(I32).astype(I64)


def call_address(address: Any, *arguments: Any) -> int:
    """Call a function of word-sized arguments by its address."""
    b = vec.builder()
    target = b.inttoptr(_word(address), ir.FunctionType(WORD, [WORD] * len(arguments)).as_pointer())
    return cast(int, IRValue(b.call(target, [_word(each) for each in arguments]), I64))


def unreachable() -> NoReturn:
    vec.builder().unreachable()
    raise Diverged


def _memory(name: str, operands: Sequence[ir.Value], nbytes: Any) -> None:
    vec.intrinsic(name, ir.VoidType(), [*operands, _word(nbytes), ir.Constant(ir.IntType(1), 0)])


def copy(target: Reference, source: Reference, nbytes: int) -> None:
    """Copy bytes between ranges that may overlap."""
    _memory("memmove.p0.p0.i64", [target.pointer, source.pointer], nbytes)


def fill(target: Reference, byte: int, nbytes: int) -> None:
    _memory("memset.p0.i64", [target.pointer, integer(byte).astype(U8).ir], nbytes)


def stack(nbytes: int) -> Bytes:
    """Memory that lasts until the enclosing native function returns."""
    return Bytes.at(vec.scratch(nbytes))


def atomic(operation: str, owner: Any, field: str, value: int) -> int:
    """Update a field with an LLVM `atomicrmw` operation, and return its old value."""
    b = vec.builder()
    target = b.bitcast(owner.pointer_to(field), WORD.as_pointer())
    return cast(int, IRValue(b.atomic_rmw(operation, target, _word(value), "seq_cst"), I64))


def release(owner: Any, field: str) -> None:
    """Clear a lock's field, once all earlier stores can be seen."""
    b = vec.builder()
    b.store_atomic(WORD(0), b.bitcast(owner.pointer_to(field), WORD.as_pointer()), "release", 8)


def usually(condition: Any, yes: int, no: int) -> int:
    """`yes if condition else no`. Hot code branches, so that what follows need not wait for the condition."""
    chosen = vec.where(condition, yes, no)
    chosen.ir.text += ', !prof !{!"branch_weights", i32 2000, i32 1}'
    return cast(int, chosen)


def trailing_zeros(x: Any) -> int:
    return cast(int, vec.count_zeros(integer(x), leading=False))


def leading_zeros(x: Any) -> int:
    return cast(int, vec.count_zeros(integer(x), leading=True))


def bit_count(x: Any) -> int:
    return cast(int, vec.call("ctpop", integer(x)))


def splat(x: Any, dtype: Any, n: int) -> IRValue:
    """An integer in each of `n` lanes."""
    return integer(x).astype(dtype).splat(n)
