"""Which file each `#include` means. The result is both what clang is shown and the key of the cache.

An include is looked for, in this order:

1. as C++ says: beside the file that includes it, in `include_dirs`, and among the standard headers;
2. where operator repositories keep it, if it climbs with `../` as the files of installed operators do;
3. among the vendor's headers, whose contents vreg's own header has (or its `c_api.h`);
4. in the trees of `libraries`, as the end of a path.

Conditions are not evaluated, so one that is missing matters only if clang reaches it.
"""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

INCLUDED = re.compile(rb'#[ \t]*include[ \t]*(?:"([^"\n\0]+)"|<([^>\n\0]+)>)')
COMPUTED = re.compile(
    rb'^[ \t]*#(?:[ \t]|/\*.*?\*/|\\\r?\n)*include(?![ \t]*["<])|#[ \t]*[/\\].*\s*include|__has_include', re.M
)
VENDORS = re.compile(
    r"(^|/)kernel_(operator\w*|\w+_intf|tiling|tensor|tpipe|type|utils|common|struct_\w+|macros|log|event|reg)\.h$"
    r"|^(basic_api|adv_api|simt_api|c_api|micro_api|lib|utils/(std|debug|base))/"
    r"|(^|/)tiling/template_argument\.h$|^platform/platform_info\.h$"
)
C_INTERFACE = str(Path(__file__).parents[1] / "include" / "c_api.h")
MAX_CLIMB = 8
UNLIKELY_FOLDERS = {"test", "tests", "ut", "st", "examples", "experimental", "stub", "build", "op_host"}
HEADER_SUFFIXES = (".h", ".hpp", ".hh", ".inc", ".cpp", ".cc", ".asc", ".cuh", ".def")


@dataclass
class Sources:
    """contents:  each file that may be read, but for the standard headers.
    borrowed:  those of them that belong to a library, whose lines reports leave out.
    detours:   the includes that clang would not find: by the including file's folder (None for `<...>`) and
               the name, the file to read, or "" for one of the vendor's, or None if it is missing.
    is_whole:  False if only the preprocessor can tell what is included, as after `#include MACRO`.
    """

    is_whole: bool = True
    contents: dict[str, bytes] = field(default_factory=dict)
    borrowed: set[str] = field(default_factory=set)
    detours: dict[tuple[str | None, str], str | None] = field(default_factory=dict)


class Finder:
    def __init__(
        self, include_dirs: Sequence[str], system_dirs: Sequence[str], libraries: Sequence[str]
    ) -> None:
        self.include_dirs, self.system_dirs, self.libraries = include_dirs, system_dirs, libraries
        self.is_file = functools.cache(os.path.isfile)

    def gather(self, top: str, text: bytes = b"") -> Sources:
        """All that the file `top` may include. `text` is read as if it were at its start."""
        sources, waiting = Sources(), [top]
        foreign = tuple(each + os.sep for each in self.libraries if not top.startswith(each + os.sep))
        while waiting:
            path = waiting.pop()
            if path in sources.contents:
                continue
            sources.contents[path] = Path(path).read_bytes()
            sources.is_whole &= not COMPUTED.search(sources.contents[path])
            if path.startswith(foreign):
                sources.borrowed.add(path)
            for quoted, angled in INCLUDED.findall(text * (path == top) + sources.contents[path]):
                name, folder = os.fsdecode(quoted or angled), os.path.dirname(path) if quoted else None
                found = self._first([*filter(None, [folder]), *self.include_dirs], name)
                if found is None and self._first(self.system_dirs, name) is None:
                    found = sources.detours[folder, name] = self._elsewhere(path, name)
                waiting += filter(None, [found])
        return sources

    def _first(self, folders: Sequence[str], name: str) -> str | None:
        paths = (os.path.join(folder, name) for folder in folders)
        return next((_plain(path) for path in paths if self.is_file(path)), None)

    def _elsewhere(self, includer: str, name: str) -> str | None:
        if relocated := next(filter(self.is_file, self._relocated(includer, name)), None):
            return relocated
        if VENDORS.search(name) and (not name.startswith("../") or name.endswith("/kernel_operator.h")):
            return C_INTERFACE if name.startswith("c_api/") else ""
        return self._in_libraries(includer, name)

    def _relocated(self, includer: str, name: str) -> Iterator[str]:
        """Once installed, operators have no `op_kernel` folders, and the shared headers are in `inc`."""
        path = Path(re.sub(r"^(\.\.?/)+", "", name))
        if "../" in name and path.name:
            operator, *rest = path.parts
            source = Path("common/inc" if operator == "inc" else operator, "op_kernel", *rest)
            roots = [*Path(includer).parents[:MAX_CLIMB], *map(Path, self.include_dirs)]
            yield from (str(root / source) for root in roots)
            yield from (os.path.join(folder, path.name) for folder in self.include_dirs)

    def _in_libraries(self, includer: str, name: str) -> str | None:
        """Of the files whose path ends in `name`, the one that is likeliest to be meant."""
        wanted = [part for part in name.split("/") if part not in (".", "..")]

        def matches(path: str) -> bool:
            parts = path.split(os.sep)
            return wanted in (
                parts[-len(wanted) :],
                [each for each in parts if each != "op_kernel"][-len(wanted) :],
            )

        def rank(path: str) -> tuple[int, int, str]:
            shared = os.path.commonpath([path, includer])
            unlikely = UNLIKELY_FOLDERS.intersection(path[len(shared) :].split(os.sep))
            return len(unlikely), -len(shared), path

        return (
            min(filter(matches, self.index.get(wanted[-1], ())), key=rank, default=None) if wanted else None
        )

    @functools.cached_property
    def index(self) -> dict[str, list[str]]:
        """The headers in the libraries, by file name."""
        index = defaultdict(list)
        for library in self.libraries:
            for folder, inner, names in os.walk(library):
                inner[:] = [
                    each for each in inner if not each.startswith(".") and each not in ("tests", "docs")
                ]
                for name in names:
                    if name.endswith(HEADER_SUFFIXES):
                        index[name].append(os.path.join(folder, name))
        return index


def _plain(path: str) -> str:
    """Without `..`, unless that changes which file it is, as after a link."""
    short = os.path.normpath(path)
    return (
        short
        if short == path or os.path.realpath(short) == os.path.realpath(path)
        else os.path.realpath(path)
    )
