"""The checks that clang puts in scalar code, as faults. Each is a branch to a block that traps."""

from collections.abc import Callable

from vreg.cpp.lower.flow import Flow
from vreg.cpp.lower.numbers import Number, emit
from vreg.emit.emitter import Emitter
from vreg.faults import KernelError, OutOfBounds, Overflow
from vreg.native.syntax import Operand, Operation, source_name

# clang's numbers for its checks.
DIVISION, MISSING_RETURN, ARRAY_BOUNDS, SHIFT = 3, 11, 18, 20
SIGNS = {0: "+", 12: "*", 13: "-", 21: "-"}


class Traps:
    def __init__(self, m: Emitter, flow: Flow, number: Callable[[Operand], Number]) -> None:
        self.m, self.definitions, self.number = m, flow.definitions, number

    def check(self, kind: int, passes: Operand | None, following: list[Operation]) -> None:
        """`passes` is None if the check is known to fail. `following` is the code that it guards."""
        m, test = self.m, self.definitions.get(passes.text) if passes else None
        if kind == DIVISION:
            for part in test.operands if test and test.opcode == "and" else [passes]:
                self._check_division(part)
        elif kind == MISSING_RETURN:
            self._unless(passes, lambda: m.throw(KernelError, "this function ends without returning a value"))
        elif kind == ARRAY_BOUNDS:
            self._unless(passes, lambda: self._outside_array(test, following))
        elif m.checks and kind == SHIFT:
            self._unless(passes, lambda: self._wide_shift(test))
        elif m.checks:
            self._unless(passes, lambda: self._overflow(SIGNS.get(kind, "?"), test))

    def _unless(self, passes: Operand | None, report: Callable[[], None]) -> None:
        """Arithmetic on an undefined value is no fault, whatever that value happens to be here."""
        held = self.number(passes) if passes else Number("0", 1)
        excused = emit(f"or i1 {held.text}, {held.shadow}") if held.shadow else held.text
        self.m.rarely(~Number(excused, 1).value, report)

    def require_unchanged(self, operand: Operand) -> None:
        """For a count, length, stride or repeat that goes to one of the vendor's calls."""
        while (made := self.definitions.get(operand.text)) and made.opcode in ("zext", "sext"):
            operand = made.operands[0]
        if self.m.checks and made and made.detail.startswith("@vreg_narrowed_"):
            extend = made.detail.split("_")[2]
            before, after = self.number(made.operands[0]), self.number(operand)
            changed = after.resized(before.bits, extend).value != before.value
            type_ = f"{'u' * (extend == 'zext')}int{after.bits}_t"
            message = f"{{}} becomes {{}} as the {type_} that this call takes. Cast it if that is meant"
            self.m.rarely(
                changed, lambda: self.m.protest(Overflow, message, before.word("sext"), after.word(extend))
            )

    def _check_division(self, passes: Operand | None) -> None:
        test = self.definitions.get(passes.text) if passes else None
        if passes and passes.text == "true":
            return
        if not (
            test and (test.opcode == "or" or (test.opcode == "icmp" and test.operands[1].text[0] == "-"))
        ):
            self._unless(passes, lambda: self.m.throw(ZeroDivisionError, "integer division by zero"))
        elif self.m.checks:
            self._unless(
                passes, lambda: self.m.protest(Overflow, "the most negative integer is divided by -1")
            )

    def _outside_array(self, test: Operation | None, following: list[Operation]) -> None:
        if test is None or test.opcode != "icmp":
            return self.m.throw(OutOfBounds, "this index is outside its array")
        steps = (each for each in following[:2] if each.opcode == "getelementptr")
        name = next((source_name(each.operands[0].text) for each in steps), "")
        array = f"`{name}`, which has" if name else "an array of"
        index, length = (self.number(each).word("sext") for each in test.operands)
        self.m.report(OutOfBounds, f"index {{}} is outside {array} {{}} elements", index, length)

    def _wide_shift(self, test: Operation | None) -> None:
        if test is None or test.opcode != "icmp":
            return self.m.protest(Overflow, "this shift is by the width of its type, or more")
        count, most = (self.number(each).word("sext") for each in test.operands)
        self.m.protest(
            Overflow, "a shift by {} of an integer of {} bits is undefined in C++", count, most + 1
        )

    def _overflow(self, sign: str, test: Operation | None) -> None:
        while test and test.opcode != "call":
            test = self.definitions.get(test.operands[0].text)
        if test is None:
            return self.m.protest(Overflow, "this arithmetic overflows its signed type")
        x, y = map(self.number, test.operands)
        self.m.protest(Overflow, f"{{}} {sign} {{}} overflows int{x.bits}_t", x.word("sext"), y.word("sext"))
