"""Which of a C++ function's operations take the scalar unit's time."""

from vreg.cpp.lower import arithmetic
from vreg.cpp.lower.flow import Flow
from vreg.emit.scalar_time import DIVISION, OPERATION, VARIABLE
from vreg.native.syntax import ARITHMETIC, Operation

DIVISIONS = {"sdiv", "udiv", "srem", "urem", "fdiv", "frem"}
CONVERSIONS = {"fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui"}
COMPUTING = ARITHMETIC - {"freeze"} | CONVERSIONS | {"icmp", "fcmp", "select", "switch"}


class ScalarCosts:
    """The checks that clang adds for vreg are not on the chip, and an access works out its own address."""

    def __init__(self, flow: Flow) -> None:
        self.traps = flow.traps
        self.free: set[str] = set()
        operations = [each for label in flow.order for each in flow.blocks[label]]
        conditions = [operand for each in operations if self._is_check(each) for operand in each.operands]
        for operand in conditions:  # it grows meanwhile
            made = flow.definitions.get(operand.text)
            if made and made.type == "i1" and made.result not in self.free:
                self.free.add(made.result)
                conditions += made.operands
        self.addresses = {each.operands[-1].text for each in operations if each.opcode in ("load", "store")}

    def _is_check(self, operation: Operation) -> bool:
        return operation.opcode == "br" and any(label in self.traps for label in operation.labels)

    def of(self, operation: Operation) -> int | None:
        opcode, operands = operation.opcode, operation.operands
        if operation.result in self.free or self._is_check(operation):
            return None
        if opcode in ("load", "store"):
            return VARIABLE if operands[-1].type == "ptr" else None  # the UB has `scalar_access`
        if opcode in DIVISIONS and operands[1].text.startswith("%"):
            return DIVISION
        if opcode == "call":
            patterns = arithmetic.WITH_OVERFLOW, arithmetic.INTRINSICS
            counts = any(each.fullmatch(operation.detail) for each in patterns)
        elif opcode == "getelementptr":
            varies = any(each.text.startswith("%") for each in operands[1:])
            counts = varies and operation.result not in self.addresses
        else:
            counts = opcode in COMPUTING or (opcode == "br" and bool(operands))
        return OPERATION if counts else None
