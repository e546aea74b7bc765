"""Picking one of several overloads by some of its parameters: `Fill(_, uint32_t, ...)`."""

import os
import re
from collections.abc import Iterator, Mapping

from vreg.native.syntax import split

ANY, REST = "_", "..."
MAX_LISTED = 12
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


def parted(name: str) -> tuple[str, str | None]:
    """A function's name, and the parameters that follow it."""
    found = re.fullmatch(r"(.*?)(?:\(([^()]*)\))?", name.strip())
    assert found
    return found[1], found[2]


def picker(parameters: str) -> str:
    """`VregOverload::VregPick`, whose argument deduction succeeds only if exactly one overload fits."""
    kinds = [each for each in split(parameters) if each != "void"]
    if REST in kinds[:-1]:
        raise ValueError(
            f"`...` stands for the last parameters, so it cannot be followed by more: ({parameters})"
        )
    open_ones = {i: f"{'... ' * (x == REST)}Vreg{i}" for i, x in enumerate(kinds) if x in (ANY, REST)}
    head = "".join(f", class {each}" for each in open_ones.values())
    lines = []
    for rank, pattern in (("int", "{}"), ("long", "typename ::vreg::InUb<{}>::type")):
        listed = ", ".join(
            f"Vreg{i}{REST * (x == REST)}" if i in open_ones else pattern.format(x)
            for i, x in enumerate(kinds)
        )
        for more, owner, qualifier in (
            ("", "", ""),
            *((", class VregClass", "VregClass::", x) for x in ("", " const")),
        ):
            lines.append(
                f"template <class VregResult{more}{head}> static constexpr auto "
                f"VregPick(VregResult ({owner}*vreg_function)({listed}){qualifier}, {rank}) "
                "{ return vreg_function; }"
            )
    return f"struct VregOverload {{ {' '.join(lines)} }};"


def _definitions(name: str, sources: Mapping[str, bytes]) -> Iterator[str]:
    bare = re.findall(r"\w+", re.sub(r"<.*?>(?=::|$)", "", parted(name)[0]))[-1]
    pattern = re.compile(rf"\b{bare}\s*\(((?:[^(){{}};]|\([^()]*\))*)\)\s*(?:const\s*)?\{{")
    for path, raw in sources.items():
        text = COMMENT.sub(lambda found: "\n" * found[0].count("\n"), raw.decode(errors="replace"))
        for found in pattern.finditer(text):
            lineno = text.count("\n", 0, found.start()) + 1
            yield f"  {os.path.basename(path)}:{lineno}  {bare}({' '.join(found[1].split())})"


def advice(name: str, sources: Mapping[str, bytes]) -> str:
    """For a name that fits no function, or several."""
    found = list(_definitions(name, sources))
    return "\n".join(
        [
            f"{name} does not pick out one function.{' These have that name:' * bool(found)}",
            *found[:MAX_LISTED],
            *[f"  and {len(found) - MAX_LISTED} more"] * (len(found) > MAX_LISTED),
            "Give every template argument, as in ns::Scale<float>. For one of several overloads, add "
            "enough of its parameters' types, as in Fill(_, uint32_t, ...): "
            "`_` is any type, and `...` any more.",
        ]
    )
