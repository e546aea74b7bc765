"""Compiling a kernel that names things which vreg lacks, as in a branch for the cube that never runs.

Each statement with such an error becomes `vreg_lacks(n);`, which is a `NotModelled` if it is executed. A
declaration with one is left out. What uses a name that went in either way goes too. Any other error is a
mistake.
"""

import itertools
import re
from collections import defaultdict
from pathlib import Path

from vreg.cpp.source.clang import Clang, Diagnostic
from vreg.cpp.source.diagnosis import Diagnosis
from vreg.cpp.source.outline import NAME, TOKEN, Declaration, Kind, Outline
from vreg.cpp.source.prune import ENTRY, UNMARKED, USER, Error, Refused
from vreg.faults import NotModelled

ROUNDS = 12
AUTOMATIC_IN_UB = "automatic variable qualified with an address space"
# The vendor's compiler converts between the two 16-bit floats, and clang does so only by way of float.
BETWEEN_HALVES = re.compile(r"assigning to .*(__bf16.* from .*_Float16|_Float16.* from .*__bf16)'\)?$")
# SIMT code may pass a pointer to the UB as a plain one.
UB_AS_PLAIN = re.compile(
    r"(?:address_space\(6\)[^'*]*(?:\*|\[\d*\])'.* to '(?!.*address_space)[^'*]*\*'.* for"
    r"|address space '6' as a pointer to generic address space in) (\d+)\w\w argument"
)
ASSIGNS = re.compile(r"(?<![=!<>])=(?!=)")
QUOTED = re.compile(r"'(?:[\w:]*::)?(\w+)['<]")


def compile_kernel(text: str, clang: Clang, path: Path, diagnosis: Diagnosis) -> tuple[bytes, list[str]]:
    """`text` is preprocessed. Returns the IR, and the message for each `n`."""
    repairs = _Repairs(diagnosis)
    for _ in range(ROUNDS):
        path.write_bytes(text.encode("latin-1"))
        output = clang.compile(path)
        if not output.errors:
            return output.text, [str(diagnosis.exception(each)).partition("\n")[0] for each in repairs.gaps]
        text = repairs.mended(Outline(text), output.errors)
    raise Refused(repairs.gaps[0])


class _Repairs:
    def __init__(self, diagnosis: Diagnosis) -> None:
        self.diagnosis = diagnosis
        self.gaps: list[Error] = []
        self.undeclared: dict[str, int] = {}  # the names of declarations that were left out, with their gaps
        self.unsaid: defaultdict[int, set[str]] = defaultdict(set)  # the names in statements that were

    def mended(self, outline: Outline, diagnostics: list[Diagnostic]) -> str:
        text, edits, mistakes = outline.text, dict[tuple[int, int], str](), list[Error]()
        starts = [0, *(each.end() for each in re.finditer("\n", text))]
        for diagnostic in diagnostics:
            positions = [starts[x.lineno - 1] + x.column - 1 for x in (diagnostic, *diagnostic.notes)]
            notes = [
                (outline.line(at), x.message) for at, x in zip(positions[1:], diagnostic.notes, strict=True)
            ]
            error = Error(diagnostic.message, outline.line(positions[0]), notes, None)
            # An error in vreg's own header is that of the user's call.
            at = next((x for x in positions if outline.root.at(x).kind != Kind.NAMESPACE), positions[0])
            around = outline.root.at(at)
            is_statement = around.kind == Kind.FUNCTION and around.tail is not None and at >= around.tail
            start, end = _statement(text, around, at) if is_statement else (at, at)
            if is_statement and error.message == AUTOMATIC_IN_UB:
                edits.setdefault((start, start), "static ")
                continue
            signs = [each.end() for each in ASSIGNS.finditer(text, start, at + 1)]
            if is_statement and signs and BETWEEN_HALVES.match(error.message):
                edits.setdefault((signs[-1], signs[-1]), " ::vreg::Widening{} = ")
                continue
            if is_statement and (argument := _passed_as_plain(outline, error, at, end)):
                edits.setdefault((argument[0], argument[0]), "::vreg::Plain(")
                edits.setdefault((argument[1], argument[1]), ")")
                continue
            gap = self._gap(error, text[around.start : start], NAME.findall(text, start, end))
            if gap is None or around.kind == Kind.NAMESPACE or at >= outline.position_of(ENTRY):
                mistakes.append(error if gap is None else self.gaps[gap])
            elif is_statement:
                edits.setdefault((start, end), f"vreg_lacks({gap});")
                self.unsaid[gap].update(NAME.findall(text, start, end))
            else:
                gone = _removable(around)
                edits.setdefault((gone.start, gone.end), "")
                self.undeclared |= dict.fromkeys(gone.names, gap)
        if not edits:
            raise Refused(mistakes[0])
        return _apply(text, edits)

    def _gap(self, error: Error, before: str, names: list[str]) -> int | None:
        """The number of the gap that an error is, or follows from. `before` is its function so far."""
        for name in QUOTED.findall(error.message):
            if name in self.undeclared:
                return self.undeclared[name]
        for gap in map(int, re.findall(r"vreg_lacks\((\d+)\)", before)):
            if self.unsaid[gap].intersection(QUOTED.findall(error.message) or names):
                return gap
        if not isinstance(self.diagnosis.exception(error), NotModelled):
            return None
        self.gaps.append(error)
        return len(self.gaps) - 1


def _passed_as_plain(outline: Outline, error: Error, call: int, end: int) -> tuple[int, int] | None:
    """Where the argument is, if a call in SIMT code fails because that is a pointer to the UB."""
    candidates = [(line, message) for line, message in error.notes if message.startswith("candidate")]
    found = len(candidates) == 1 and UB_AS_PLAIN.search(candidates[0][1])
    if not found or "threadIdx" not in outline.text[outline.position_of(USER) :]:
        return None
    depth, marks = 0, []
    for token in TOKEN.finditer(outline.text, call, end):
        depth += token[0] in ("(", "[", "{")
        if depth == 1 and token[0] in ("(", ",", ")"):
            marks.append(token)
        depth -= token[0] in (")", "]", "}")
        if len(marks) > int(found[1]):
            return marks[-2].end(), marks[-1].start()
    return None


def _removable(declaration: Declaration) -> Declaration:
    """A plain struct goes as a whole: it may be tiling data, whose other fields must not move."""
    owner = declaration.parent
    is_plain = owner and not any(x.kind == Kind.FUNCTION for x in owner.members)
    return owner if owner and is_plain and declaration.kind == Kind.FIELD else declaration


def _statement(text: str, function: Declaration, position: int) -> tuple[int, int]:
    """The innermost whole statement at a position, with the blocks and `else` branches that belong to it."""
    tokens = [each for each in TOKEN.finditer(text, function.tail or 0, function.end) if each[0][0] != "#"]
    blocks: list[list[int]] = []  # for each open block: where its present statement starts, and its depth
    for before, token, after in zip([tokens[0], *tokens], tokens, [*tokens[1:], tokens[-1]], strict=False):
        word, inner = token[0], blocks[-1] if blocks else [0, 0, 0]
        opens_block = word == "{" and (not blocks or before[0] in (")", ";", "{", "}", ":", "else", "do"))
        if opens_block and not (inner[1] and before[0] != ")"):
            blocks.append([token.end(), 0, token.start()])
        elif word in "([{":
            inner[1] += 1
        elif word in ")]}" and inner[1]:
            inner[1] -= 1
        elif word in ";}" and not inner[1] and blocks:
            if word == "}":
                blocks.pop()
            if (blocks and not blocks[-1][1] and after[0] not in ("else", ";")) or (
                word == ";" and after[0] != "else"
            ):
                if blocks[-1][0] <= position < token.end():
                    return blocks[-1][0], token.end()
                blocks[-1][0] = token.end()
    return text.index("{", function.tail or 0) + 1, text.rindex("}", 0, function.end)


def _apply(text: str, edits: dict[tuple[int, int], str]) -> str:
    """Every line keeps its number. Of two edits that overlap, the outer one is made."""
    pieces, done = [], 0
    for start, end in sorted(edits, key=lambda each: (each[0], -each[1])):
        if start >= done:
            old = text[start:end]
            kept = re.match(r"(?:\s|^#.*|(?:case [^;{}]*?[^:]|default):(?!:))*", old, re.MULTILINE)
            assert kept
            pieces += [text[done:start], kept[0], edits[start, end], UNMARKED.sub("", old[kept.end() :])]
            done = end
    return "".join(itertools.chain(pieces, [text[done:]]))
