"""Accesses to some elements of a short vector, such as a `float4`.

For `p->y = 1` and for a read of `p->y`, clang loads the whole vector. The other elements may be undefined, or
another thread's, so such an access is narrowed to what the source names.
"""

import math
from collections import defaultdict

from vreg.cpp.ir.layout import Layout
from vreg.native.syntax import Function, Operand, Operation

Changes = dict[int, list[Operation]]  # by the identity of the operation that they replace


def _element(access: Operation, part: Operation, layout: Layout) -> tuple[Operation, Operation]:
    """The address of the element that `part` names, and `access` for that element alone."""
    offset, type_ = layout.part(part.type, int(part.operands[-1].text))
    whole, name = access.operands[-1], f"%.element.{part.result[1:]}"
    step = Operation(name, "getelementptr", whole.type, (whole, Operand("i64", str(offset))), "i8")
    operands = *part.operands[1:-1], Operand(whole.type, name)
    return step, access._replace(type=type_, operands=operands, align=math.gcd(access.align, offset))


def _narrow(block: list[Operation], at: int, users: dict[str, list[Operation]], layout: Layout) -> Changes:
    load, parts = block[at], users[block[at].result]
    if not all(x.opcode.endswith("element") and x.operands[-1].text.isdigit() for x in parts):
        return {}
    if all(each.opcode == "extractelement" for each in parts):
        changes: Changes = {id(each): [] for each in (load, *parts)}
        for each in parts:
            step, read = _element(load, each, layout)
            changes[id(load)] += [step, read._replace(result=each.result)]
        return changes
    following = block[at + 1 : at + 3]
    if following == [*parts, *users[parts[0].result]] and following[-1].opcode == "store":
        insert, store = following
        if store.operands[1] == load.operands[0]:
            return {id(load): [], id(insert): [], id(store): [*_element(store, insert, layout)]}
    return {}


def narrowed(function: Function, layout: Layout) -> Function:
    loads = [
        (block, at)
        for block in function.blocks.values()
        for at, each in enumerate(block)
        if each.opcode == "load" and each.type[0] == "<" and each.type[1].isdigit()
    ]
    if not loads:
        return function
    users, changes = defaultdict(list), Changes()
    for each in function.operations():
        for operand in each.operands:
            users[operand.text].append(each)
    for block, at in loads:
        changes |= _narrow(block, at, users, layout)
    blocks = {
        label: [new for each in block for new in changes.get(id(each), [each])]
        for label, block in function.blocks.items()
    }
    return function._replace(blocks=blocks)
