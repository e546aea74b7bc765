"""One thread's arithmetic, for a whole warp. Inactive lanes compute too, so nothing here may trap on them."""

import re

from vreg.faults import NotModelled
from vreg.native.syntax import ARITHMETIC, CASTS, Operation
from vreg.simt.text import LITERAL, Text, Value, lanes_of
from vreg.simt.uniformity import DIVISIONS
from vreg.state.simt import LANES

WITH_OVERFLOW = re.compile(r"@llvm\.([su])(add|sub|mul)\.with\.overflow")
TAKES_FLAG = re.compile(r"@llvm\.(abs|ctlz|cttz|is\.fpclass)\.")  # as its last operand, which stays a scalar
SUFFIXES = re.compile(r"(\.(b?f|i)\d+)+$")
WORDS, DOUBLES = lanes_of("i64"), lanes_of("double")
# Hosts have no vector division of integers. That of doubles gives the same quotient below 2**52.
DIVIDE = f"""
define internal void @simt.{{0}}(ptr %both) noinline nounwind {{{{
  %second = getelementptr {WORDS}, ptr %both, i64 1
  %x = load {WORDS}, ptr %both
  %y = load {WORDS}, ptr %second
  %or = or {WORDS} %x, %y
  %bits = call i64 @llvm.vector.reduce.or({WORDS} %or)
  %small = icmp ult i64 %bits, {2**52}
  br i1 %small, label %quick, label %slow
quick:
  %a = sitofp {WORDS} %x to {DOUBLES}
  %b = sitofp {WORDS} %y to {DOUBLES}
  %real = fdiv {DOUBLES} %a, %b
  %whole = fptosi {DOUBLES} %real to {WORDS}
  store {WORDS} %whole, ptr %both
  ret void
slow:
  %lane = phi i64 [0, %0], [%next, %slow]
  %p = getelementptr i64, ptr %both, i64 %lane
  %q = getelementptr i64, ptr %second, i64 %lane
  %c = load i64, ptr %p
  %d = load i64, ptr %q
  %one = {{0}} i64 %c, %d
  store i64 %one, ptr %p
  %next = add i64 %lane, 1
  %more = icmp ult i64 %next, {LANES}
  br i1 %more, label %slow, label %done
done:
  ret void
}}}}"""

Result = Value | tuple[Value, Value]


def compute(t: Text, operation: Operation, operands: list[Value]) -> Result:
    opcode, varies = operation.opcode, any(each.varies for each in operands)
    if opcode == "call" and WITH_OVERFLOW.match(operation.detail):
        return _with_overflow(t, operation.detail, *operands)
    if opcode == "copy" or (opcode == "freeze" and operands[0].held == "i32" and operands[0].type == "i1"):
        return operands[0]
    if varies and opcode in ("and", "or", "xor") and operation.type == "i1":
        x, y = map(t.spread, operands)
        return Value(t.let(f"{opcode} {x}, {y.text}"), "i1", True)
    if varies and opcode in DIVISIONS and not _is_easy_divisor(operands[1]):
        return _divide(t, opcode, *operands)
    if varies and opcode == "load":
        arguments = f"{t.wide(operands[0])}, {lanes_of('i1')} {t.bools(t.mask)}, {lanes_of(operation.type)}"
        gathered = t.let(f"call {lanes_of(operation.type)} @llvm.masked.gather({arguments} zeroinitializer)")
        return Value(gathered, operation.type, True)
    texts = [t.wide(each) if varies else str(each) for each in operands]
    if TAKES_FLAG.match(operation.detail):
        texts[-1] = str(operands[-1])
    elif opcode == "select" and not operands[0].varies:
        texts[0] = str(operands[0])
    elif opcode == "getelementptr":
        texts = list(map(str, operands))
    made = t.let(_spelled(operation, lanes_of(operation.type) if varies else operation.type, texts))
    return t.varying(made, operation.type) if varies else Value(made, operation.type)


def _spelled(operation: Operation, type_: str, operands: list[str]) -> str:
    opcode, detail, listed = operation.opcode, operation.detail, ", ".join(operands)
    if opcode in ARITHMETIC or opcode in ("icmp", "fcmp"):
        others = (re.sub(r"^(<.*?>|\S+) ", "", each) for each in operands[1:])
        return f"{opcode} {detail} {', '.join([operands[0], *others])}"
    if opcode in CASTS:
        return f"{opcode} {listed} to {type_}"
    spellings = {
        "select": f"select {listed}",
        "getelementptr": f"getelementptr {detail}, {listed}",
        "load": f"load {type_}, {listed}, align 1",
        "call": f"call {type_} {SUFFIXES.sub('', detail)}({listed})",
    }
    if opcode not in spellings:
        raise NotModelled(f"vreg does not model code that needs LLVM's `{opcode}` in a SIMT function")
    return spellings[opcode]


def _is_easy_divisor(y: Value) -> bool:
    is_constant = not y.varies and LITERAL.fullmatch(y.text) is not None and int(y.text) > 0
    return is_constant and (y.type != "i64" or int(y.text).bit_count() == 1)


def _divide(t: Text, opcode: str, x: Value, y: Value) -> Value:
    type_, sign = lanes_of(x.type), opcode[0]
    x = t.blend(t.mask, x, t.spread(Value("0", x.type)))
    y = t.blend(t.mask, y, t.spread(Value("1", x.type)))
    if int(x.type[1:]) <= 32:
        a, b = (t.let(f"{sign}itofp {each} to {DOUBLES}") for each in (x, y))
        quotient = t.let(f"fpto{sign}i {DOUBLES} {t.let(f'fdiv {DOUBLES} {a}, {b}')} to {type_}")
    elif x.type == "i64":
        both, t.helpers[sign] = t.slot(f"[2 x {WORDS}]"), DIVIDE.format(f"{sign}div")
        t.do(f"store {x}, ptr {both}")
        t.do(f"store {y}, ptr {t.let(f'getelementptr {WORDS}, ptr {both}, i64 1')}")
        t.do(f"call void @simt.{sign}div(ptr {both})")
        quotient = t.let(f"load {WORDS}, ptr {both}")
    else:
        quotient = t.let(f"{sign}div {x}, {y.text}")
    if opcode.endswith("rem"):
        quotient = t.let(f"sub {x}, {t.let(f'mul {y}, {quotient}')}")
    return Value(quotient, x.type, True)


def _with_overflow(t: Text, name: str, x: Value, y: Value) -> tuple[Value, Value]:
    name, varies = SUFFIXES.sub("", name), x.varies or y.varies
    if varies and name == "@llvm.smul.with.overflow":
        # LLVM would do this lane by lane. A product that has wrapped is far from that of the doubles.
        x, y = t.spread(x), t.spread(y)
        product = x._replace(text=t.let(f"mul {x}, {y.text}"))
        a, b, c = (t.let(f"sitofp {each} to {DOUBLES}") for each in (x, y, product))
        error = t.let(f"fsub {DOUBLES} {t.let(f'fmul {DOUBLES} {a}, {b}')}, {c}")
        size, far = t.let(f"call {DOUBLES} @llvm.fabs({DOUBLES} {error})"), 2 ** (int(x.type[1:]) - 1)
        return product, t.varying(t.let(f"fcmp ogt {DOUBLES} {size}, splat (double {far}.0)"), "i1")
    pair = f"{{{lanes_of(x.type)}, {lanes_of('i1')}}}" if varies else f"{{{x.type}, i1}}"
    both = t.let(f"call {pair} {name}({', '.join(t.wide(each) if varies else str(each) for each in (x, y))})")
    result, wrapped = (t.let(f"extractvalue {pair} {both}, {index}") for index in range(2))
    return Value(result, x.type, varies), t.varying(wrapped, "i1") if varies else Value(wrapped, "i1")
