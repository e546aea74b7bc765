"""Preprocessed C++ split into its declarations, with the names that each declares and uses.

This reads brackets and a few keywords, and needs to know no type, so it copes with code that does
not compile. Where it misreads, clang sees too much or too little and says so.
"""

from __future__ import annotations

import bisect
import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from vreg.native.context import Line

MARKER = re.compile(r'^# (\d+) "(.*)"([ \d]*)$', re.MULTILINE)
NAME = re.compile(r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*")
TOKEN = re.compile(
    r"""^\#.*|R"([^(\s]*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w.']*"""
    rf"|{NAME.pattern}|::|->|<<|[<>=!]=|\S",
    re.MULTILINE,
)
MACRO = re.compile(r"[A-Z][A-Z\d_]{2,}")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
CLASS_KEYS = {"class", "struct", "union"}
NOT_FUNCTIONS = {"__attribute__", "alignas", "decltype", "__typeof__", "typeof", "noexcept"}


class Kind(Enum):
    NAMESPACE = auto()
    CLASS = auto()
    FUNCTION = auto()
    FIELD = auto()  # a data member that is not static
    NAME = auto()  # a variable, alias or enumeration
    DIRECTIVE = auto()  # using namespace
    OTHER = auto()  # declares nothing


@dataclass(eq=False)
class Declaration:
    """Positions are offsets in the text."""

    parent: Declaration | None
    start: int
    end: int = 0
    kind: Kind = Kind.OTHER
    names: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)
    owner: str | None = None  # the name before `::`, in a definition outside its class or namespace
    tail: int | None = None  # where a function's body, or a class's list of bases, begins
    body: int | None = None  # a class's opening brace
    members: list[Declaration] = field(default_factory=list)

    def walk(self) -> Iterator[Declaration]:
        for member in self.members:
            yield member
            yield from member.walk()

    def holds(self, position: int) -> bool:
        return self.start <= position < self.end

    def at(self, position: int) -> Declaration:
        """The innermost declaration around `position`."""
        return next((each.at(position) for each in self.members if each.holds(position)), self)

    def scope(self) -> tuple[str, ...]:
        return (*self.parent.scope(), *self.parent.names) if self.parent else ()


class Outline:
    """`text` has one character a byte. What system headers gave it is passed over."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.markers = list(MARKER.finditer(text))
        self.tokens: list[str] = []
        self.starts: list[int] = []
        ends = [marker.start() for marker in self.markers[1:]] + [len(text)]
        for marker, end in zip(self.markers, ends, strict=True):
            if "3" not in marker[3]:
                for token in TOKEN.finditer(text, marker.end(), end):
                    if token[0][0] != "#":
                        self.tokens.append(token[0])
                        self.starts.append(token.start())
        count = len(self.tokens)
        self.partners = self._pair_brackets()
        self.tokens += [";"] * 3  # so that looking ahead is safe
        self.starts += [len(text)] * 3
        self.root = Declaration(None, 0, len(text), Kind.NAMESPACE)
        self._read_scope(self.root, 0, count)

    def line(self, position: int) -> Line:
        """Where the text at `position` came from."""
        marker = self.markers[bisect.bisect(self.markers, position, key=lambda each: each.start()) - 1]
        return Line(filename(marker), int(marker[1]) + self.text.count("\n", marker.end(), position) - 1)

    def position_of(self, name: str) -> int:
        return next(marker.start() for marker in self.markers if marker[2] == name)

    def user_files(self) -> set[str]:
        names = {filename(marker) for marker in self.markers if "1" in marker[3] and "3" not in marker[3]}
        return {name for name in names if not name.startswith("<")}

    def _pair_brackets(self) -> dict[int, int]:
        partners: dict[int, int] = {}
        opened: list[int] = []
        for i, token in enumerate(self.tokens):
            if token in CLOSERS:
                opened.append(i)
                partners[i] = len(self.tokens) - 1 if token == "{" else i
            elif token in CLOSERS.values():
                # Braces outrank the others, so that a stray bracket spoils one function only.
                while token == "}" and opened and self.tokens[opened[-1]] != "{":
                    opened.pop()
                if opened and CLOSERS[self.tokens[opened[-1]]] == token:
                    partners[opened.pop()] = i
        self.unclosed = [self.starts[i] for i in opened if self.tokens[i] == "{"]
        return partners

    def _after(self, i: int) -> int:
        return self.partners.get(i, i) + 1

    def _after_arguments(self, i: int) -> int:
        """The token after the template arguments at `i`, or `i` if there are none."""
        depth, j = 0, i
        while (depth or (j == i and self.tokens[j] == "<")) and self.tokens[j] not in (";", "}"):
            depth += {"<": 1, ">": -1}.get(self.tokens[j], 0)
            j = self._after(j)
        return i if depth else j

    def _words(self, first: int, last: int) -> set[str]:
        return {token for token in set(self.tokens[first:last]) if NAME.fullmatch(token)}

    def _read_scope(self, scope: Declaration, i: int, end: int) -> None:
        tokens = self.tokens
        while i < end:
            if tokens[i] in (";", "}"):
                i += 1
            elif tokens[i] in ("public", "protected", "private") and tokens[i + 1] == ":":
                i += 2
            else:
                declaration = Declaration(scope, self.starts[i])
                i = min(self._read(declaration, i, end), end)
                declaration.end = self.starts[i - 1] + len(tokens[i - 1])
                scope.members.append(declaration)

    def _read(self, declaration: Declaration, first: int, end: int) -> int:
        """Fill in the declaration that begins at token `first`, and return the token after it."""
        tokens = self.tokens
        i = first + (tokens[first] == "inline")
        if tokens[i] == "namespace" or (tokens[i] == "extern" and tokens[i + 2] == "{"):
            brace = next(j for j in range(i, len(tokens)) if tokens[j] in ("{", "=", ";"))
            if tokens[brace] == "{":
                declaration.kind = Kind.NAMESPACE
                path = "".join(tokens[i + 1 : brace]) if tokens[i] == "namespace" else ""
                declaration.names = {path} - {""}
                self._read_scope(declaration, brace + 1, self.partners[brace])
                return self._after(brace)
        if self._is_unknown_macro(declaration, first):
            return self._after(first + 1)
        last = self._read_declarator(declaration, first, end)
        if declaration.kind != Kind.CLASS:
            declaration.uses = self._words(first, last)
        explicit_instantiation = tokens[first] == "template" and tokens[first + 1] != "<"
        if tokens[first : first + 2] == ["using", "namespace"]:
            declaration.kind = Kind.DIRECTIVE
        elif tokens[first] == "static_assert" or explicit_instantiation or not declaration.names:
            declaration.kind = Kind.CLASS if declaration.members else Kind.OTHER
        return last

    def _is_unknown_macro(self, declaration: Declaration, i: int) -> bool:
        constructor = declaration.parent is not None and self.tokens[i] in declaration.parent.names
        return bool(MACRO.fullmatch(self.tokens[i])) and self.tokens[i + 1] == "(" and not constructor

    def _begins_another(self, i: int, seen: set[str]) -> bool:
        """Whether a declaration starts here, after an unknown macro or a forgotten semicolon."""
        token, previous = self.tokens[i], self.tokens[i - 1]
        opens = token in ("template", "namespace") and previous not in (".", "->", "::")
        if opens and MACRO.fullmatch(previous):
            return True
        return (opens or self.tokens[i + 5 : i + 6] == ['"vreg,vf"']) and bool(seen & {"=", "{"})

    def _read_declarator(self, declaration: Declaration, first: int, end: int) -> int:
        tokens, i = self.tokens, first
        seen: set[str] = set()  # the tokens outside all brackets
        name = owner = ""
        while i < end:
            token, following = tokens[i], self._after(i)
            if i > first and self._begins_another(i, seen):
                i -= 1
                break
            if token == "operator" and not declaration.names:
                name, following = token, next(j for j in range(i + 2, len(tokens)) if tokens[j] in "(;")
            elif token in NOT_FUNCTIONS and tokens[i + 1] == "(":
                following = self._after(i + 1)
            elif NAME.fullmatch(token):
                following = self._after_arguments(i + 1)
                if token != "final" and not seen & {"=", ":"}:
                    qualified = tokens[i - 1 - (tokens[i - 1] == "~")] == "::"
                    owner, name = name * qualified, token
            elif declaration.kind == Kind.FUNCTION:
                initialises_member = ":" in seen and tokens[i - 1] not in (")", "}", ".")
                if token in ":{" and declaration.tail is None:
                    declaration.tail = self.starts[i]
                if token == "{" and not initialises_member and "=" not in seen:
                    return following
            elif token == "(" and "=" not in seen and name:
                # A macro that no header defined, such as a launch bound, is followed by more type.
                if not (MACRO.fullmatch(name) and tokens[following] in ("inline", "void", "static")):
                    declaration.kind, declaration.names = Kind.FUNCTION, {name}
                    declaration.owner = owner or None
            elif token == "{" and seen & (CLASS_KEYS | {"enum"}) and not seen & {"=", "{"}:
                self._read_type(declaration, name, first, i, "enum" in seen)
                name, seen = "", seen - {":"}
            elif token in ("=", ";", ",", "[", "{", ":") and name and "=" not in seen:
                if token == ":":
                    declaration.tail = self.starts[i]
                declaration.names |= {name} - CLASS_KEYS - {"enum"}
            if token == ";":
                break
            seen = seen - {"="} if token == "," else seen | {token}
            i = following
        if declaration.kind == Kind.OTHER and "friend" not in seen:
            in_class = declaration.parent is not None and declaration.parent.kind == Kind.CLASS
            stored = in_class and not seen & {"static", "using", "typedef", "enum", *CLASS_KEYS}
            declaration.kind = Kind.FIELD if stored else Kind.NAME
            declaration.owner = owner if owner and "using" not in seen else None
        return i + 1

    def _read_type(self, declaration: Declaration, name: str, first: int, brace: int, enum: bool) -> None:
        declaration.names |= {name} - CLASS_KEYS - {"enum"}
        close = self.partners[brace]
        if enum:
            listed = [j for j in range(brace + 1, close) if self.tokens[j - 1] in "{,"]
            scoped = CLASS_KEYS & set(self.tokens[first:brace])
            declaration.names |= set() if scoped else {self.tokens[j] for j in listed}
        else:
            declaration.kind, declaration.body = Kind.CLASS, self.starts[brace]
            declaration.uses = self._words(first, brace)
            self._read_scope(declaration, brace + 1, close)


def filename(marker: re.Match[str]) -> str:
    return os.fsdecode(codecs.decode(marker[2].encode("latin-1"), "unicode_escape").encode("latin-1"))
