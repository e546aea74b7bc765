"""`vreg.load_operator`. What it needs is imported when it is called, so other users of `vreg` do not wait."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from vreg.operators import Operator

StrPath = str | os.PathLike[str]


def load_operator(
    folder: StrPath,
    libraries: Iterable[StrPath] | StrPath = (),
    *,
    include_dirs: Iterable[StrPath] | StrPath = (),
    defines: Mapping[str, object] | None = None,
    deterministic: bool = False,
) -> Operator:
    """The operator in a folder. Call it with arrays in the definition's order, and attributes by name.

    It runs the folder's own tiling and kernel, and returns new arrays. Its `reference` is the golden.
    The nearest vreg.toml applies too.

    libraries:             source trees in which to look for headers and symbols that the folder lacks.
    include_dirs, defines: the compilers' -I and -D.
    deterministic:         the framework's switch, with which tiling may choose another path.
    """
    from vreg.folders.calling import as_operator
    from vreg.folders.config import checked, config_for
    from vreg.folders.folder import Folder

    def listed(paths: Iterable[StrPath] | StrPath) -> Iterable[StrPath]:
        return [paths] if isinstance(paths, str | os.PathLike) else paths

    values = ((name, int(x) if isinstance(x, bool) else x) for name, x in (defines or {}).items())
    macros = [name if value is None else f"{name}={value}" for name, value in values]
    given = checked(listed(include_dirs), macros, listed(libraries))
    return as_operator(Folder(Path(folder).resolve(), config_for(Path(folder), given)), deterministic)
