"""Compiling one function out of a header that does not compile as a whole.

Only declarations that the function can reach by name are shown to clang. That is more than it needs,
so those that clang refuses are broken on purpose and clang is asked again. A broken declaration is
never simply left out where another of its name could stand in for it: a function body becomes a
call of `vreg_broken`, and a name stays declared but unusable. So an error matters exactly when the
function still depends on it.
"""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vreg.cpp.source.clang import Clang, Diagnostic
from vreg.cpp.source.outline import NAME, Declaration, Kind, Outline
from vreg.native.context import Line

IMPLICIT = {"operator", "begin", "end"}  # called without being named
# The markers before the user's file, and before the code that names the function.
USER, ENTRY = "<user>", "<entry>"
ROUNDS = 12
UNMARKED = re.compile(r"^(?!# \d).+", re.MULTILINE)


@dataclass
class Error:
    """One of clang's errors. `cause` is the earlier one that it follows from, if any."""

    message: str
    line: Line
    notes: list[tuple[Line, str]]
    cause: "Error | None"

    def root(self) -> "Error":
        return self.cause.root() if self.cause else self


class Refused(Exception):
    def __init__(self, error: Error) -> None:
        self.error = error


class Pruner:
    def __init__(self, outline: Outline, preamble: str = "") -> None:
        self.outline, self.entry, self.preamble = outline, outline.position_of(ENTRY), preamble
        self.errors: list[Error] = []
        self.broken: dict[Declaration, Error] = {}
        self.edits: dict[Declaration, tuple[int, int, str]] = {}
        spaces = [each.names for each in outline.root.walk() if each.kind == Kind.NAMESPACE]
        self.namespaces = set(NAME.findall(repr(spaces)))
        self.kept = self._reach(
            {name for each in outline.root.walk() if each.start >= self.entry for name in each.uses}
        )

    def compile(self, clang: Clang, path: Path) -> bytes:
        """The IR. In it, `vreg_broken(n)` stands for `errors[n]`."""
        for position in self.outline.unclosed:  # clang would find this only at the end of the entry
            raise Refused(Error("expected '}' to match this '{'", self.outline.line(position), [], None))
        for _ in range(ROUNDS):
            pieces = [(0, self.preamble), *self._render(self.outline.root)]
            text = "".join(piece for _, piece in pieces)
            path.write_bytes(text.encode("latin-1"))
            output = clang.compile(path)
            if not (diagnostics := output.errors):
                return output.text
            place = _Places(text, pieces)
            repaired: set[Declaration] = set()
            # On one line, clang may report an error before the unknown name that led to it.
            rank = {each.lineno: i for i, each in reversed(list(enumerate(diagnostics)))}
            diagnostics.sort(key=lambda each: (rank[each.lineno], each.column))
            refused = [self._repair(each, place, repaired) for each in diagnostics]
            if not repaired:
                break
        raise Refused(refused[0])

    def _reach(self, names: set[str]) -> set[Declaration]:
        everything = [each for each in self.outline.root.walk() if each.start < self.entry]
        declaring = defaultdict(list)
        for each in self._without_shadowed_stand_ins(everything):
            for name in each.names:
                declaring[name].append(each)
        wanted: set[str] = set()
        kept = {self.outline.root, *(each for each in everything if each.kind == Kind.NAMESPACE)}
        waiting = [each for each in everything if each.kind == Kind.DIRECTIVE]
        fresh = {*names, *IMPLICIT}
        while fresh:
            wanted |= fresh
            waiting += [each for name in fresh for each in declaring[name] if each.kind != Kind.OTHER]
            fresh = set()
            while ready := [each for each in waiting if each.parent in kept and self._owned(each, wanted)]:
                kept.update(ready)
                for each in ready:
                    fresh |= (each.uses | each.names) - wanted
                    waiting += self._layout(each, names)
                waiting = [each for each in waiting if each not in kept]
        return kept

    def _owned(self, declaration: Declaration, wanted: set[str]) -> bool:
        owner = declaration.owner
        return owner is None or owner in wanted or owner in self.namespaces

    @staticmethod
    def _layout(declaration: Declaration, names: set[str]) -> list[Declaration]:
        """The members that a class needs unnamed. The function's own class needs only those that are used."""
        if declaration.names & names and any(
            member.kind == Kind.FUNCTION and member.names & names for member in declaration.members
        ):
            return []
        return [
            member
            for member in declaration.members
            if member.kind == Kind.FIELD or (member.kind == Kind.CLASS and declaration.kind == Kind.CLASS)
        ]

    def _without_shadowed_stand_ins(self, everything: list[Declaration]) -> list[Declaration]:
        """vreg's stand-ins for common helpers give way to the user's own definitions."""

        def keys(each: Declaration) -> set[str]:
            return {"::".join([*each.scope(), name]) for name in each.names if each.kind != Kind.NAMESPACE}

        end = self.outline.position_of(USER)
        taken = {key for each in everything if each.start > end for key in keys(each)}
        return [each for each in everything if each.start > end or not keys(each) & taken]

    def _render(self, scope: Declaration) -> Iterator[tuple[int, str]]:
        """Pieces of the text for clang, each with its position in the whole text."""
        text, position = self.outline.text, scope.start
        cuts = [self.edits[scope]] if scope in self.edits else []
        members = scope.members if not cuts or cuts[0][1] < scope.end else []
        for start, end, replacement in cuts:
            yield position, text[position:start]
            yield start, replacement + UNMARKED.sub("", text[start:end])
            position = end
        for member in members:
            yield position, text[position : member.start]
            if member in self.kept or member.start >= self.entry:
                yield from self._render(member)
            else:
                yield member.start, UNMARKED.sub("", text[member.start : member.end])
            position = member.end
        yield position, text[position : scope.end]

    def _repair(self, diagnostic: Diagnostic, place: "_Places", repaired: set[Declaration]) -> Error:
        """Break the declaration that is to blame, unless that is the entry or was done in this round."""
        error = self._record(diagnostic, place)
        requests = [
            note for note in diagnostic.notes if note.message.endswith(("requested here", "required here"))
        ]
        frames = [(self.outline.root.at(place(each)), place(each)) for each in (diagnostic, *requests)]
        frames = [(each, at) for each, at in frames if each.kind != Kind.NAMESPACE and at < self.entry]
        if frames:
            # A template's body may be sound for other arguments, so the body that asked for these pays.
            bodies = list(itertools.takewhile(lambda frame: _in_body(*frame), frames))
            blamed, position = bodies[-1] if bodies else frames[0]
            if blamed not in repaired and self._break(blamed, position):
                repaired.add(blamed)
                self.broken.setdefault(blamed, error)
        return error

    def _record(self, diagnostic: Diagnostic, place: "_Places") -> Error:
        notes = [(self.outline.line(place(note)), note.message) for note in diagnostic.notes]
        line = self.outline.line(place(diagnostic))
        self.errors.append(Error(diagnostic.message, line, notes, self._cause(diagnostic, place)))
        return self.errors[-1]

    def _cause(self, diagnostic: Diagnostic, place: "_Places") -> Error | None:
        """The error that broke what this one speaks of: by its message, its notes, or else its line."""
        text, position = self.outline.text, place(diagnostic)
        suspects = [
            each
            for each in self.broken
            if not each.holds(position)
            and each.names != {"operator"}
            and (not _in_body(each, self.edits[each][0]) or each.uses & {"constexpr", "auto"})
        ]
        here = self.outline.root.at(position)
        suspects.sort(key=lambda each: not _same_scope(each, here))
        named = set(re.findall(r"'(\w+)'", diagnostic.message)[:1])
        noted = [self.outline.root.at(place(note)) for note in diagnostic.notes]
        words = set(NAME.findall(text, text.rfind("\n", 0, position) + 1, text.find("\n", position)))
        found = [each for each in suspects if each.names & named]
        found += [each for each in suspects if each in noted]
        found += [
            each
            for each in suspects
            if each.names & words
            and (each.uses & named or position < self.entry)
            and each.parent
            and (
                each.parent.kind == Kind.NAMESPACE or each.parent.names & words or each.parent.holds(position)
            )
        ]
        return self.broken[found[0]] if found else None

    def _break(self, declaration: Declaration, position: int) -> bool:
        """Take the next step in making a declaration harmless. False if there is none left."""
        before, tail = self.edits.get(declaration), declaration.tail
        whole = (declaration.start, declaration.end)
        if before is None and tail is not None and _in_body(declaration, position):
            self.edits[declaration] = (tail, declaration.end, f"{{ vreg_broken({len(self.errors) - 1}); }}")
        elif before is None and tail is not None and declaration.body and tail < position < declaration.body:
            self.edits[declaration] = (tail, declaration.body, "")
        elif declaration.kind in (Kind.FUNCTION, Kind.DIRECTIVE) or (before and before[:2] == whole):
            self.edits[declaration] = (*whole, "")
        elif declaration.kind == Kind.FIELD:
            self.edits[declaration] = (*whole, "".join(f"::vreg::Broken {n};" for n in declaration.names))
        else:
            self._poison(declaration)
        return self.edits[declaration] != before

    def _poison(self, declaration: Declaration) -> None:
        """Make a name unusable, with its specialisations, while it still hides any outer one."""
        for each in self.kept:
            namesake = each.kind != Kind.NAMESPACE and each.names & declaration.names
            if namesake and _same_scope(each, declaration):
                self.edits[each] = (each.start, each.end, "")
        poison = "".join(f"void {name}(::vreg::Broken) = delete;" for name in declaration.names)
        self.edits[declaration] = (declaration.start, declaration.end, poison)


def _same_scope(a: Declaration, b: Declaration) -> bool:
    """A namespace can be reopened, while classes of one name are different specialisations."""
    reopened = all(each.parent and each.parent.kind == Kind.NAMESPACE for each in (a, b))
    return a.parent is b.parent or (reopened and a.scope() == b.scope())


def _in_body(declaration: Declaration, position: int) -> bool:
    return declaration.kind == Kind.FUNCTION and declaration.tail is not None and position >= declaration.tail


class _Places:
    """From a place in the text that clang saw to the position in the whole text."""

    def __init__(self, text: str, pieces: list[tuple[int, str]]) -> None:
        self.lines = [0, *(match.end() for match in re.finditer("\n", text))]
        self.offsets = [0, *itertools.accumulate(len(piece) for _, piece in pieces)]
        self.origins = [origin for origin, _ in pieces]

    def __call__(self, diagnostic: Diagnostic) -> int:
        offset = self.lines[min(diagnostic.lineno, len(self.lines)) - 1] + diagnostic.column - 1
        i = min(bisect.bisect(self.offsets, offset), len(self.origins)) - 1
        position = self.origins[i] + offset - self.offsets[i]
        # A replacement can be longer than what it replaced.
        following = self.origins[i + 1] if i + 1 < len(self.origins) else position + 1
        return max(self.origins[i], min(position, following - 1))
