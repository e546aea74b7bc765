"""The loops of a Python function that only wait (`vreg.native.waits`).

What a loop does is known once it is emitted. If it turns out to wait, the function is emitted again with
the context's calls around it. Some Pythons test a `while` once before the loop; that test is part of it.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from vreg.native.context import Context
from vreg.native.python.graph import Graph, advanced_iterator
from vreg.native.values import Static, kind_of, parts
from vreg.native.waits import Branch, Loop, Step, waiting_part


class Wait(NamedTuple):
    head: int
    blocks: frozenset[int]
    state: tuple[str, ...]
    first_line: int  # of a `while`


class Waits:
    """One for each inlined call. `calls` has the `@native` functions that each statement called."""

    def __init__(self, context: Context, graph: Graph) -> None:
        self.context, self.graph = context, graph
        self.key = -2, repr([(id(each.function.__code__), each.lineno) for each in context.frames])
        guess = context.guesses.get(self.key)
        self.known: tuple[Wait, ...] = guess.value if isinstance(guess, Static) else ()
        self.calls: dict[int, list[str]] = defaultdict(list)

    def _holds(self, wait: Wait, label: int, line: int) -> bool:
        is_first_test = label < wait.head and line >= wait.first_line
        return label in wait.blocks or (is_first_test and self._leads_in(wait, label))

    def _leads_in(self, wait: Wait, label: int) -> bool:
        targets = self.graph.blocks[label].terminator.get_targets()
        return any(x == wait.head or (label < x < wait.head and self._leads_in(wait, x)) for x in targets)

    def _around(self, label: int, index: int) -> list[Wait]:
        """The waits that hold a statement. Once one has begun in a block, it lasts to the block's end."""
        body = self.graph.blocks[label].body
        line = max(each.loc.line or 0 for each in body[: index % len(body) + 1])
        return [each for each in self.known if self._holds(each, label, line)]

    def _move(self, before: list[Wait], after: list[Wait]) -> None:
        for wait in before:
            if wait not in after:
                self.context.end_wait()
        for wait in after:
            if wait not in before:
                self.context.begin_wait()

    @contextmanager
    def statement(self, label: int, index: int) -> Iterator[None]:
        if self.known and (index or label == next(iter(self.graph.blocks))):
            self._move(self._around(label, index - 1) if index else [], self._around(label, index))
        first = len(self.context.natives)
        yield
        self.calls[id(self.graph.blocks[label].body[index])] += self.context.natives[first:]

    def jump(self, source: int, target: int, variables: dict[str, Any]) -> None:
        if self.known:
            self._move(self._around(source, -1), self._around(target, 0))
        for wait in self.known:
            if wait.head == target and source in wait.blocks:
                values = [variables[name] for name in wait.state if name in variables]
                self.context.repeat_wait([x for each in values for x in parts(each, kind_of(each, True))])

    def conclude(self, heads: list[int]) -> None:
        """Look at the loops that were emitted, and not unrolled."""
        others = (head for head in heads if all(each.head != head for each in self.known))
        if found := [wait for head in others if (wait := self._as_wait(head))]:
            self.context.guesses[self.key] = Static((*self.known, *found))
            self.context.guessed_wrong = True

    def _as_wait(self, head: int) -> Wait | None:
        loop, graph, context = self.graph.loops[head], self.graph, self.context
        bodies = {label: graph.blocks[label].body for label in loop.blocks}
        calls = {x: [y for each in body for y in self.calls.get(id(each), ())] for x, body in bodies.items()}
        effects = [label for label in bodies if context.has_effects(calls[label])]
        if head in effects or not any(map(context.reads_memory, calls.values())):
            return None
        successors = {label: body[-1].get_targets() for label, body in bodies.items()}
        branches: list[Branch] = []
        steps = list(self._steps(successors, branches))
        fresh = [label for label in bodies if context.reads_fresh(calls[label])]
        carried = loop.assigned & graph.live[head]
        part = waiting_part(Loop(head, successors, steps, branches, carried, effects, fresh))
        lines = (each.loc.line for body in bodies.values() for each in body if each.loc.line)
        return part and Wait(head, *part, 2**31 if advanced_iterator(graph.blocks[head]) else min(lines))

    def _steps(self, successors: dict[int, list[int]], branches: list[Branch]) -> Iterator[Step[int]]:
        """Each assignment has a name of its own. A variable stands for its last assignment in any block."""
        lasts: dict[str, list[str]] = defaultdict(list)
        for label, targets in successors.items():
            latest: dict[str, str] = {}
            for index, statement in enumerate(self.graph.blocks[label].body):
                kind, name = type(statement).__name__, f"{label}:{index}"
                if kind == "Branch":
                    tested = latest.get(statement.cond.name, statement.cond.name)
                    branches.append(Branch([tested], any(each not in successors for each in targets)))
                elif kind == "Assign":
                    value, is_copy = statement.value, type(statement.value).__name__ == "Var"
                    used = [value] if is_copy else value.list_vars() if hasattr(value, "op") else []
                    reads = self.context.reads_memory(self.calls.get(id(statement), ()))
                    operands = [latest.get(each.name, each.name) for each in used]
                    yield Step(name, operands, None if is_copy else label, reads)
                    latest[statement.target.name] = name
                    if getattr(value, "op", None) == "iternext":
                        latest[value.value.name] = name
            for variable, name in latest.items():
                lasts[variable].append(name)
        yield from (Step(variable, names) for variable, names in lasts.items())
