"""The table of the vendor's calls around a vector function. Both bindings and the reference come from it.

    @call(cpp="<T, bool isSetMask = true>(dst, src, const T& scalar, count)")
    def Adds(dst: Local, src: Local, scalar: Scalar, count: Int32) -> None:
        '''What it does.'''

    @Adds.overload()
    def _adds_by_repeats(dst: Local, src: Local, scalar: Scalar, mask: UInt64, ...) -> None: ...

The annotations (`vreg.emit.operands`) choose between overloads and give the C++ declaration, unless `cpp`
spells that out (`vreg.cpp.declarations`). Keyword-only parameters are template arguments.

A definition runs while compiling, and emits IR for `emitter()`. Under `@inline` it is compiled from its
bytecode instead, so it can have loops and call vector functions; C++ kernels then share one copy of it.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any, ClassVar, NamedTuple, TypeVar

from vreg.emit.table import Entry

T = TypeVar("T", bound=type)
PUBLIC, HIDDEN = "AscendC", "vreg::calls"


class Call(Entry):
    # A name under `vreg`; or, in another namespace, what a class's method does.

    __doc__ = Entry.__dict__["__doc__"]
    usual: ClassVar[dict[str, Any]] = {"mixed": True}

    def __init__(self, name: str, namespace: str = PUBLIC) -> None:
        super().__init__(name)
        self.namespace = namespace

    def __repr__(self) -> str:
        return (
            self.__name__ if self.namespace in (PUBLIC, HIDDEN) else f"{self.namespace[9:]}.{self.__name__}"
        )

    def named(self, name: str) -> "Call":
        return CALLS.setdefault((self.namespace, name), Call(name, self.namespace))


class OptionSpec(NamedTuple):
    """How C++ declares an enumeration or a NamedTuple.

    template:        its template parameters, such as "class T".
    aliases:         its other names.
    has_constructor: whether it can be made with parentheses, rather than being an aggregate.
    is_declared:     whether a header in cpp/include declares it. Its fields must have the Python names.
    """

    template: str = ""
    aliases: tuple[str, ...] = ()
    has_constructor: bool = False
    is_declared: bool = False
    is_scoped: bool = True
    is_also_in_reg: bool = False
    namespace: str = PUBLIC
    cpp_name: str = ""


CALLS: dict[tuple[str, str], Call] = {}
OPTIONS: dict[type, OptionSpec] = {}


def call(namespace: str = PUBLIC, **details: Any) -> Callable[[Callable[..., Any]], Call]:
    """Enter a function in the table under its own name. `details` are those of `Overload`."""
    return lambda define: Call("", namespace).named(define.__name__).overload(**details)(define)


def option(**details: Any) -> Callable[[T], T]:
    """Make an enumeration or a NamedTuple a name under `vreg` and in `AscendC`. See `OptionSpec`."""

    def enter(kind: T) -> T:
        assert issubclass(kind, Enum | tuple)
        OPTIONS[kind] = OptionSpec(**details)
        return kind

    return enter


def public_names() -> dict[str, object]:
    """What the two tables add to `vreg`."""
    calls = {name: entry for (namespace, name), entry in CALLS.items() if namespace == PUBLIC}
    return calls | {name: kind for kind, each in OPTIONS.items() for name in (kind.__name__, *each.aliases)}
