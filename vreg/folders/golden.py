"""A folder's golden and input function, found and called as TTK does."""

import inspect
import random
import re
import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from vreg.folders.cases import mapped
from vreg.operators import named_by
from vreg.sweep.catalog import describe

REGISTERS = re.compile(rb"^(__golden__|__input__|__spec__)\s*[:=]", re.MULTILINE)
GIVES_INPUTS = re.compile(rb"^__input__\b|\bcustomize_inputs\b", re.MULTILINE)
GIVES_GOLDEN = re.compile(rb"^__(golden|spec)__\b", re.MULTILINE)


class Assets(NamedTuple):
    """`no_golden` and `no_inputs` are the errors of the files that may hold them, and cannot be imported."""

    golden: Callable[..., Any] | None = None
    inputs: Callable[..., Any] | None = None
    tolerance: Mapping[str, Mapping[str, Any]] = {}
    no_golden: BaseException | None = None
    no_inputs: BaseException | None = None


def missing_package(error: BaseException | None) -> str | None:
    """The package whose absence caused the error, if any did."""
    while error is not None:
        if isinstance(error, ModuleNotFoundError) and error.name:
            return error.name.partition(".")[0]
        error = error.__cause__ or error.__context__
    return None


def trouble(what: str, error: BaseException) -> str:
    package = missing_package(error)
    return f"{what} needs the package {package}" if package else f"{what} raised {describe(error)}"


def load_assets(folder: Path, op_names: Sequence[str]) -> Assets:
    """What the files in tests/assets register for the first of these names that has anything."""
    found = Assets()
    usual = re.compile(rf"^def ({'|'.join(map(re.escape, op_names))})_golden\(".encode(), re.MULTILINE)
    for path in sorted(folder.glob("tests/assets/**/*.py")) or sorted(folder.glob("tests/**/assets/*.py")):
        source = path.read_bytes()
        if not (REGISTERS.search(source.removeprefix(b"\xef\xbb\xbf")) or usual.search(source)):
            continue
        try:
            found = _registered(vars(_import(path, source)), op_names, found)
        except (Exception, SystemExit) as error:
            if GIVES_GOLDEN.search(source) or usual.search(source):
                found = found._replace(no_golden=error)
            if GIVES_INPUTS.search(source):
                found = found._replace(no_inputs=error)
    return found


def _registered(names: dict[str, Any], op_names: Sequence[str], found: Assets) -> Assets:
    def entry(table: object) -> Any:
        listed = table if isinstance(table, dict) else {}
        value = next((listed[name] for name in op_names if name in listed), None)
        if isinstance(value, str) and value not in names:
            raise NameError(f"{names['__file__']} registers {value}, but does not define it")
        return names[value] if isinstance(value, str) else value

    spec = entry(names["__spec__"])
    golden, inputs = (entry(names.get(table, {}).get("kernel")) for table in ("__golden__", "__input__"))
    unregistered = next(filter(None, (names.get(f"{name}_golden") for name in op_names)), None)
    return found._replace(
        golden=getattr(spec, "golden", None) or golden or found.golden or unregistered,
        inputs=getattr(spec, "customize_inputs", None) or inputs or found.inputs,
        tolerance=getattr(spec, "tolerance", None) or found.tolerance,
    )


def _import(path: Path, source: bytes) -> ModuleType:
    """It may import the files beside it. Those are then forgotten, as other operators use the same names."""
    module = ModuleType(f"{path.stem}_{zlib.crc32(bytes(path)):08x}")
    module.__file__, before = str(path), set(sys.modules)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(source, path, "exec"), vars(module))
    finally:
        sys.path.remove(str(path.parent))
        for sibling in {each.stem for each in path.parent.iterdir()} - before:
            if str(getattr(sys.modules.get(sibling), "__file__", "")).startswith(str(path.parent)):
                del sys.modules[sibling]
    return module


def seed_libraries(seed: int) -> None:
    """Input functions draw from the global generators, and a case must be repeatable."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


class _OneElement(np.ndarray):
    """It converts to a number, as any array of one element does in the NumPy that TTK runs on."""

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())


def _with_an_axis(value: Any) -> Any:
    """TTK gives a scalar the shape (1,)."""
    return np.atleast_1d(value) if isinstance(value, np.ndarray) else value


def _convertible(value: Any) -> Any:
    return value.view(_OneElement) if isinstance(value, np.ndarray) and value.size == 1 else value


def call(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    keywords: Mapping[str, Any],
    defaults: Mapping[str, Any],
) -> list[Any]:
    """Its results. It gets the keywords that it takes, and `defaults` for the others that it needs."""
    parameters = inspect.signature(function).parameters
    # A sheet may end an attribute's name with _in__, and the function may spell it either way.
    keywords = {f"{name}_in__" if f"{name}_in__" in parameters else name: x for name, x in keywords.items()}
    positional = [name for name, each in parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    given = [mapped(_with_an_axis, each) for each in inputs]
    while (
        given
        and given[-1] is None
        and (len(given) > len(positional) or positional[len(given) - 1] in keywords)
    ):
        given.pop()
    needed = {name: x for name, x in defaults.items() if name in parameters}
    needed = {name: x for name, x in needed.items() if parameters[name].default is inspect.Parameter.empty}
    named = named_by(function, {**needed, **keywords})
    named = {name: x for name, x in named.items() if name not in positional[: len(given)]}
    with np.errstate(all="ignore"):
        try:
            result = function(*given, **named)
        except TypeError as error:
            if "converted to Python scalars" not in str(error):
                raise
            result = function(*(mapped(_convertible, each) for each in given), **named)
    return list(result) if isinstance(result, tuple | list) else [result]


def as_array(value: Any) -> np.ndarray:
    """A golden may give a number, or a tensor of the library that it computes with."""
    array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    if array.dtype.kind in "OSU":
        raise TypeError(f"it must give arrays, not {value!r:.60}")
    return array
