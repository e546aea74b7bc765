"""The messages of `vreg.runtime.printing` as text. `vreg.emit.printing` writes their descriptions."""

import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vreg import dtypes
from vreg.dtypes import F64, DType
from vreg.reports import formats
from vreg.reports.formats import UNDEFINED, Lanes, Shown
from vreg.runtime.printing import MAX_SPAN
from vreg.state.addresses import MARGIN, is_in_gm, is_private, position_of, round_up, tag_of

TYPES = (*dtypes.ELEMENTS, F64)
CONVERSIONS: dict[str, Any] = {"": lambda value: value, "s": str, "r": repr, "a": ascii}
Errors = Sequence[tuple[type[BaseException], tuple[Any, ...]]]
_parsed = functools.lru_cache(maxsize=256)(json.loads)


def _bits(raw: np.ndarray) -> np.ndarray:
    return np.unpackbits(raw, bitorder="little").astype(bool)


def span_at(raw: np.ndarray) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """The bytes of the first span, or None if its pointer led nowhere; their flags; and what follows."""
    size = int(raw[:8].view(np.int64)[0])
    room = round_up(max(size, 0), 8)
    data, flags = (raw[start : start + max(size, 0)] for start in (8, 8 + room))
    return data if size >= 0 else None, flags, raw[8 + 2 * room :]


def span_lanes(data: np.ndarray | None, flags: np.ndarray, dtype: DType) -> Lanes:
    whole = len(flags) - len(flags) % dtype.itemsize
    rows = (each[:whole].reshape(-1, dtype.itemsize) for each in (flags if data is None else data, flags))
    return formats.lanes(next(rows), next(rows), dtype)


class _Values:
    """Each public method reads the value whose description starts with its name."""

    def __init__(self, message: np.ndarray) -> None:
        end = 24 + 8 * int(message[16:24].view(np.int64)[0])
        self._words, self._spans = message[24:end], message[end:]

    def __call__(self, description: list[Any]) -> Any:
        return getattr(self, description[0])(*description[1:])

    def _take(self, nbytes: int) -> np.ndarray:
        taken, self._words = self._words[:nbytes], self._words[nbytes:]
        return taken

    def _word(self) -> int:
        return int(self._take(8).view(np.int64)[0])

    def constant(self, text: str) -> str:
        return text

    def number(self, code: int, is_pythons: bool) -> Any:
        dtype = TYPES[code]
        value = self._take(8)[: dtype.itemsize].view(np.uint8 if dtype.names else dtype)[0]
        return value.item() if is_pythons else value

    def doubtful(self, description: list[Any]) -> Any:
        value = self(description)
        return Shown(UNDEFINED) if self._word() else value

    def mixed(self, *options: list[Any]) -> Any:
        which = self._word()
        return list(map(self, options))[which]

    def pointer(self, kind: str, margin: int) -> Shown:
        word = self._word()
        address = position_of(word) - margin if tag_of(word) else word * (not kind)
        return Shown(f"{kind} at {address:#x}" if kind else hex(address), address)

    def text(self) -> Any:
        data, _, self._spans = span_at(self._spans)
        return Shown("(no string)") if data is None else data.tobytes().decode(errors="backslashreplace")

    def lanes(self, code: int, count: int) -> Lanes:
        pairs = [(self._take(256), _bits(self._take(32))) for _ in range(count)]
        return formats.register_lanes([x for x, _ in pairs], [x for _, x in pairs], TYPES[code])

    def bits(self) -> Lanes:
        return np.ma.MaskedArray(_bits(self._take(32)), _bits(self._take(32)))

    def register(self, code: int, count: int) -> Shown:
        return Shown(formats.vector(self.lanes(code, count), TYPES[code]))

    def mask(self) -> Shown:
        return Shown(formats.mask(self.bits()))

    def memory(self, code: int) -> Lanes:
        data, flags, self._spans = span_at(self._spans)
        return span_lanes(data, flags, TYPES[code])

    def formatted(self, description: list[Any], conversion: str, spec: str) -> str:
        value = CONVERSIONS[conversion](self(description))
        try:
            return format(value, spec)
        except (ValueError, OverflowError):  # it suits only some of the values that may come here
            return str(value)

    def joined(self, *parts: list[Any]) -> str:
        return "".join(map(self, parts))

    def printf(self, format_: list[Any], *values: list[Any]) -> str:
        return formats.printf(self(format_), list(map(self, values)))

    def dump(self, code: int, elements: list[Any], *numbers: list[Any]) -> str:
        values = self(elements)
        word, label, count, rank, *shape = map(self, numbers)
        where, end = "position=REG", "are past the end of the register"
        if elements[0] == "memory":
            space = "GM" if is_in_gm(word) else "stack" if is_private(word) else "UB"
            where = f"addr={position_of(word) - MARGIN * (space == 'UB'):#x}, position={space}"
            end = f"are outside the {'buffer' if space == 'UB' else 'tensor'}"
            end = f"are not shown: a dump holds {MAX_SPAN} bytes" if values.nbytes == MAX_SPAN else end
        head = f"DumpTensor: desc={label}, data_type={dtypes.name(TYPES[code])}, {where}, dump_size={count}"
        return f"{head}\n{formats.dump(values[: max(count, 0)], count, shape[: max(rank, 0)], end)}\n"


def described(message: np.ndarray, errors: Errors) -> tuple[type[BaseException], bool, str]:
    """A message's class of error, whether its lines name their block, and its text."""
    cls, (source,) = errors[int(message[:8].view(np.int64)[0])]
    is_labelled, description = _parsed(source)
    return cls, is_labelled, _Values(message)(description)


def texts(log: bytes, errors: Errors, block: int, blocks: int) -> Iterator[str]:
    """As on the chip, the lines of scalar code start with their block."""
    rest, is_at_start = np.frombuffer(log, np.uint8), True
    while len(rest):
        size = int(rest[8:16].view(np.int64)[0])
        (_, is_labelled, text), rest = described(rest[:size], errors), rest[size:]
        if text:
            yield f"[AIV Block {block}/{blocks}] " * (is_labelled and is_at_start) + text
            is_at_start = text.endswith("\n")
