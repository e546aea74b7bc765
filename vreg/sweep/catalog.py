"""Finding an operator by its entry point, or as `file.py:name`."""

import sys
import traceback
import zlib
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from vreg.operators import Operator

GROUP = "vreg.operators"


@cache
def installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in sorted(entry_points(group=GROUP), key=lambda point: point.name)}


def file_of(spec: str) -> Path | None:
    """The file in `file.py` or `file.py:name`."""
    return next((Path(path) for path in (spec, spec.rpartition(":")[0]) if path.endswith(".py")), None)


def find(spec: str | Operator) -> Operator:
    """The operator that `spec` names. Raises ValueError, with the cause, if there is none."""
    if isinstance(spec, Operator):
        return spec
    if path := file_of(spec):
        return _from_file(path, "" if spec.endswith(".py") else spec.rpartition(":")[2])
    if spec not in installed():
        raise ValueError(
            f"no operator is named {spec!r}; give file.py:name or one of {', '.join(installed())}"
        )
    return _from_entry_point(spec)


def spec_of(operator: str | Operator) -> str:
    """How a command line names the operator."""
    if isinstance(operator, str):
        return operator
    if operator.name in installed() and find(operator.name) is operator:
        return operator.name
    source = getattr(sys.modules.get(operator.function.__module__), "__file__", None)
    return f"{source or 'FILE.py'}:{operator.name}"


def name_in_sheets(op_name: str) -> str:
    """The installed operator that runs a sheet's `op_name`."""
    if op_name in installed():
        return op_name
    for name in installed():
        with suppress(ValueError):  # another package's broken operator must not stop this one
            if find(name).sheet_name == op_name:
                return name
    raise ValueError(f"no installed operator covers {op_name!r}")


def describe(error: BaseException) -> str:
    """An unexpected exception in one line, with the place that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}"


@cache
def _from_entry_point(name: str) -> Operator:
    try:
        operator = installed()[name].load()
    except Exception as error:
        raise ValueError(f"cannot import the operator {name}: {describe(error)}") from error
    if not isinstance(operator, Operator):
        raise ValueError(f"the entry point {name} is not a vreg.operators.Operator")
    return operator


def _from_file(path: Path, name: str) -> Operator:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    names = vars(_import(path.resolve(), source))
    operators = {key: value for key, value in names.items() if isinstance(value, Operator)}
    if name in operators:
        return operators[name]
    matches = [operator for operator in operators.values() if name in ("", operator.name)]
    if len(matches) == 1:
        return matches[0]
    if not operators:
        raise ValueError(
            f"{path} defines no vreg.operators.Operator; add NAME = Operator(function, reference)"
        )
    raise ValueError(f"name one of the operators in {path}: {', '.join(operators)} (not {name!r})")


@cache
def _import(path: Path, source: bytes) -> ModuleType:
    """Run the file as a script would be, once for each text that it has had."""
    module = ModuleType(f"{path.stem}_{zlib.crc32(bytes(path)):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {path}: {describe(error)}") from error
    return module
