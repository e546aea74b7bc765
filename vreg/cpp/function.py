"""`vreg.load_cpp`."""

from __future__ import annotations

import inspect
import keyword
import os
import re
from collections.abc import Iterable, Mapping
from enum import Enum
from types import FunctionType, MappingProxyType
from typing import Any

from vreg.cpp import unit
from vreg.cpp.listing import Listing
from vreg.cpp.replay import Replay, stand_in
from vreg.faults import KernelError
from vreg.jit.program import ModuleEmitter
from vreg.jit.vector_function import VectorFunction

StrPath = str | os.PathLike[str]


class Default(Enum):
    """Stands for the default argument that the C++ function declares."""

    OF_CPP = 0


def _parameters(listings: dict[int, Listing]) -> list[inspect.Parameter]:
    count = max(listings)
    names = [*listings[count].parameters, *[""] * count][:count]
    required = next(n for n in range(count, -1, -1) if n - 1 not in listings)
    parameters = []
    for i, name in enumerate(names):
        usable = name.isidentifier() and names.count(name) == 1
        spelled = name + "_" * keyword.iskeyword(name) if usable else f"argument{i + 1}"
        default = inspect.Parameter.empty if i < required else Default.OF_CPP
        parameters.append(
            inspect.Parameter(spelled, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default)
        )
    return parameters


class CppFunction(VectorFunction):
    """A C++ vector function, or scalar code round some. It is called like a `@vreg.vf`."""

    def __init__(self, request: unit.Request) -> None:
        self.request, loaded = request, unit.load(request)
        self.digest = loaded.digest
        self.listings = {len(each.blank_arguments()): each for each in loaded.listings}
        self.is_scalar_code = not self.listings[max(self.listings)].is_vector_function
        function: Any = FunctionType(stand_in(request.name, request.path).__code__, {"__name__": "cpp"})
        function.__signature__ = inspect.Signature(_parameters(self.listings))
        super().__init__(function)

    @property
    def is_interpreted(self) -> bool:
        return False

    def fingerprint(self) -> Any:
        return "cpp", self.digest

    def __reduce__(self) -> Any:
        return CppFunction, (self.request,)

    def __repr__(self) -> str:
        return f"<C++ function {self.request.name} of {self.request.path}>"

    def emit_body(self, m: ModuleEmitter, arguments: tuple[Any, ...], constants: dict[str, Any]) -> None:
        given = {
            name: value
            for name, value in zip(self.names, arguments, strict=True)
            if value is not Default.OF_CPP
        }
        if list(given) != self.names[: len(given)]:
            raise KernelError(f"{self.request.name}: as in C++, only the last arguments can be left out")
        Replay(m, self.listings[len(given)], given).run()


def _define(name: str, value: Any) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", name) or "\n" in str(value):
        raise ValueError(f"defines maps a macro's name to one line of text, not {name!r} to {value!r}")
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"


def load_cpp(
    path: StrPath,
    name: str,
    include_dirs: Iterable[StrPath] | StrPath = (),
    defines: Mapping[str, Any] = MappingProxyType({}),
) -> CppFunction:
    """The C++ vector function `name`, such as "ns::Scale<float>", from the header at `path`.

    Only that function and what it uses have to compile. `include_dirs` and `defines` are clang's -I and -D.
    """
    with open(path, "rb"):  # for the error that Python gives
        pass
    folders = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else list(include_dirs)
    for folder in folders:
        if not os.path.isdir(folder):
            raise NotADirectoryError(f"include_dirs lists {os.fspath(folder)!r}, which is not a folder")
    if not re.fullmatch(r"\s*(::)?[^\W\d][^;{}#\\\"\n]*", name):
        raise ValueError(f'expected the name of a C++ function, such as "ns::Scale<float>", not {name!r}')
    macros = tuple(_define(*each) for each in defines.items())
    return CppFunction(
        unit.Request(os.path.abspath(path), name, tuple(map(os.path.abspath, folders)), macros)
    )
