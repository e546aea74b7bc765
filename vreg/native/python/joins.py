"""Where control flow meets: turning each path's variables into phi nodes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.builder import Builder
from vreg.native.context import compiling
from vreg.native.values import (
    UNASSIGNED,
    Kind,
    MutableRef,
    Static,
    build,
    join,
    kind_of,
    leaves,
    part_kinds,
    parts,
)
from vreg.native.vec import IRValue


@dataclass
class Edge:
    """A path that ends in a block with no terminator yet."""

    block: ir.Block
    variables: dict[str, Any]


def joined_kind(name: str, kind: Kind, value: Any) -> Kind:
    result = join(kind, kind_of(value), compiling.get().is_exact)
    if result is None:
        what = "this expression" if name.startswith("$") else f"`{name}`"
        was_none = value is None or kind == Static(None)
        raise KernelError(
            f"{what} is {value} on one path and something else on another. "
            "Types and options must not depend on run-time values."
            + " Leave a variable unassigned, rather than None, where it is not used."
            * was_none
        )
    return result


class Join:
    """A block that starts with a phi for each run-time part of the variables in `kinds`."""

    def __init__(self, kinds: dict[str, Kind]) -> None:
        self.kinds = kinds
        self.block = vec.builder().append_basic_block()
        self.made: list[MutableRef] = []
        self.shared = False
        phis = Builder(self.block)
        self.phis = {
            name: [IRValue(phis.phi(vec.llvm_type(*part)), *part) for part in part_kinds(kind)]
            for name, kind in kinds.items()
        }

    def arrive(self, edge: Edge, backward: bool = False) -> None:
        b, context = vec.builder(), compiling.get()
        b.position_at_end(edge.block)
        moved: list[MutableRef] = []
        incoming = [
            pair
            for name, kind in self.kinds.items()
            for pair in zip(
                self.phis[name], parts(edge.variables.get(name, UNASSIGNED), kind, moved), strict=True
            )
        ]
        if moved:
            self._guard(
                moved, [edge.variables, *(frame.variables for frame in context.frames[:-1])], backward
            )
        context.settle()
        for phi, value in incoming:
            phi.ir.add_incoming(value.ir, b.block)
        b.branch(self.block)

    def _guard(self, moved: list[MutableRef], scopes: Iterable[dict[str, Any]], backward: bool) -> None:
        """Copying a cell equals passing it by reference only if it has one name or is never written again."""
        values = (leaf for scope in scopes for value in scope.values() for leaf in leaves(value))
        names = Counter(leaf for leaf in values if isinstance(leaf, MutableRef))
        for cell in moved:
            if names[cell] > 1 or cell.frozen:
                if backward and any(each.rewritten for each in (cell, *self.made)):
                    raise KernelError(
                        "a register that has two names is carried around this loop. Copy it with Reg.Move."
                    )
                cell.frozen = self.shared = True

    def start(self) -> dict[str, Any]:
        vec.builder().position_at_end(self.block)
        variables = {name: build(kind, iter(self.phis[name]), self.made) for name, kind in self.kinds.items()}
        for cell in self.made:
            cell.frozen = self.shared
        return variables


def set_aside(waiting: Iterable[Edge]) -> None:
    """Settle the path that was emitted last, which may lengthen it, before turning to another."""
    b = vec.builder()
    current = [edge for edge in waiting if edge.block is b.block]
    compiling.get().settle()
    for edge in current:
        edge.block = b.block


def _common_kind(name: str, edges: Sequence[Edge]) -> Kind:
    kind: Any = None
    for edge in edges:
        vec.builder().position_at_end(edge.block)  # `kind_of` may emit code on this path's own values
        value = edge.variables.get(name, UNASSIGNED)
        kind = kind_of(value) if kind is None else joined_kind(name, kind, value)
    return kind


def merge(edges: Sequence[Edge], waiting: Iterable[Edge]) -> dict[str, Any]:
    """Continue where `edges` meet, and return the variables there. `waiting` is every open edge."""
    b = vec.builder()
    if len(edges) == 1 and edges[0].block is b.block:
        return edges[0].variables
    set_aside(waiting)
    b.position_at_end(edges[0].block)
    if len(edges) == 1:
        return edges[0].variables
    same, kinds = {}, {}
    for name in dict.fromkeys(name for edge in edges for name in edge.variables):
        first, *others = (edge.variables.get(name, UNASSIGNED) for edge in edges)
        if all(value is first for value in others):
            same[name] = first
        else:
            kinds[name] = _common_kind(name, edges)
    meeting = Join(kinds)
    for edge in edges:
        meeting.arrive(edge)
    return same | meeting.start()


class LoopHead:
    """The join at the top of a loop, made before the loop's body is known."""

    def __init__(self, variables: dict[str, Any], changing: Sequence[str], unroll: int) -> None:
        context = compiling.get()
        context.loops_seen += 1
        self.number = context.loops_seen
        self.handle = context.enter_loop(unroll)
        context.settle()
        kinds = {}
        for name in changing:
            value = variables.get(name, UNASSIGNED)
            kinds[name] = kind_of(value, lifted=True)
            if (self.number, name) in context.guesses:
                kinds[name] = (
                    join(kinds[name], context.guesses[self.number, name], context.is_exact) or kinds[name]
                )
        self.join = Join(kinds)
        self.join.arrive(Edge(vec.builder().block, variables))
        self.variables = variables | self.join.start()

    def repeat(self, variables: dict[str, Any]) -> None:
        context, b = compiling.get(), vec.builder()
        context.settle()
        context.repeat_loop(self.handle)
        for name, kind in self.join.kinds.items():
            needed = joined_kind(name, kind, variables.get(name, UNASSIGNED))
            if needed != kind:
                context.guesses[self.number, name] = needed
                context.guessed_wrong = True
        if context.guessed_wrong:
            b.unreachable()
        else:
            self.join.arrive(Edge(b.block, variables), backward=True)
