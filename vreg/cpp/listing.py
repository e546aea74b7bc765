"""clang's IR made flat: one function with everything inlined, as a list of instructions in text.

LLVM prints it again after its passes, so the text has one form whichever clang wrote it. Named types
are spelled out, and flags that promise the absence of mistakes are dropped.
"""

import codecs
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import llvmlite.binding as llvm

from vreg.native import engine
from vreg.native.context import Line

LOCAL = r'%(?:[-\w.$]+|"[^"]*")'
GLOBAL = r'@(?:[-\w.$]+|"[^"]*")'
DEFINITION = re.compile(rf"^define [^\n]*?({GLOBAL})\(([^\n]*)\{{\n(.*?)^\}}", re.MULTILINE | re.DOTALL)
LOCATION = re.compile(r", !dbg !(\d+)")
PROMISES = re.compile(
    r"\b(?:nuw|nsw|nusw|exact|inbounds|disjoint|nneg|samesign|noundef|nonnull|signext|zeroext|volatile|tail"
    r"|fastcc|align \d+|(?:dereferenceable\w*|range|nofpclass|inrange)\([^)]*\))(?: |$)"
)
ATTACHMENTS = re.compile(r"(?:, align \d+| #\d+|, ![\w.]+ !\d+)*$")
MANGLED = re.compile(r"(\d+)|L[a-z]n?\d+E|[ST]\d*_|.")  # a name's length, a literal, a back reference
BRACKETS = {"(": 1, "[": 1, "{": 1, "<": 1, ")": -1, "]": -1, "}": -1, ">": -1}


class Frame(NamedTuple):
    function: str
    line: Line


class Instruction(NamedTuple):
    result: str | None
    opcode: str
    operands: str
    frames: tuple[Frame, ...]  # in the user's files, outermost first
    unroll: int = 1  # on the jump that repeats a loop, its `#pragma unroll`


@dataclass
class Listing:
    blocks: dict[str, list[Instruction]]  # the entry comes first
    variables: dict[str, str]  # each global's definition
    parameters: list[str]  # the names that the user gave them
    home: Frame | None  # the user's function
    recursive: list[str]  # the functions that could not be inlined

    def calls(self, start: str) -> list[Instruction]:
        return [each for block in self.blocks.values() for each in block if f" @{start}" in each.operands]

    def blank_arguments(self) -> list[tuple[int | None, ...]]:
        """For each parameter, a null pointer or a zero for each of its fields."""
        fields = defaultdict(list)
        for each in self.calls("vreg_argument("):
            parameter, _, is_pointer = re.findall(r"i32 (-?\d+)", each.operands)
            fields[parameter].append(None if is_pointer == "1" else 0)
        return list(map(tuple, fields.values()))

    @property
    def is_vector_function(self) -> bool:
        """As opposed to scalar code that contains or calls some."""
        return any(len(each.frames) == 1 for each in self.calls("vreg_enter(i32 1)"))


def split(text: str) -> list[str]:
    """The parts between commas that are outside all brackets and quotes."""
    parts, depth, start = [], 0, 0
    for match in re.finditer(r'"[^"]*"|[][(){}<>,]', text):
        depth += BRACKETS.get(match[0], 0)
        if match[0] == "," and depth == 0:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()] if text.strip() else []


def typed(text: str) -> tuple[str, str]:
    """The type at the start of `text`, and the rest."""
    depth = 0
    for i, character in enumerate(text):
        depth += BRACKETS.get(character, 0)
        if character == " " and depth == 0:
            return text[:i], text[i + 1 :]
    return text, ""


def readable(symbol: str) -> str:
    """The qualified name in a mangled symbol, without template arguments or parameters."""
    names, depth, position = [], 0, 2
    while symbol.startswith("_Z") and (token := MANGLED.match(symbol, position)):
        position = token.end() + int(token[1] or 0)
        depth += {"N": 1, "I": 1, "E": -1}.get(token[0], 0)
        if token[1] and depth <= 1:
            names.append(symbol[token.end() : position])
        if names and depth == 0:
            break
    return "::".join(names) or symbol.removeprefix("llvm.")


def flatten(code: str, files: set[str]) -> list[Listing]:
    """The entry points in a module."""
    text = _inline(DEFINITION.sub(_bracket_vector_function, code))
    types = dict(re.findall(rf"^({LOCAL}) = type (.*)$", text, re.MULTILINE))

    def spell(part: str) -> str:
        return re.sub(LOCAL, lambda name: spell(types[name[0]]) if name[0] in types else name[0], part)

    debug, before = _DebugInfo(text, files), _DebugInfo(code, files)
    variables = {name: spell(rest) for name, rest in re.findall(rf"^({GLOBAL}) = (.*)$", text, re.MULTILINE)}
    entries = [match[3] for match in DEFINITION.finditer(text) if 'section "vreg,entry"' in match[2]]
    left = [match[1] for match in DEFINITION.finditer(text)]
    listings = []
    for body in entries:
        blocks, function = _blocks(spell(body), debug)
        parameters = before.parameters(debug.symbol(function)) if function else []
        home = debug.frame(function, function, 0) if function else None
        listings.append(Listing(blocks, variables, parameters, home, left))
    return listings


def _bracket_vector_function(definition: re.Match[str]) -> str:
    if 'section "vreg,vf"' not in definition[2]:
        return definition[0]
    head, body = definition[0][: definition.start(3) - definition.start()], definition[3]
    scope = re.search(r"!dbg !(\d+)", definition[2])
    start = f", !dbg !DILocation(line: 0, scope: !{scope[1]})" if scope else ""
    body = re.sub(
        r"^  ret .*?(, !dbg !\d+)?$", r"  call void @vreg_leave()\1\n\g<0>", body, flags=re.MULTILINE
    )
    # After the allocas and before all else; the inliner hoists allocas only from the top of a function.
    first = re.search(r"^  (?!\S+ = alloca )", body, re.MULTILINE)
    assert first
    return f"{head}{body[: first.start()]}  call void @vreg_enter(i32 1){start}\n{body[first.start() :]}}}"


def _inline(code: str) -> str:
    for name, parameters in (("vreg_enter", "i32"), ("vreg_leave", "")):
        if not re.search(rf"^declare .*@{name}\(", code, re.MULTILINE):
            code += f"\ndeclare void @{name}({parameters})\n"
    groups = re.compile(r"^attributes #\d+ = .*$", re.MULTILINE)
    code = groups.sub(lambda group: re.sub(r" (noinline|optnone)\b", "", group[0]), code)
    with engine.LOCK:
        module = llvm.parse_assembly(code, llvm.create_context())
        for function in module.functions:
            if not function.is_declaration:
                function.add_function_attribute("alwaysinline")
        builder = engine.pass_builder()
        passes = llvm.create_new_module_pass_manager()
        passes.add_internalize_pass()
        for _ in range(2):  # the second time, for calls through pointers that the first made constant
            passes.add_always_inliner_pass()
            passes.add_sroa_pass()
            passes.add_global_opt_pass()
            passes.add_sccp_pass()
        passes.add_sroa_pass()
        passes.run(module, builder)
        return str(module)


def _blocks(body: str, debug: "_DebugInfo") -> tuple[dict[str, list[Instruction]], str]:
    """The blocks of an entry point, and the debug node of the user's function."""
    blocks: dict[str, list[Instruction]] = {}
    block = blocks["%0"] = []
    scopes = []
    for line in re.sub(r"\n    (?=i\d)|\n  (?=\])", " ", body).splitlines():  # a switch spans lines
        if label := re.match(r'([-\w.$]+|"[^"]*"):', line):
            block = blocks[f"%{label[1]}"] = []
        elif line.startswith("  ") and not line.lstrip().startswith("#dbg_"):
            location = LOCATION.search(line)
            places = debug.places(location[1]) if location else []
            scopes += [scope for scope, _ in places[:1]]
            result, opcode, operands = re.findall(
                rf"(?:({LOCAL}) = )?(\w+) ?(.*)", PROMISES.sub("", ATTACHMENTS.sub("", line.strip()))
            )[0]
            frames = tuple(frame for _, frame in places)
            block.append(Instruction(result or None, opcode, operands, frames, debug.unroll(line)))
    return {label: block for label, block in blocks.items() if block}, scopes[0] if scopes else ""


class _DebugInfo:
    def __init__(self, text: str, files: set[str]) -> None:
        self.nodes = dict(re.findall(r"^!(\d+) = (?:distinct )?!(.*)$", text, re.MULTILINE))
        self.files = {os.path.normpath(name) for name in files}
        self.known: dict[str, list[tuple[str, Frame]]] = {}

    def field(self, node: str, name: str) -> str:
        match = re.search(rf'[( ]{name}: (?:!?(\d+)|"([^"]*)")', self.nodes[node])
        if match is None or match[1]:
            return match[1] if match else ""
        escaped = re.sub(r"\\([0-9A-F]{2})", r"\\x\1", match[2])
        return os.fsdecode(codecs.decode(escaped, "unicode_escape").encode("latin-1"))

    def frame(self, function: str, scope: str, lineno: int) -> Frame:
        file = self.field(scope, "file")
        path = os.path.join(self.field(file, "directory"), self.field(file, "filename")) if file else ""
        name = self.field(function, "name").partition("<")[0]
        return Frame(name, Line(os.path.normpath(path), lineno or int(self.field(function, "line") or 0)))

    def places(self, location: str) -> list[tuple[str, Frame]]:
        """The calls that lead to a location, each with its function's node."""
        if location and location not in self.known:
            function = scope = self.field(location, "scope")
            while not self.nodes[function].startswith("DISubprogram"):
                function = self.field(function, "scope")
            frame = self.frame(function, scope, int(self.field(location, "line")))
            own = [(function, frame)] if frame.line.filename in self.files else []
            self.known[location] = self.places(self.field(location, "inlinedAt")) + own
        return self.known.get(location, [])

    def unroll(self, instruction: str) -> int:
        loop = re.search(r"!llvm.loop !(\d+)", instruction)
        hints = [self.nodes[node] for node in re.findall(r"!(\d+)", self.nodes[loop[1]])] if loop else []
        return max(map(int, re.findall(r'unroll.count", i32 (\d+)', str(hints))), default=1)

    def symbol(self, function: str) -> str:
        return self.field(function, "linkageName") or self.field(function, "name")

    def parameters(self, symbol: str) -> list[str]:
        defined = (node for node, text in self.nodes.items() if "DISPFlagDefinition" in text)
        function = next(node for node in defined if self.symbol(node) == symbol)
        own = [
            node for node, text in self.nodes.items() if "arg: " in text and f"scope: !{function}," in text
        ]
        own.sort(key=lambda node: int(self.field(node, "arg")))
        names = [self.field(node, "name") for node in own]
        return [name for name in names if name != "this"]
