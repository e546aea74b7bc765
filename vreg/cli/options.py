"""Options that several commands share, and how bad usage is reported."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from vreg.chip import MAX_CORES
from vreg.cli import comparison
from vreg.cli.output import printable

MIB = 2**20


class BadInput(click.ClickException):
    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


@contextmanager
def refusals() -> Iterator[None]:
    """Operators and sweeps refuse their input with a ValueError; here it becomes exit status 2."""
    try:
        yield
    except ValueError as error:
        raise BadInput(str(error)) from error
    except MemoryError as error:
        raise BadInput(f"the case is too large: {error} (see --memory-limit)") from error


class Parsed(click.ParamType[Any]):
    """A value that `parse` makes from the text, or refuses with a ValueError."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name = name
        self.parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parse(value)
        except ValueError as error:
            self.fail(printable(str(error)), param, ctx)


def parse_shape(text: str) -> tuple[int, ...]:
    lengths = text.strip(" ()[]").removesuffix(",")
    if lengths and not re.fullmatch(r"\d+((\s*[,x]\s*|\s+)\d+)*", lengths):
        raise ValueError(f"{text!r} is not a shape such as 65,16,33")
    return tuple(map(int, re.findall(r"\d+", lengths)))


def split_assignment(text: str, form: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals and value):
        raise ValueError(f"expected {form}, not {text!r}")
    return name.strip(), value


def _attribute(text: str) -> tuple[str, Any]:
    from vreg.sweep.literals import parse_attribute

    name, value = split_assignment(text, "NAME=VALUE")
    return name, parse_attribute(value)


def _dtype(text: str) -> Any:
    from vreg.sweep.literals import parse_dtype

    return parse_dtype(text)


def _writable(text: str) -> Path:
    path = Path(text)
    if os.path.isdir(path) or not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise ValueError(f"cannot write {text}: it is a folder, or its folder is missing or read-only")
    return path


def check_distinct(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    seen = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if os.path.realpath(path) in seen:
            raise BadInput(f"writing {path} would overwrite another of this command's files")
        seen.add(os.path.realpath(path))


def write_file(path: Path, write: Callable[[Any], Any]) -> None:
    try:
        with path.open("wb") as file:
            write(file)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from error


def _fault(text: str) -> str:
    from vreg.settings import fault_named

    return fault_named(text).__name__


def allowed(names: Iterable[str]) -> list[Any]:
    from vreg.settings import fault_named

    return list(map(fault_named, names))


WRITABLE = Parsed("file", _writable)

dtype = click.option("--dtype", type=Parsed("dtype", _dtype), help="The first input's type, such as float16.")
attrs = click.option(
    "--attr", "attrs", type=Parsed("name=value", _attribute), multiple=True, help="An attribute. Repeatable."
)
cores = click.option("--cores", type=click.IntRange(1, MAX_CORES), metavar="N", help="The chip's cores.")
bug = click.option("--bug", metavar="NAME", help="Put one of the operator's known bugs back.")
seed = click.option("--seed", type=click.IntRange(0), metavar="N", default=0, help="Seeds the random inputs.")
checks = click.option(
    "--checks/--no-checks", default=True, help="Without checks, only the chip's traps remain."
)
allow = click.option(
    "--allow",
    type=Parsed("fault", _fault),
    multiple=True,
    help="Warn of this fault, such as Race, and go on. Repeatable.",
)
jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Host cores to use.  [default: all]"
)
profile = click.option("--profile", "profiled", is_flag=True, help="Report the modelled cycles on the chip.")
against = click.option(
    "--against",
    type=Parsed("file", comparison.read),
    help="Profile, and compare each line with the saved output of --profile --json.",
)
trace = click.option(
    "--trace", type=WRITABLE, help="Save the modelled timeline as JSON, for ui.perfetto.dev."
)
junit = click.option("--junit", type=WRITABLE, help="Also write a JUnit XML report.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
memory_limit = click.option(
    "--memory-limit",
    type=click.IntRange(1),
    metavar="MIB",
    default=2048,
    show_default=True,
    help="Refuse a case whose tensors take more.",
)
