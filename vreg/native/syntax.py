"""The text of an LLVM function as typed operations. No other file parses instructions.

llvmlite can neither edit instructions nor read their metadata, so this reads what LLVM prints. Flags and
attributes that promise the absence of mistakes are dropped. Two spellings are vreg's own: `ubptr` is a
pointer to the UB, and `$7` is a named struct (see `Layout`).
"""

import re
from typing import NamedTuple

from vreg.faults import NotModelled

LOCAL = r'%(?:[-\w.$]+|"[^"]*")'
GLOBAL = r'@(?:[-\w.$]+|"[^"]*")'
UB_SPACE = 6  # as in include/dialect.h
PROMISES = re.compile(
    r"(?<![-\w.$%@])(?:nuw|nsw|nusw|exact|inbounds|disjoint|nneg|samesign|noundef|nonnull|signext|zeroext"
    r"|tail|fastcc|noalias|nocapture|readonly|readnone|writeonly|writable|returned|immarg|dead_on_\w+"
    r"|align \d+|(?:dereferenceable\w*|range|nofpclass|inrange|captures|sret)\([^)]*\))(?: |$)"
)
ATTACHMENTS = re.compile(r"(?:, align \d+| #\d+|, ![\w.]+ !\d+)*$")
STATEMENT = re.compile(rf"(?:({LOCAL}) = )?(\w+) ?(.*)")
LABEL = re.compile(r'([-\w.$]+|"[^"]*"):')
CALLEE = re.compile(rf"({GLOBAL}|{LOCAL})\((.*)\)$")
PUNCTUATION = re.compile(r'"[^"]*"|[][(){}<>,]')
BRACKETS = {"(": 1, "[": 1, "{": 1, "<": 1, ")": -1, "]": -1, "}": -1, ">": -1}
CASTS = {
    *("trunc", "zext", "sext", "bitcast", "ptrtoint", "inttoptr", "addrspacecast"),
    *("fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui"),
}
ARITHMETIC = {
    *("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "sdiv", "udiv", "srem", "urem"),
    *("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "freeze"),
}


class Operand(NamedTuple):
    type: str
    text: str  # a name, a literal or a constant expression


class Operation(NamedTuple):
    """One instruction.

    opcode          type           operands                detail                 labels
    alloca          what it holds  the count, if any
    load, store     the value's    [value,] address        "volatile" or ""
    getelementptr   the pointer's  base, indices           the type stepped over
    icmp, fcmp      i1             left, right             the predicate
    call            the result's   the arguments           the callee
    phi             the result's   one for each label                             where they come from
    br                             the condition, if any                          taken, not taken
    switch                         the value, each case                           default, each case
    extractvalue    the aggregate's aggregate, indices
    insertvalue     the aggregate's aggregate, value, indices
    """

    result: str
    opcode: str
    type: str = "void"
    operands: tuple[Operand, ...] = ()
    detail: str = ""
    labels: tuple[str, ...] = ()
    location: str = ""  # metadata nodes: see `DebugInfo`
    loop: str = ""
    align: int = 1


class Function(NamedTuple):
    name: str
    parameters: tuple[Operand, ...]
    copied: dict[str, str]  # the parameters that point to an object of which the callee gets a copy
    blocks: dict[str, list[Operation]]  # the entry comes first
    scope: str  # its debug node

    def operations(self) -> list[Operation]:
        return [each for block in self.blocks.values() for each in block]


def split(text: str) -> list[str]:
    """The parts between commas that are outside all brackets and quotes."""
    parts, depth, start = [], 0, 0
    for match in PUNCTUATION.finditer(text):
        depth += BRACKETS.get(match[0], 0)
        if match[0] == "," and depth == 0:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()] if text.strip() else []


def typed(text: str) -> Operand:
    """The type at the start of `text`, and the rest."""
    depth = 0
    for i, character in enumerate(text):
        depth += BRACKETS.get(character, 0)
        if character == " " and depth == 0:
            return Operand(text[:i], text[i + 1 :])
    return Operand(text, "")


def simplified(text: str) -> str:
    return re.sub(r"ptr addrspace\(\d+\)", "ptr", text.replace(f"ptr addrspace({UB_SPACE})", "ubptr"))


def read_function(text: str) -> Function:
    head, _, body = simplified(text).partition("\n")
    name = re.search(rf"({GLOBAL})\(", head)
    assert name
    declared = [typed(PROMISES.sub("", each)) for each in split(_enclosed(head, name.end()))]
    parameters = tuple(Operand(type_, rest.rpartition(" ")[2]) for type_, rest in declared)
    copies = (re.match(r"byval\((.*)\) (\S+)", rest) for _, rest in declared)
    unnamed = sum(each.text[1:].isdigit() for each in parameters)
    block: list[Operation] = []
    blocks = {f"%{unnamed}": block}
    for line in re.sub(r"\n    (?=i\d)|\n  (?=\])", " ", body).splitlines():  # a switch spans lines
        if line.startswith("  "):
            block.append(read_operation(line[2:]))
        elif label := LABEL.match(line):
            block = blocks[f"%{label[1]}"] = []
    scope = re.search(r"!dbg !(\d+)", head)
    return Function(
        name[1],
        parameters,
        {each[2]: each[1] for each in copies if each},
        {label: block for label, block in blocks.items() if block},
        scope[1] if scope else "",
    )


def _enclosed(text: str, start: int) -> str:
    """What lies between the bracket before `start` and its partner."""
    depth = 1
    for match in PUNCTUATION.finditer(text, start):
        depth += BRACKETS.get(match[0], 0)
        if not depth:
            return text[start : match.start()]
    raise ValueError(f"unbalanced brackets in {text}")


def read_expression(text: str) -> Operation:
    """A constant expression, such as `getelementptr (i8, ptr @table, i64 4)`."""
    opcode, _, inside = text.partition(" (")
    if opcode in ARITHMETIC:
        operands = tuple(map(typed, split(inside[:-1])))
        return Operation("", opcode, operands[0].type, operands)
    return read_operation(f"{opcode} {inside[:-1]}")


def read_operation(line: str) -> Operation:
    attached = ATTACHMENTS.search(line)
    assert attached
    statement = STATEMENT.match(PROMISES.sub("", line[: attached.start()]))
    assert statement
    result, opcode, rest = statement.groups("")
    notes = dict(re.findall(r"(dbg|llvm\.loop|align) !?(\d+)", attached[0]))
    return _read_operands(result, opcode, rest)._replace(
        location=notes.get("dbg", ""), loop=notes.get("llvm.loop", ""), align=int(notes.get("align", 1))
    )


def _read_operands(result: str, opcode: str, rest: str) -> Operation:
    if opcode == "call":
        call = CALLEE.search(rest)
        if call is None:
            return Operation(result, "asm")
        arguments = (re.sub(r"byval\(.*\) ", "", each) for each in split(call[2]))
        return Operation(result, opcode, typed(rest).type, tuple(map(typed, arguments)), call[1])
    if opcode in CASTS:
        source, _, target = rest.rpartition(" to ")
        return Operation(result, opcode, target, (typed(source),))
    if opcode in ARITHMETIC or opcode in ("icmp", "fcmp"):
        predicate, _, rest = rest.partition(" ") if opcode.endswith("cmp") else ("", "", rest)
        type_, values = typed(rest)
        operands = tuple(Operand(type_, each) for each in split(values))
        return Operation(result, opcode, "i1" if predicate else type_, operands, predicate)
    if opcode == "phi":
        type_, values = typed(rest)
        pairs = [split(each[1:-1]) for each in split(values)]
        operands = tuple(Operand(type_, value) for value, _ in pairs)
        return Operation(result, opcode, type_, operands, labels=tuple(label for _, label in pairs))
    if opcode in ("br", "switch"):
        labels = tuple(re.findall(rf"label ({LOCAL})", rest))
        cases = re.findall(r"(i\d+) (\S+), label", rest.partition("[")[2])
        tested = [typed(split(rest)[0])] if opcode == "switch" or len(labels) > 1 else []
        return Operation(result, opcode, "void", (*tested, *map(Operand._make, cases)), labels=labels)
    volatile = "volatile" * rest.startswith("volatile ")
    parts = [typed(each) for each in split(rest.removeprefix("volatile "))]
    if opcode in ("alloca", "load"):
        return Operation(result, opcode, parts[0].type, tuple(parts[1:]), volatile)
    if opcode == "getelementptr":
        return Operation(result, opcode, parts[1].type, tuple(parts[1:]), parts[0].type)
    if opcode == "ret" and parts[0].type == "void":
        return Operation(result, opcode)
    parts = [each if each.text else Operand("i32", each.type) for each in parts]  # the indices of a field
    type_ = parts[opcode == "select"].type if parts else "void"
    return Operation(result, opcode, type_, tuple(parts), volatile)


def unsupported(opcode: str) -> NotModelled:
    what = "inline assembly" if opcode == "asm" else f"C++ that needs LLVM's `{opcode}`"
    return NotModelled(f"vreg does not model {what}")


MANGLED = re.compile(r"(\d+)|L[a-z]n?\d+E|[ST]\d*_|.")  # a name's length, a literal, a back reference


def readable(symbol: str) -> str:
    """The qualified name in a mangled symbol, without template arguments or parameters."""
    symbol = symbol.lstrip("@").strip('"')
    names, depth, position = [], 0, 2
    while symbol.startswith("_Z") and (token := MANGLED.match(symbol, position)):
        position = token.end() + int(token[1] or 0)
        depth += {"N": 1, "I": 1, "E": -1}.get(token[0], 0)
        if token[1] and depth <= 1:
            names.append(symbol[token.end() : position])
        if names and depth == 0:
            break
    return "::".join(names) or symbol.removeprefix("llvm.")


def source_name(value: str) -> str:
    """The C++ name that clang gave a value, or "" for a temporary. LLVM adds suffixes to keep names apart."""
    name = value[1:].strip('"').partition(".")[0]
    is_temporary = re.fullmatch(
        r"\d+|(arrayidx|add|call|ref|agg|tmp|retval|coerce|arraydecay|incdec)\d*", name
    )
    return "" if is_temporary else name
