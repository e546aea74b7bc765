"""The settings for a folder: the nearest `vreg.toml`, and the command line's."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vreg.settings import fault_named

FILE = "vreg.toml"


class Config(NamedTuple):
    """Folders are absolute, each define is NAME=VALUE, and `allow` has the names of faults."""

    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()

    def options(self) -> list[str]:
        """As a command line gives them."""
        flags = zip(("-I", "-D", "--library", "--allow"), self, strict=True)
        return [word for flag, values in flags for value in values for word in (flag, value)]


def checked(
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    defines: Iterable[str] = (),
    libraries: Iterable[str | os.PathLike[str]] = (),
    allow: Iterable[str] = (),
    base: Path = Path(),
) -> Config:
    """Raises ValueError for a folder that does not exist, a bad macro or an unknown fault."""
    return Config(
        tuple(_folder(base, each) for each in include_dirs),
        tuple(map(_define, defines)),
        tuple(_folder(base, each) for each in libraries),
        tuple(fault_named(name).__name__ for name in allow),
    )


def config_for(folder: Path, given: Config) -> Config:
    """`given` is searched before the file's folders, and its macros replace the file's."""
    above = (folder.resolve(), *folder.resolve().parents)
    found = next((_read(each / FILE) for each in above if (each / FILE).is_file()), Config())
    return Config(
        given.include_dirs + found.include_dirs,
        found.defines + given.defines,
        given.libraries + found.libraries,
        found.allow + given.allow,
    )


def _folder(base: Path, name: str | os.PathLike[str]) -> str:
    path = base / os.path.expanduser(name)
    if not os.fspath(name) or not os.path.isdir(path):
        raise ValueError(f"{shlex.quote(os.fspath(name))} is not a folder")
    return str(path.resolve())


def _define(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*(=.*)?", text):
        raise ValueError(f"a macro is NAME or NAME=VALUE, on one line, not {text!r}")
    return text if "=" in text else f"{text}=1"


def _read(path: Path) -> Config:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        if unknown := table.keys() - set(Config._fields):
            raise ValueError(f"there is no setting {min(unknown)!r}; there are {', '.join(Config._fields)}")
        if isinstance(table.get("defines"), dict):
            table["defines"] = [f"{name}={_macro(name, value)}" for name, value in table["defines"].items()]
        for name, values in table.items():
            if not isinstance(values, list) or not all(isinstance(each, str) for each in values):
                raise ValueError(f"{name} must be a list of strings, not {values!r}")
        return checked(**table, base=path.parent)
    except (OSError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from error


def _macro(name: str, value: object) -> object:
    if not isinstance(value, str | int | float):
        raise ValueError(f"the macro {name} must be a string, a number or a boolean, not {value!r}")
    return int(value) if isinstance(value, bool) else value
