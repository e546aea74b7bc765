"""`vreg.load_cpp`."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from types import MappingProxyType

from vreg.cpp.function import CppFunction, CppKernel
from vreg.cpp.source import build

StrPath = str | os.PathLike[str]


def define(name: str, value: object) -> str:
    """A macro as clang's -D takes it."""
    if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", name) or "\n" in str(value):
        raise ValueError(f"defines maps a macro's name to one line of text, not {name!r} to {value!r}")
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"


def _folders(option: str, given: Iterable[StrPath] | StrPath) -> tuple[str, ...]:
    folders = [given] if isinstance(given, str | os.PathLike) else list(given)
    for folder in folders:
        if not os.path.isdir(folder):
            raise NotADirectoryError(f"{option} lists {os.fspath(folder)!r}, which is not a folder")
    return tuple(map(os.path.abspath, folders))


def load_cpp(
    path: StrPath,
    name: str,
    include_dirs: Iterable[StrPath] | StrPath = (),
    defines: Mapping[str, object] = MappingProxyType({}),
    *,
    auto_sync: bool = False,
    libraries: Iterable[StrPath] | StrPath = (),
    skip_includes: bool = False,
) -> CppFunction | CppKernel:
    """The C++ kernel or vector function `name`, such as "ns::Scale<float>", from the file at `path`.

    A relative path is looked for in the current folder, and then beside the file that makes this call.

    include_dirs, defines: clang's -I and -D.
    auto_sync:     the compiler option that adds the flags around a kernel's scalar accesses.
    libraries:     source trees in which to look for includes that are not found otherwise.
    skip_includes: whether to pass over includes that are still missing.
    """
    caller = sys._getframe(1).f_globals.get("__file__")
    beside = os.path.join(os.path.dirname(caller), path) if caller else path
    if not os.path.isfile(path) and os.path.isfile(beside):
        path = beside
    with open(path, "rb"):  # for the error that Python gives
        pass
    if not re.fullmatch(r"\s*(::)?[^\W\d][^;{}#\\\"\n]*", name):
        raise ValueError(f'expected the name of a C++ function, such as "ns::Scale<float>", not {name!r}')
    request = build.Request(
        os.path.abspath(path),
        name,
        _folders("include_dirs", include_dirs),
        tuple(define(*each) for each in defines.items()),
        _folders("libraries", libraries),
        skip_includes,
    )
    unit = build.load(request)
    return CppKernel(request, auto_sync, unit) if unit.is_kernel else CppFunction(request, unit)
