"""Compiling a kernel that names things which vreg lacks, as in a branch for the cube that never runs.

Each statement with such an error becomes `vreg_lacks(n);`, which is a `NotModelled` if it is executed. A
statement that uses a variable whose declaration went that way goes too. Any other error is a mistake.
"""

import itertools
import re
from pathlib import Path

from vreg.cpp.source.clang import Clang, Diagnostic
from vreg.cpp.source.diagnosis import Diagnosis
from vreg.cpp.source.outline import NAME, TOKEN, Declaration, Kind, Outline
from vreg.cpp.source.prune import UNMARKED, Error, Refused
from vreg.faults import NotModelled

ROUNDS = 8


def compile_kernel(
    outline: Outline, clang: Clang, path: Path, diagnosis: Diagnosis
) -> tuple[bytes, list[str]]:
    """The IR, and the message for each `n`."""
    text, gaps = outline.text, list[str]()
    removed: dict[str, int] = {}  # the names in statements that were left out, with their gaps
    for _ in range(ROUNDS):
        path.write_bytes(text.encode("latin-1"))
        output = clang.compile(path)
        if not output.errors:
            return output.text, gaps
        current, edits = Outline(text), dict[tuple[int, int], str]()
        starts = [0, *(each.end() for each in re.finditer("\n", text))]

        def position(diagnostic: Diagnostic, starts: list[int] = starts) -> int:
            return starts[diagnostic.lineno - 1] + diagnostic.column - 1

        mistakes = []
        for diagnostic in output.errors:
            notes = [(current.line(position(note)), note.message) for note in diagnostic.notes]
            error = Error(diagnostic.message, current.line(position(diagnostic)), notes, None)
            # An error in vreg's own header is that of the user's call.
            places = [(current.root.at(position(x)), position(x)) for x in (diagnostic, *diagnostic.notes)]
            function, at = next(((x, at) for x, at in places if x.kind != Kind.NAMESPACE), places[0])
            unknown = re.match(r"use of undeclared identifier '(\w+)'", error.message)
            gap = removed.get(unknown[1]) if unknown else None
            if gap is None and isinstance(exception := diagnosis.exception(error), NotModelled):
                gap = len(gaps)
                gaps.append(str(exception).partition("\n")[0])
            if gap is None or function.kind != Kind.FUNCTION or function.tail is None or at < function.tail:
                mistakes.append(error)
                continue
            start, end = _statement(text, function, at)
            edits.setdefault((start, end), f"vreg_lacks({gap});")
            removed |= dict.fromkeys(NAME.findall(text, start, end), gap)
        if not edits:
            raise Refused(mistakes[0])
        text = _apply(text, edits)
    raise Refused(error)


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
