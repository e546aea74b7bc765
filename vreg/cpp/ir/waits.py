"""The loops of a C++ function that only wait (`vreg.native.waits`)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from vreg.cpp.declarations import forms
from vreg.cpp.ir.module import Module
from vreg.native.syntax import Operation
from vreg.native.waits import Branch, Loop, Reading, Step, reachable, reversed_edges, waiting_part

ATOMICS = {"AtomicAdd", "AtomicMax", "AtomicMin", "AtomicExch", "AtomicCas"}
READS = {"ReadGmByPassDCache": Reading.PLAIN} | dict.fromkeys(ATOMICS, Reading.ATOMIC)
FRESH = {*READS, "DataCacheCleanAndInvalid"}
WITHOUT_EFFECTS = {
    *FRESH,
    *("DataSyncBarrier", "PipeBarrier", "Nop", "GetBlockIdx", "GetBlockNum", "GetSystemCycle"),
    *("SetFlag", "WaitFlag", "SetFlagBetween", "WaitFlagBetween"),
}
ISSUE = re.compile(r"@vreg_issue\(i32 \D*(\d+)")
UNCOUNTED = re.compile(r"^(while\.(cond|body)|do\.cond)|^for\.cond.*\n(?!.* = phi )", re.MULTILINE)
EFFECTS = ("@llvm.mem", "@vreg_enter", "@vreg_leave", "@vreg_lacks")


class Wait(NamedTuple):
    head: str
    blocks: frozenset[str]
    state: tuple[str, ...]  # phis of the head


def _may_wait(text: str) -> bool:
    """From a function's text, so that few functions are read before they are called."""
    return bool(UNCOUNTED.search(text)) or any(forms()[int(x)].name in FRESH for x in ISSUE.findall(text))


def _issued(operation: Operation) -> str:
    return forms()[int(operation.operands[0].text)].name if operation.detail == "@vreg_issue" else ""


def _has_effect(operation: Operation) -> bool:
    if operation.opcode != "call":
        return operation.opcode == "store"
    if name := _issued(operation):
        return name not in WITHOUT_EFFECTS
    return operation.detail.startswith(EFFECTS) or not operation.detail.startswith(("@llvm.", "@vreg_"))


def _steps(blocks: dict[str, list[Operation]]) -> Iterator[Step[str]]:
    """The results of a vendor call depend on the operands that were handed over for it."""
    handed: list[str] = []
    operands, reads, scalar = list[str](), Reading.NONE, ""
    for label, block in blocks.items():
        for each in block:
            used = [x.text for x in each.operands]
            if each.detail == "@vreg_issue":
                handed, operands, name = [], handed, _issued(each)
                counts = name == "AtomicAdd" and scalar != "0"
                reads = Reading.COUNTING if counts else READS.get(name, Reading.NONE)
            elif each.detail == "@vreg_take":
                yield Step(each.result, operands, label, reads)
            elif each.result:
                loads = Reading.PLAIN if each.opcode == "load" else Reading.NONE
                yield Step(each.result, used, None if each.opcode == "phi" else label, loads)
            elif each.opcode == "call":
                handed += used
                scalar = used[-1] if each.detail == "@vreg_scalar" else scalar


def _after_cleanup(blocks: dict[str, list[Operation]], label: str) -> str:
    """Where a jump out of a scope really goes. clang joins all such jumps, and parts them by a number."""
    numbers: dict[str, str] = {}
    for _ in blocks:
        last = blocks[label][-1]
        if last.opcode == "switch" and last.operands[0].text in numbers:
            cases = dict(zip((each.text for each in last.operands[1:]), last.labels[1:], strict=True))
            target = cases.get(numbers[last.operands[0].text], last.labels[0])
        elif len(last.labels) == 1:
            target = last.labels[0]
        else:
            break
        if not (target.startswith("%cleanup") and target in blocks):
            return target
        for phi in (each for each in blocks[target] if each.opcode == "phi"):
            given = phi.operands[phi.labels.index(label)].text
            if numbers.get(given, given).isdigit():
                numbers[phi.result] = numbers.get(given, given)
        label = target
    return label


def _as_wait(head: str, blocks: dict[str, list[Operation]], successors: dict[str, list[str]]) -> Wait | None:
    def is_way_out(label: str) -> bool:
        """The two sides of `&&` and `||` meet at a phi, on which the loop's exit depends."""
        is_condition = label in blocks and blocks[label][0][1:3] == ("phi", "i1")
        return label not in blocks or (is_condition and any(x not in blocks for x in successors[label]))

    own = {label: successors[label] for label in blocks}
    effects = [label for label, block in blocks.items() if any(map(_has_effect, block))]
    issued = {label: set(map(_issued, block)) for label, block in blocks.items()}
    if effects and all(map(FRESH.isdisjoint, issued.values())):
        return None
    fresh = [label for label, names in issued.items() if names & FRESH - ATOMICS]
    branches = [
        Branch([blocks[label][-1].operands[0].text], any(map(is_way_out, targets)))
        for label, targets in own.items()
        if len(targets) > 1
    ]
    carried = [each.result for each in blocks[head] if each.opcode == "phi"]
    part = waiting_part(Loop(head, own, list(_steps(blocks)), branches, carried, effects, fresh))
    return part and Wait(head, *part)


def find(module: Module, name: str) -> list[Wait]:
    if not _may_wait(module.texts[name]):
        return []
    function = module.function(name)
    traps = {label for label, block in function.blocks.items() if block[0].detail == "@llvm.ubsantrap"}
    successors = {x: [y for y in block[-1].labels if y not in traps] for x, block in function.blocks.items()}
    sources: dict[str, list[str]] = defaultdict(list)
    latches: dict[str, list[str]] = defaultdict(list)
    entry = next(iter(function.blocks))
    path = {entry: list(successors[entry])}
    while path:
        label = next(reversed(path))
        if not path[label]:
            del path[label]
            continue
        target = path[label].pop()
        if target in path:
            latches[target].append(label)
        elif target not in sources:
            path[target] = list(successors[target])
        sources[target].append(label)
    found = []
    for head, ends in latches.items():
        inside = reachable(ends, sources | {head: []}) | {head}
        blocks = {label: block for label, block in function.blocks.items() if label in inside}
        kept = {x: successors[x] for x in blocks if _after_cleanup(blocks, x) in blocks}
        kept_sources = reversed_edges(kept)
        inside &= reachable([head], kept_sources)
        blocks = {label: block for label, block in blocks.items() if label in inside}
        if entry not in inside and (wait := _as_wait(head, blocks, successors)):
            found.append(wait)
    return sorted(found, key=lambda each: len(each.blocks))  # an inner loop ends before the outer repeats
