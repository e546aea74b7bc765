"""A program's preprocessed text as each of its two compilers sees it: the host's side, and a kernel's.

Device code is known by the attributes that the vendor's keywords expand to. A side keeps the declarations
that its roots reach by name, and every line keeps its number.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from vreg.cpp.source.outline import Declaration, Kind, Outline
from vreg.cpp.source.prune import UNMARKED, USER

Edits = dict[tuple[int, int], str]

HOST_HEADERS = re.compile(r"(acl|aclnn|tiling|register|graph|exe_graph|platform|utils/tiling)/.*|securec\.h")
FOR_DEVICE = re.compile(r'vreg_device|vreg_kernel|"vreg,')
# What a kernel's unit has before a program. The host's `assert` would hide the device's.
DEVICE_PRELUDE = "".join(
    f"#undef {name}\n#define {name} __attribute__((vreg_device))\n"
    for name in ("__aicore__", "__host_aicore__", "__simd_callee__", "__simt_vf__", "__simt_callee__")
)
# A class that both sides use may hold a handle of the runtime.
DEVICE_PRELUDE += "".join(f"using aclrt{name} = void*;\n" for name in ("Stream", "Event", "Context"))
# Stock clang takes a local array in the UB only if it is static. `repair.py` would find that out, slowly.
UB_ARRAY = re.compile(
    r"([;{}](?:\s|^#.*\n)*)(__attribute__\(\(address_space\(6\)\)\) [\w: ]+\[)", re.MULTILINE
)
HOSTS_ASSERT = ("cassert", "assert.h")


def head(outline: Outline, declaration: Declaration) -> str:
    """A declaration without its body."""
    return outline.text[declaration.start : declaration.tail or declaration.end]


def outermost(scope: Declaration) -> list[Declaration]:
    """The declarations that are in no class."""
    return [y for x in scope.members for y in (outermost(x) if x.kind == Kind.NAMESPACE else [x])]


def is_assertion(outline: Outline, declaration: Declaration) -> bool:
    return outline.text.startswith("static_assert", declaration.start)


def unreached(
    outline: Outline, roots: Iterable[Declaration], is_foreign: Callable[[Declaration], bool]
) -> list[Declaration]:
    """The functions of the other side, and whatever the roots do not need."""
    everything = outermost(outline.root)
    foreign = {x for x in outline.root.walk() if x.kind == Kind.FUNCTION and is_foreign(x)}
    by_name = defaultdict(list)
    for each in everything:
        for name in {*each.names, each.owner}:
            by_name[name].append(each)
    kept, waiting = set(), [*roots, *by_name.pop("operator", ())]
    while waiting:
        each = waiting.pop()
        if each not in kept and each not in foreign:
            kept.add(each)
            names = each.uses.union(*(x.uses for x in each.walk() if x not in foreign))
            waiting += (found for name in names for found in by_name.pop(name, ()))
    lost = {name for each in everything if each not in kept for name in each.names}
    kept.update(x for x in everything if x.kind == Kind.DIRECTIVE)
    kept.update(
        x for x in everything if is_assertion(outline, x) and not x.uses & (lost | {"AscendC", "std"})
    )
    return [*foreign, *(each for each in everything if each not in kept)]


def edited(text: str, edits: Edits) -> str:
    """Of two edits that overlap, the outer one is made."""
    pieces, done = [], 0
    for start, end in sorted(edits, key=lambda each: (each[0], each[0] != each[1], -each[1])):
        if start >= done:
            pieces += [text[done:start], edits[start, end], UNMARKED.sub("", text[start:end])]
            done = end
    return "".join([*pieces, text[done:]])


def device_side(outline: Outline, standard_dirs: tuple[str, ...] = ()) -> str:
    """What the entry point needs. Headers in `standard_dirs` go too, unless that names `std`."""
    begin, entry = outline.position_of(USER), outline.position_of("<by name>")

    def is_for_host(function: Declaration) -> bool:
        text = head(outline, function)
        if function.uses & {"default", "delete"} and function.tail is None:
            return False
        return begin < function.start < entry and not (FOR_DEVICE.search(text) or "constexpr" in text)

    everything = outermost(outline.root)
    gone = set(unreached(outline, [x for x in everything if not begin < x.start < entry], is_for_host))
    spaces = {"AscendC", "Reg", "MicroAPI", "Simt"}.union(
        *(re.findall(r"\w+", repr(x.names)) for x in outline.root.walk() if x.kind == Kind.NAMESPACE)
    )
    needs_std = any(
        "std" in x.uses and x.kind != Kind.DIRECTIVE
        for y in everything
        if y not in gone
        for x in (y, *y.walk())
    )
    known = spaces | {"using", "namespace", "std"}
    gone.update(x for x in everything if x.kind == Kind.DIRECTIVE and not x.uses <= known)
    edits = {(each.start, each.end): "" for each in gone}
    for marker, following in zip(outline.markers, outline.markers[1:], strict=False):
        if not needs_std and marker[2].startswith(standard_dirs):
            edits[marker.end(), following.start()] = ""
    return UB_ARRAY.sub(r"\1static \2", edited(outline.text, edits))
