"""The arguments of a launch or of a direct call: arrays become pointers, and numbers run-time values."""

import ctypes
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from vreg import dtypes
from vreg.core.addresses import word_for
from vreg.core.state import MAX_BUFFERS, MUST_BE_WRITTEN, READ_ONLY, STARTS_UNDEFINED
from vreg.core.tensor_table import HostTensor
from vreg.isa.pointer import Pointer, Space
from vreg.jit.words import Composite, flatten
from vreg.native.values import Static

MAX_WORKSPACE_BYTES = 2**36


class Out:
    """An output. Its old contents count as undefined, and a byte left unwritten is a fault."""

    __slots__ = ("array",)

    def __init__(self, array: np.ndarray) -> None:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"vreg.Out takes a NumPy array, not {type(array).__name__}")
        self.array = array


@dataclass(frozen=True)
class Workspace:
    """Undefined scratch in GM, as a uint8 pointer. It is null if `nbytes` is 0."""

    nbytes: int

    def __post_init__(self) -> None:
        if not hasattr(self.nbytes, "__index__") or not 0 <= self.nbytes <= MAX_WORKSPACE_BYTES:
            raise ValueError(f"a workspace has 0 to {MAX_WORKSPACE_BYTES} bytes, not {self.nbytes!r}")


ARRAYS = (np.ndarray, Out)
WORDS = [word_for(number, 0) for number in range(MAX_BUFFERS + 1)]
_pointer_shapes: dict[Any, Composite] = {}


class PointerShape(Composite):
    """There is one for each type and argument, so it can be hashed by identity."""

    __hash__ = object.__hash__


def _pointer_shape(name: str, dtype: np.dtype, space: Space, index: int) -> Composite:
    key = dtype, index if space is Space.GM else -1
    shape = _pointer_shapes.get(key)
    if shape is None:
        if dtype in dtypes.PACKED:
            packed = dtypes.name(dtypes.PACKED[dtype])
            raise TypeError(f"`{name}` has one {dtype} in each byte; pack two to a byte, as vreg.{packed}")
        if dtype not in dtypes.ELEMENTS:
            known = ", ".join(map(dtypes.name, dtypes.ELEMENTS))
            raise TypeError(f"`{name}` is an array of {dtype}, which the chip lacks. It has {known}.")
        fields = dtype, space, frozenset([index] if space is Space.GM and index else [])
        shape = _pointer_shapes[key] = PointerShape(
            Pointer, (int, *map(Static, fields), Composite(tuple, ()))
        )
    return shape


def _address(array: np.ndarray) -> int:
    """NumPy's ABI puts it first in an array. `array.ctypes.data` would be a tenth of a small call."""
    return ctypes.c_int64.from_address(id(array) + object.__basicsize__).value


def _layout(array: np.ndarray) -> tuple[Any, ...]:
    return _address(array), array.shape, array.strides, array.dtype


class Arguments:
    """`words` and `shapes` of the positional arguments, and the `tensors` among them, numbered from 1."""

    def __init__(self, values: dict[str, Any], space: Space, poison: int) -> None:
        self.space, self.poison = space, poison
        self.words: list[int] = []
        self.tensors: list[HostTensor] = []
        self.pointers: list[tuple[int, int]] = []  # a place in `words`, and the tensor's number
        self.numbers: dict[tuple[int, int], int] = {}
        self.null_workspaces: list[str] = []
        self.has_copies = False
        shapes = []
        for self.name, value in values.items():
            is_array = type(value) in ARRAYS
            shapes.append(self._other(value) if is_array else flatten(value, self.words, self._other))
        self.shapes = tuple(shapes)

    def _other(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return self._add(value, 0)
        if isinstance(value, Out):
            return self._add(value.array, STARTS_UNDEFINED | MUST_BE_WRITTEN)
        if isinstance(value, Workspace) and value.nbytes:
            return self._add(np.full(value.nbytes, self.poison, np.uint8), STARTS_UNDEFINED)
        if isinstance(value, Workspace):
            self.null_workspaces.append(self.name)
            self.words.append(WORDS[0])
            return _pointer_shape(self.name, dtypes.U8, self.space, 0)
        if value is None or isinstance(value, type | np.dtype | Enum | str) or callable(value):
            return Static(value)
        raise TypeError(
            f"`{self.name}` is a {type(value).__name__}. Arguments are NumPy arrays, vreg.Out, "
            "vreg.Workspace, numbers, dtypes, enum members, None, and tuples or NamedTuples of these."
        )

    def _add(self, original: np.ndarray, flags: int) -> Composite:
        traits, tensors = original.flags, self.tensors
        if not traits.writeable:
            if flags:
                raise ValueError(f"`{self.name}` is a vreg.Out of a read-only array")
            flags = READ_ONLY
        array = original if traits.c_contiguous and original.dtype.isnative else self._contiguous(original)
        address, size = _address(array), array.nbytes
        number = self.numbers.setdefault((address, size) if size else (len(tensors), 0), len(tensors) + 1)
        if number <= len(tensors):  # the same array again
            tensors[number - 1].flags &= flags
        elif number <= MAX_BUFFERS:
            tensors.append(HostTensor(self.name, original, array, address, size, flags))
        else:
            raise ValueError(f"a call takes at most {MAX_BUFFERS} arrays")
        self.pointers.append((len(self.words), number))
        self.words.append(WORDS[number])
        return _pointer_shape(self.name, array.dtype, self.space, number)

    def _contiguous(self, original: np.ndarray) -> np.ndarray:
        self.has_copies = True
        for tensor in self.tensors:
            if _layout(tensor.original) == _layout(original):
                return tensor.array
        return np.ascontiguousarray(original, original.dtype.newbyteorder("="))

    def refuse_hidden_overlap(self, written: Any) -> None:
        """A copy cannot follow writes to another view of its array."""
        for number in written if self.has_copies else ():
            target = self.tensors[number - 1]
            for other in self.tensors:
                copied = target.array is not target.original or other.array is not other.original
                if copied and other is not target and np.shares_memory(target.original, other.original):
                    raise ValueError(
                        f"`{target.name}` and `{other.name}` overlap, and one is not contiguous. "
                        "Pass a copy of one."
                    )

    def write_back(self, written: Any) -> None:
        for number in written if self.has_copies else ():
            tensor = self.tensors[number - 1]
            if tensor.array is not tensor.original and not tensor.flags & READ_ONLY:
                tensor.original[...] = tensor.array.reshape(tensor.original.shape)
