"""Searching source trees for the headers and definitions that a file needs."""

import functools
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

INCLUDE = re.compile(rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*([<"])([^">\n]+)', re.MULTILINE)
STANDARD = re.compile(
    r"\w+|sys/.*|(assert|ctype|errno|fcntl|fenv|float|inttypes|limits|math|memory|pthread|signal|std\w+"
    r"|strings?|time|unistd|cxxabi|dlfcn)\.h"
)
NOT_SEARCHED = {"tests", "test", "docs", "examples", "build", "build_out", "node_modules", "__pycache__"}
SOURCES = (".cpp", ".cc")


@dataclass(frozen=True)
class Includes:
    """All that a source may include, whichever way its conditions go."""

    files: dict[str, str]  # each path, with the digest of its text
    found: dict[str, str]  # the path for each name that the compiler would not find by itself
    provided: frozenset[str]  # names that belong to the toolkit
    others: frozenset[str]  # names that are standard, or nowhere


class Trees:
    """Folders to search, best first. It lists and reads each file once, so later edits need a new one."""

    def __init__(self, roots: Sequence[Path], include_dirs: Sequence[Path] = ()) -> None:
        self.roots = [str(root) for root in dict.fromkeys(roots)]
        self.include_dirs = [str(each) for each in include_dirs]
        self.read = functools.cache(_read)
        self.digest = functools.cache(lambda path: digest(self.read(path)))
        self._header = functools.cache(self._find_header)

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, dict[str, None]] = {}
        for root in self.roots:
            for parent, folders, names in os.walk(root):
                folders[:] = sorted(each for each in folders if each not in NOT_SEARCHED and each[0] != ".")
                for name in names:
                    paths.setdefault(name, {})[f"{parent}/{name}"] = None
        return {name: list(each) for name, each in paths.items()}

    def includes(self, source: Path, provided: Callable[[str], object]) -> Includes:
        files: dict[str, str] = {}
        found: dict[str, str] = {}
        toolkit, others = set(), set()
        waiting = [str(source)]
        while waiting:
            path = waiting.pop()
            if path in files:
                continue
            files[path] = self.digest(path)
            for quote, spelling in INCLUDE.findall(self.read(path)):
                name, folder = os.fsdecode(spelling), os.path.dirname(path)
                if quote == b'"' and os.path.isfile(beside := os.path.join(folder, name)):
                    waiting.append(os.path.realpath(beside))
                elif provided(name):
                    toolkit.add(name)
                elif header := found.get(name) or self._header(name, folder):
                    found[name] = header
                    waiting.append(header)
                else:
                    others.add(name)
        return Includes(files, found, frozenset(toolkit), frozenset(others - found.keys()))

    def _find_header(self, name: str, folder: str) -> str | None:
        for each in self.include_dirs:
            if os.path.isfile(path := os.path.join(each, name)):
                return os.path.realpath(path)
        if STANDARD.fullmatch(name):
            return None
        tail = "/" + re.sub(r"^(\.\./)+", "", os.path.normpath(name))
        operator = re.split(r"/op_(?:host|kernel)\b", folder)[0] + "/"
        side = "/op_kernel" in folder

        def rank(path: str) -> tuple[object, ...]:
            shared = re.search(r"/(\w+_)?inc(lude)?/", path) is not None
            # Installed, an operator's op_kernel folder has the operator's name, and is found through "..".
            return (
                not (path.startswith(operator) and operator != folder + "/"),
                name.startswith("..") and side and "/op_kernel/" not in path,
                not (shared or folder.startswith(path.removesuffix(tail))),
                "/stub/" in path,
                ("/op_kernel/" in path) != side,
                "/include/" not in path,  # the vendor's build puts installed headers before a repository's
                -len(os.path.commonpath([path, folder])),
                path.count("/"),
            )

        paths = self._by_name.get(os.path.basename(name), ())
        fitting = [p for p in paths if p.endswith(tail) or p.replace("/op_kernel/", "/").endswith(tail)]
        return min(fitting, key=rank, default=None)

    def sources_with(self, word: str, patterns: Sequence[str], near: Sequence[str]) -> Iterator[Path]:
        """Host sources that hold the word and match all the patterns. The likeliest come first: those named
        like a file of `near` that has the word, then those beside one, then those closest to one."""
        needle = word.encode()
        searches = [re.compile(each.encode(), re.MULTILINE).search for each in patterns]
        near = [path for path in near if needle in self.read(path)]
        stems = {_stem(path) for path in near}

        def rank(path: str) -> tuple[bool, int, int]:
            shared = max((os.path.commonpath([path, each]).count("/") for each in near), default=0)
            return "/stub/" in path, -shared, len(self.read(path))

        for likely in (True, False):
            paths = [path for path, stem in self._host_sources if (stem in stems) == likely]
            for path in sorted((path for path in paths if needle in self.read(path)), key=rank):
                if all(search(self.read(path)) for search in searches):
                    yield Path(path)

    def companions(self, word: str, near: Sequence[str]) -> list[Path]:
        """Host sources that are named like a header of `near` that has the word."""
        stems = {_stem(p) for p in near if not p.endswith(SOURCES) and word.encode() in self.read(p)}
        return [Path(path) for path, stem in self._host_sources if stem in stems]

    @functools.cached_property
    def _host_sources(self) -> list[tuple[str, str]]:
        other = re.compile(r"/(op_kernel\w*|op_api|arch(?!35)\d+)/")
        named = (paths for name, paths in self._by_name.items() if name.endswith(SOURCES))
        return [(path, _stem(path)) for paths in named for path in paths if not other.search(path)]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""
