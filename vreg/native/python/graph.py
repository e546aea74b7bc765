"""A Python function's control-flow graph, from Numba's bytecode front end."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from types import CodeType
from typing import Any


@dataclass(frozen=True)
class Loop:
    last: int  # the highest label in the loop's text
    assigned: frozenset[str]
    blocks: frozenset[int]


@dataclass(frozen=True)
class Graph:
    """Blocks of Numba IR by label. Labels follow the bytecode, so only loops jump backward."""

    blocks: dict[int, Any]
    live: dict[int, set[str]]
    loops: dict[int, Loop]


def graph(code: CodeType) -> Graph:
    return _graph(code, code.co_filename, code.co_linetable)


@functools.lru_cache(maxsize=4096)
def _graph(code: CodeType, filename: str, lines: bytes) -> Graph:
    """Code objects may be equal although their files or lines differ."""
    from vreg.native.python.bytecode import translate

    blocks = _whole_heads(translate(code))
    sources: dict[int, list[int]] = defaultdict(list)
    for label, block in blocks.items():
        for target in block.terminator.get_targets():
            sources[target].append(label)
    loops = {}
    for header in blocks:
        if body := _cycle(header, sources):
            assigned = frozenset(_assigned(blocks[label] for label in body))
            loops[header] = Loop(_last_label(blocks, header, body), assigned, frozenset(body))
    return Graph(blocks, _live(blocks, sources), loops)


def _cycle(header: int, sources: dict[int, list[int]]) -> set[int]:
    """The blocks from which a jump back to `header` is reached. It is empty if there is no such jump."""
    waiting = [label for label in sources[header] if label >= header]
    body = {header} if waiting else set()
    while waiting:
        if (label := waiting.pop()) not in body:
            body.add(label)
            waiting += sources[label]
    return body


def _live(blocks: dict[int, Any], sources: dict[int, list[int]]) -> dict[int, set[str]]:
    """The variables that may be read, before they are assigned, from the start of each block."""
    from vreg.native.python.bytecode import uses_and_definitions

    live, defined, waiting = {}, {}, list(blocks)
    for label, block in blocks.items():
        live[label], defined[label] = uses_and_definitions(block)
    while waiting:
        label = waiting.pop()
        for source in sources[label]:
            if added := live[label] - defined[source] - live[source]:
                live[source] |= added
                waiting.append(source)
    return live


def _whole_heads(blocks: dict[int, Any]) -> dict[int, Any]:
    """A long `for` loop starts with EXTENDED_ARG, which Numba makes a block of its own. Rejoin the two."""
    for label, following in itertools.pairwise(list(blocks)):
        body = blocks[label].body if label in blocks else []
        if len(body) == 1 and body[0].get_targets() == [following] and advanced_iterator(blocks[following]):
            others = (block for other, block in blocks.items() if other != label)
            if not any(following in block.terminator.get_targets() for block in others):
                blocks[label] = blocks.pop(following)
    return blocks


def _last_label(blocks: dict[int, Any], header: int, body: set[int]) -> int:
    """A path that leaves a `for` loop is no part of its cycle, but is unrolled with it all the same."""
    exhausted = blocks[header].terminator.falsebr if advanced_iterator(blocks[header]) else 0
    return max(body | {label for label in blocks if label < exhausted})


def advanced_iterator(block: Any) -> str | None:
    """The variable that a `for` loop's header steps."""
    steps: Iterable[Any] = (
        each.value for each in block.body if hasattr(each, "target") and hasattr(each, "value")
    )
    return next((step.value.name for step in steps if getattr(step, "op", None) == "iternext"), None)


def _assigned(blocks: Iterable[Any]) -> Iterable[str]:
    for block in blocks:
        yield from (each.target.name for each in block.body if type(each).__name__ == "Assign")
        yield advanced_iterator(block) or ""
