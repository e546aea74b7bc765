"""A program's preprocessed text for the host's compiler. A kernel becomes a stub that asks for a launch."""

import re

from vreg.cpp.source import sides
from vreg.cpp.source.outline import NAME, Declaration, Kind, Outline
from vreg.cpp.source.sides import Edits
from vreg.host.errors import BuildError

TYPE_WORDS = {
    "const",
    "volatile",
    "unsigned",
    "signed",
    "short",
    "long",
    "int",
    "char",
    "bool",
    "float",
    "double",
}
QUALIFIERS = {"const", "volatile", "struct", "class", "enum", "typename"}
ATTRIBUTE = re.compile(r"__attribute__\s*\(\(vreg_\w+\)\)")


def host_side(text: str, unit: int) -> str:
    """`unit` is the file's number among the program's sources."""
    outline = Outline(text)
    edits = _launches(outline)
    for each in outline.root.walk():
        if each.kind in (Kind.FUNCTION, Kind.OTHER) and "vreg_kernel" in sides.head(outline, each):
            edits |= _stub(outline, each, unit)

    def is_for_device(function: Declaration) -> bool:
        head = sides.head(outline, function)
        return "vreg_device" in head and not re.search(r"vreg_kernel|vreg_host|\bconstexpr\b", head)

    def is_root(each: Declaration) -> bool:
        """Another source may call a function, and a variable may have a constructor."""
        head = sides.head(outline, each)
        if each.kind == Kind.FUNCTION:
            return "vreg_kernel" in head or not (
                "vreg_device" in head or each.owner or "template" in each.uses
            )
        is_plain = not each.uses & {
            "constexpr",
            "const",
            "using",
            "typedef",
            "template",
            "vreg_device",
            "enum",
        }
        return is_plain and not sides.is_assertion(outline, each) if each.kind != Kind.CLASS else False

    roots = [each for each in sides.outermost(outline.root) if is_root(each)]
    for each in sides.unreached(outline, roots, is_for_device):
        edits[each.start, each.end] = ""
    return ATTRIBUTE.sub("", sides.edited(text, edits))


def _literal(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode(errors="surrogateescape")) + '"'


def _launches(outline: Outline) -> Edits:
    """`kernel<<<shape>>>(arguments)` becomes `kernel(Site(file, line)(shape), arguments)`."""
    tokens, starts, edits = outline.tokens, outline.starts, Edits()
    for i, token in enumerate(tokens):
        if token != "<<" or tokens[i + 1] != "<" or tokens[i - 1] == "operator":
            continue
        line, j = outline.line(starts[i]), i + 2
        while tokens[j : j + 4] != [">", ">", ">", "("]:
            if tokens[j] == ";":
                raise BuildError(f"{line.filename}:{line.lineno}: expected `>>>(` to end this launch")
            j = outline.partners.get(j, j) + 1
        edits[starts[i], starts[i + 1] + 1] = (
            f"(::vreg_program::Site({_literal(line.filename)}, {line.lineno})("
        )
        edits[starts[j], starts[j + 3] + 1] = ")" if tokens[j + 4] == ")" else "), "
    return edits


def _stub(outline: Outline, kernel: Declaration, unit: int) -> Edits:
    """Give a kernel the launch's shape as its first parameter, and a body that sends the others."""
    tokens, starts = outline.tokens, outline.starts
    first = starts.index(kernel.start)
    last = next(i for i in range(first, len(starts)) if starts[i] >= (kernel.tail or kernel.end))
    groups, i = [], first
    while i < last:
        groups += [i] * (tokens[i] == "(" and tokens[i - 1] not in ("__attribute__", "noexcept"))
        i = outline.partners.get(i, i) + 1
    opening, closing = groups[-1], outline.partners[groups[-1]]
    shape = "const ::vreg_program::Shape& vreg_shape"
    edits, names = {(starts[opening], starts[opening] + 1): f"({shape}, "}, []
    if tokens[opening + 1 : closing] in ([], ["void"]):
        edits = {(starts[opening], starts[closing]): f"({shape}"}
    else:
        for number, (start, end) in enumerate(_parameters(outline, opening, closing)):
            *before, name = (each for each in tokens[start:end] if each not in QUALIFIERS)
            if not (before and before[-1] != "::" and NAME.fullmatch(name) and name not in TYPE_WORDS):
                name = edits[starts[end], starts[end]] = f" vreg_{number}"
            names.append(name + "..." * ("." in before))
    kernel.uses = {*tokens[first:last]}
    if kernel.tail is not None:
        # The name of a local type holds the kernel's own, with its template arguments.
        sent = "".join(f", {name}" for name in names)
        edits[kernel.tail, kernel.end] = (
            f"{{ struct VregHere; ::vreg_program::Launch(vreg_shape, {unit}, typeid(VregHere*){sent}); }}"
        )
    return edits


def _parameters(outline: Outline, opening: int, closing: int) -> list[tuple[int, int]]:
    """The tokens of each parameter, up to its default value or its array bounds."""
    found, start, end, depth, i = [], opening + 1, 0, 0, opening + 1
    while i <= closing:
        token = outline.tokens[i]
        depth += {"<": 1, ">": -1}.get(token, 0) * (not end)
        if not depth and token in ("=", "["):
            end = end or i
        if i == closing or (not depth and token == ","):
            found.append((start, end or i))
            start, end = i + 1, 0
        i = outline.partners.get(i, i) + 1
    return found
