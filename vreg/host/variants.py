"""The variants that a kernel is built in, read from its preprocessed text."""

import ast
import functools
import itertools
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from vreg.host.errors import BuildError
from vreg.host.names import CONSTANTS, DTYPE_NUMBERS, DTYPES, kernel_type

RANGES, LIST = 0, 1  # the forms of a UINT's values; the third has ranges and then a list
INPUT, OUTPUT = 100_000_000, 900_000_000  # ASCENDC_TPL_INPUT(0) and ASCENDC_TPL_OUTPUT(0)
MOST_VARIANTS = 1 << 18
OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.LShift: lambda a, b: a << min(b, 64),
    ast.BitOr: operator.or_,
}


@dataclass(frozen=True)
class Variant:
    key: int
    arguments: tuple[str, ...] = ()  # the kernel's template arguments, as C++
    struct: str | None = None  # from ASCENDC_TPL_TILING_STRUCT_SEL


@dataclass(frozen=True)
class _Argument:
    kind: str
    bits: int
    values: list[int]


class KernelText:
    def __init__(self, text: str) -> None:
        self.text = re.sub(r'"(\\.|[^"\\\n])*"', '""', text)

    @functools.cached_property
    def has_own_struct(self) -> bool:
        """Whether the kernel's tiling struct is a plain one, and not printed from the host's."""
        return re.search(r"\bREGISTER_(TILING_DEFAULT|NONE_TILING)\b", self.text) is not None

    @functools.cached_property
    def functions(self) -> list[str]:
        return re.findall(r"\b__global__\b[^;{}]*?\bvoid\s+(\w+)\s*\(", self.text)

    def variants(self, inputs: Sequence[str], outputs: Sequence[str]) -> dict[int, Variant]:
        """By key, for parameters of these dtypes. It is empty for a kernel that takes no notice of keys."""
        for _, (_, *declared) in _calls("ASCENDC_TPL_ARGS_DECL", self.text):
            given = {
                bias + i: DTYPE_NUMBERS[dtype]
                for bias, dtypes in ((INPUT, inputs), (OUTPUT, outputs))
                for i, dtype in enumerate(dtypes)
            }
            return {each.key: each for each in self._selected(self._declared(",".join(declared)), given)}
        tests = _calls("TILING_KEY_(?:IS|LIST)", self.text)
        return {key: Variant(key) for _, keys in tests for key in map(self._number, keys)}

    def _declared(self, text: str) -> dict[str, _Argument]:
        arguments = {}
        for macro, (name, *words) in _calls(r"ASCENDC_TPL_\w+_DECL", text):
            kind, numbers = macro[len("ASCENDC_TPL_") : -len("_DECL")], list(map(self._number, words))
            if kind == "UINT":
                arguments[name] = _Argument(kind, numbers[0], _expanded(numbers[1:]))
            else:
                arguments[name] = _Argument(kind, 1 if kind == "BOOL" else 8, numbers)
        return arguments

    def _selected(self, declared: dict[str, _Argument], given: dict[int, int]) -> Iterator[Variant]:
        # As in the vendor's build, a selection runs on to the start of the next, whatever its brackets say.
        listed = ",".join(each for _, arguments in _calls("ASCENDC_TPL_SEL", self.text) for each in arguments)
        for selection in re.split(r"\bASCENDC_TPL_ARGS_SEL\b", listed)[1:]:
            struct, chosen = None, {}
            for macro, (name, *words) in _calls(r"ASCENDC_TPL_\w+_SEL", selection):
                if macro == "ASCENDC_TPL_TILING_STRUCT_SEL":
                    struct = ", ".join([name, *words])
                elif name in declared:
                    numbers = [self._number(each) for each in words if not self._is_unknown(each)]
                    chosen[name] = _expanded(numbers) if macro == "ASCENDC_TPL_UINT_SEL" else numbers
            choices, shift = [], 0
            for name, argument in declared.items():
                if name not in chosen:
                    raise BuildError(f"an ASCENDC_TPL_ARGS_SEL gives no value for {name}")
                choices.append(
                    [(code << shift, text) for code, text in _codes(argument, chosen[name], given)]
                )
                shift += argument.bits
            if math.prod(map(len, choices)) > MOST_VARIANTS:
                raise BuildError(f"an ASCENDC_TPL_ARGS_SEL selects more than {MOST_VARIANTS} variants")
            for choice in itertools.product(*choices):
                yield Variant(sum(code for code, _ in choice), tuple(text for _, text in choice), struct)

    def _is_unknown(self, word: str) -> bool:
        """Whether it is a name with no value, which the vendor's build leaves out of a selection."""
        try:
            self._number(word)
        except BuildError:
            return word.isidentifier()
        return False

    def _number(self, text: str, depth: int = 0) -> int:
        def value(node: ast.expr) -> int:
            match node:
                case ast.Constant(int(number)):
                    return number
                case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                    return OPERATORS[type(op)](value(left), value(right))
                case ast.Name("true" | "false" as name):
                    return int(name == "true")
                case ast.Name(name) if name.removeprefix("C_") in CONSTANTS:
                    return CONSTANTS[name.removeprefix("C_")]
                case ast.Name(name) if depth < 16:
                    if constant := re.search(rf"\bconst(?:expr)?\b[\w\s:]*\s{name}\s*=([^;]+);", self.text):
                        return self._number(constant[1], depth + 1)
            raise SyntaxError

        plain = re.sub(r"\b(0[xX][\da-fA-F]+|0[bB][01]+|\d+)[uUlL]+\b", r"\1", text)
        plain = re.sub(r"\b0(\d+)\b", r"0o\1", re.sub(r"\w*::|static_cast<[\w:\s]+>", "", plain))
        try:
            return value(ast.parse(" ".join(plain.split()), mode="eval").body)
        except (SyntaxError, ZeroDivisionError, ValueError):
            raise BuildError(f"`{text}`, in the kernel's tiling keys, is not a number") from None


def _codes(argument: _Argument, values: list[int], given: dict[int, int]) -> Iterator[tuple[int, str]]:
    """What the key holds for each selected value, and the template argument."""
    tied = [given[each] for each in argument.values if each in given]
    for value in values:
        if argument.kind == "UINT":
            if value in argument.values:
                yield argument.values.index(value), str(value)
        elif argument.kind != "DATATYPE":
            yield value, str(value)
        elif value in DTYPES and (not tied or value in tied):
            yield value, kernel_type(DTYPES[value])


def _expanded(numbers: list[int]) -> list[int]:
    form, *rest = numbers
    if form == LIST:
        return rest
    bounds, singles = rest[1 : 1 + 2 * rest[0]], rest[1 + 2 * rest[0] :]
    ranges = [range(low, high + 1) for low, high in zip(bounds[::2], bounds[1::2], strict=False)]
    if sum(each.stop - each.start for each in ranges) > MOST_VARIANTS:
        raise BuildError(f"an ASCENDC_TPL_UI_RANGE has more than {MOST_VARIANTS} values")
    return [*itertools.chain(*ranges), *(() if form == RANGES else singles)]


def _calls(pattern: str, text: str) -> Iterator[tuple[str, list[str]]]:
    """The name and the arguments of each call whose name matches."""
    punctuation = re.compile(r"[(),]")
    for call in re.finditer(rf"\b({pattern})\s*\(", text):
        arguments, start, depth = [], call.end(), 1
        for mark in punctuation.finditer(text, start):
            depth += {"(": 1, ")": -1, ",": 0}[mark[0]]
            if depth == 0 or (depth == 1 and mark[0] == ","):
                arguments.append(text[start : mark.start()].strip())
                start = mark.end()
            if depth == 0:
                break
        yield call[1], [each for each in arguments if each]
