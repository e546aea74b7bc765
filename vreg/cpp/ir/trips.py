"""`vreg_trips(level)`: how often a loop around the call has repeated. Level 0 is the innermost loop.

The chip's address registers follow its hardware loops, and the C interface names no index for them.
"""

from collections import defaultdict

from vreg.native.syntax import Function, Operand, Operation

TRIPS = "@vreg_trips"
ZERO, ONE = Operand("i16", "0"), Operand("i16", "1")


def count_trips(function: Function) -> Function:
    """Give the loops that are asked about a counter. Where there is no such loop, the answer is 0."""
    blocks = {label: list(block) for label, block in function.blocks.items()}
    sources = defaultdict(list)
    for label, block in blocks.items():
        for target in block[-1].labels:
            sources[target].append(label)
    loops = _loops(blocks, sources)
    counters: dict[str, Operand] = {}
    for label, block in blocks.items():
        around = sorted((head for head in loops if label in loops[head]), key=lambda head: len(loops[head]))
        for i, call in enumerate(block):
            if call.detail == TRIPS:
                level, count = int(call.operands[0].text), ZERO
                if 0 <= level < len(around):
                    count = counters.setdefault(around[level], Operand("i16", f"%vreg.trips{len(counters)}"))
                block[i] = Operation(call.result, "add", "i16", (count, ZERO), location=call.location)
    for head, counter in counters.items():
        following = Operand("i16", f"{counter.text}.next")
        values = tuple(following if each in loops[head] else ZERO for each in sources[head])
        blocks[head].insert(0, Operation(counter.text, "phi", "i16", values, labels=tuple(sources[head])))
        blocks[head].insert(-1, Operation(following.text, "add", "i16", (counter, ONE)))
    return function._replace(blocks=blocks)


def _loops(blocks: dict[str, list[Operation]], sources: dict[str, list[str]]) -> dict[str, set[str]]:
    """The blocks of each loop, by its first."""
    loops: dict[str, set[str]] = {}
    entry = next(iter(blocks))
    seen, path = {entry}, {entry: list(blocks[entry][-1].labels)}
    while path:
        label = next(reversed(path))
        if not path[label]:
            del path[label]
        elif (target := path[label].pop()) in path:
            body, waiting = loops.setdefault(target, {target}), [label]
            while waiting:
                if (each := waiting.pop()) not in body:
                    body.add(each)
                    waiting += sources[each]
        elif target not in seen:
            seen.add(target)
            path[target] = list(blocks[target][-1].labels)
    return loops
