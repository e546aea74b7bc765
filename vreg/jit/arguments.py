"""The arguments of a launch or of a direct call: arrays become pointers, and numbers run-time values."""

import ctypes
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from vreg import dtypes
from vreg.emit.pointer import Pointer, Space
from vreg.jit import dlpack, tensor_lists, views
from vreg.jit.marshal import Composite, Shape, flatten
from vreg.launch.tensor_table import HostTensor
from vreg.native.values import Static
from vreg.state.addresses import GM_TAG, MAX_TENSORS, word_for
from vreg.state.core import MAX_BUFFERS, MUST_BE_WRITTEN, READ_ONLY, SHADOWED, STARTS_UNDEFINED

MAX_WORKSPACE_BYTES = 2**36
POISONED_BYTES = 2**22  # of a workspace. The rest is zero pages, which cost nothing until they are written
IN_A_DIRECT_CALL = (
    "a direct call gives each view its own buffer. Pass the same view for both, or a copy of one."
)


def _array(value: object, taker: str) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    if not isinstance(value, dlpack.Exporter):
        raise TypeError(f"{taker} takes a NumPy array or an array with DLPack, not {type(value).__name__}")
    return dlpack.view_of(value, f"the array of this {taker}")


class Out:
    """An output. Its old contents count as undefined, and a byte left unwritten is a fault.

    `padding` is an index of the elements that need no value, such as `np.s_[:, columns:]`.
    """

    __slots__ = ("array", "padding")

    def __init__(self, array: np.ndarray | dlpack.Exporter, padding: object = None) -> None:
        self.array = _array(array, "vreg.Out")
        self.padding: np.ndarray | None = None  # a byte for each of the array's
        if padding is not None:
            marks = np.zeros(self.array.shape, np.uint8)
            try:
                marks[padding] = 1  # type: ignore[call-overload]
            except IndexError as error:
                raise IndexError(f"padding is an index into the output, like np.s_[:, 5:]: {error}") from None
            self.padding = marks.repeat(self.array.itemsize)


class At:
    """A pointer to element `offset` of an array or an `Out`, counted row by row. It can reach all of it."""

    __slots__ = ("offset", "whole")

    def __init__(self, whole: np.ndarray | dlpack.Exporter | Out, offset: int) -> None:
        self.whole = whole if isinstance(whole, Out) else _array(whole, "vreg.At")
        array = self.whole.array if isinstance(self.whole, Out) else self.whole
        if not 0 <= operator.index(offset) <= array.size:
            raise IndexError(f"vreg.At takes an offset of 0 to {array.size} into this array, not {offset}")
        self.offset = operator.index(offset) * array.itemsize  # in bytes


@dataclass(frozen=True)
class Workspace:
    """Undefined scratch in GM, as a uint8 pointer. It is null if `nbytes` is 0."""

    nbytes: int

    def __post_init__(self) -> None:
        if not hasattr(self.nbytes, "__index__") or not 0 <= self.nbytes <= MAX_WORKSPACE_BYTES:
            raise ValueError(f"a workspace has 0 to {MAX_WORKSPACE_BYTES} bytes, not {self.nbytes!r}")


@dataclass(frozen=True)
class PartlyDefined:
    """Read-only bytes, such as tiling data. Those with a 1 in `undefined` are so, to C++ and to copies."""

    data: bytes
    undefined: bytes


ARRAYS = (np.ndarray, Out)
_pointer_shapes: dict[tuple[np.dtype, int], Composite] = {}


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


def _layout(array: np.ndarray) -> tuple[object, ...]:
    return _address(array), array.shape, array.strides, array.dtype


class Arguments:
    """`words` and `shapes` of the positional arguments, and the `tensors` among them, numbered from 1."""

    def __init__(self, values: dict[str, object], space: Space, poison: int, any_type: bool = False) -> None:
        """With `any_type`, an array of a type that the chip lacks is passed as bytes."""
        self.space, self.poison, self.any_type = space, poison, any_type
        self.tag, self.most = (GM_TAG, MAX_TENSORS) if space is Space.GM else (0, MAX_BUFFERS)
        self.words: list[int] = []
        self.tensors: list[HostTensor] = []
        self.pointers: list[tuple[int, int]] = []  # a place in `words`, and the tensor's number
        self.numbers: dict[tuple[int, int], int] = {}
        self.paddings: dict[int, np.ndarray] = {}  # by the tensor's number
        self.null_workspaces: list[str] = []
        self.has_copies = self.has_views = self.has_lists = False
        self.snapshots: list[tuple[HostTensor, np.ndarray]] = []  # of the copies that may be written
        shapes: list[Shape] = []
        for self.name, value in values.items():
            is_array = type(value) in ARRAYS
            shapes.append(self._other(value) if is_array else flatten(value, self.words, self._other))
        self.shapes = tuple(shapes)

    def _other(self, value: object) -> Shape:
        if isinstance(value, np.ndarray):
            return self._add(value, 0)
        if isinstance(value, Out):
            shape = self._add(value.array, STARTS_UNDEFINED | MUST_BE_WRITTEN)
            if value.padding is not None:
                self.paddings[self.pointers[-1][1]] = value.padding
            return shape
        if isinstance(value, At):
            whole = self._other(value.whole)
            self.words[-1] += value.offset
            return whole
        if isinstance(value, bytes | np.void):
            return self._add(
                np.frombuffer(value if isinstance(value, bytes) else value.tobytes(), np.uint8), 0
            )
        if isinstance(value, PartlyDefined):
            both = value.data + value.undefined.replace(b"\1", b"\xff").ljust(len(value.data), b"\0")
            shape = self._add(np.frombuffer(both, np.uint8, len(value.data)), 0)
            self.tensors[-1].flags |= SHADOWED
            return shape
        if isinstance(value, list) and self.space is Space.GM:
            return self._add_list(value)
        if isinstance(value, Workspace) and value.nbytes:
            scratch = np.zeros(value.nbytes, np.uint8)
            scratch[:POISONED_BYTES] = self.poison
            return self._add(scratch, STARTS_UNDEFINED)
        if isinstance(value, Workspace):
            self.null_workspaces.append(self.name)
            self.words.append(word_for(self.tag, 0))
            return _pointer_shape(self.name, dtypes.U8, self.space, 0)
        if value is None or isinstance(value, type | np.dtype | Enum | str) or callable(value):
            return Static(value)
        if isinstance(value, dlpack.Exporter):
            return self._add(dlpack.view_of(value, f"`{self.name}`"), 0)
        raise TypeError(
            f"`{self.name}` is a {type(value).__name__}. Arguments are NumPy arrays, arrays with DLPack, "
            "vreg.Out, vreg.At, vreg.Workspace, bytes, lists of arrays, numbers, dtypes, enum members, "
            "None, and tuples or NamedTuples of these."
        )

    def _add(self, original: np.ndarray, flags: int) -> Composite:
        original = np.asarray(original)  # the memory alone: a subclass may filter what is assigned to it
        traits, tensors = original.flags, self.tensors
        if not traits.owndata:
            self.has_views = True
        if not traits.writeable:
            if flags:
                raise ValueError(f"`{self.name}` is a vreg.Out of a read-only array")
            flags = READ_ONLY
        array = original if traits.c_contiguous and original.dtype.isnative else self._contiguous(original)
        address, size = _address(array), array.nbytes
        number = self.numbers.setdefault((address, size) if size else (len(tensors), 0), len(tensors) + 1)
        if number <= len(tensors):  # the same array again
            tensor = tensors[number - 1]
            if tensor.flags & ~flags & READ_ONLY:
                tensor.original, tensor.array = original, array
            tensor.flags = tensor.flags & flags | (tensor.flags | flags) & MUST_BE_WRITTEN
        elif number <= self.most:
            tensors.append(HostTensor(self.name, original, array, address, size, flags))
        else:
            raise ValueError(f"a call takes at most {self.most} arrays")
        self.pointers.append((len(self.words), number))
        self.words.append(word_for(self.tag + number, 0))
        is_foreign = self.any_type and array.dtype not in dtypes.ELEMENTS and array.dtype not in dtypes.PACKED
        if is_foreign and array.dtype.hasobject:
            raise TypeError(f"`{self.name}` is an array of Python objects")
        return _pointer_shape(self.name, dtypes.U8 if is_foreign else array.dtype, self.space, number)

    def _add_list(self, items: list[np.ndarray | Out]) -> Shape:
        """A tensor list is one read-only tensor: its description."""
        name, first = self.name, len(self.words)
        items = [dlpack.as_array(each) if isinstance(each, dlpack.Exporter) else each for each in items]
        if not items or not all(isinstance(each, ARRAYS) for each in items):
            raise TypeError(f"`{name}` is a list, so it must hold one or more arrays or vreg.Outs")
        shapes = [(each.array if isinstance(each, Out) else each).shape for each in items]
        for index, item in enumerate(items):
            self.name = f"{name}[{index}]"
            self._other(item)
        table, self.name, self.has_lists = self.words[first:], name, True
        del self.words[first:]
        return self._other(tensor_lists.describe(shapes, table))

    def _contiguous(self, original: np.ndarray) -> np.ndarray:
        self.has_copies = True
        for tensor in self.tensors:
            if _layout(tensor.original) == _layout(original):
                return tensor.array
        return np.ascontiguousarray(original, original.dtype.newbyteorder("="))

    def prepare_launch(self, written: Iterable[int]) -> None:
        """Contiguous views are one memory in GM, but a copy cannot follow writes to another view."""
        for number, tensor in enumerate(self.tensors, 1) if self.has_copies else ():
            if tensor.flags & MUST_BE_WRITTEN or (number in written and not tensor.flags & READ_ONLY):
                is_copy = tensor.array is not tensor.original
                others = [each for each in self.tensors if is_copy or each.array is not each.original]
                views.refuse_overlap(tensor, others, "one is not contiguous. Pass a copy of one.")
                if is_copy:
                    self.snapshots.append((tensor, tensor.array.copy()))

    def prepare_direct_call(self) -> None:
        """Each view has a UB buffer of its own. Those that overlap run on copies, to see if they change."""
        for tensor in self.tensors if self.has_views or self.has_copies else ():
            if tensor.flags & MUST_BE_WRITTEN:
                views.refuse_overlap(tensor, self.tensors, IN_A_DIRECT_CALL)
            elif tensor.flags & READ_ONLY:
                continue
            elif tensor.array is tensor.original and views.first_overlap(tensor, self.tensors):
                tensor.array = tensor.original.copy()
                tensor.address = _address(tensor.array)
            if tensor.array is not tensor.original:
                self.snapshots.append((tensor, tensor.array.copy()))

    def write_back(self) -> None:
        """Give the user's arrays the elements that changed in their copies, and no others."""
        if not self.snapshots:
            return
        changes = [(tensor, views.changed(before, tensor.array)) for tensor, before in self.snapshots]
        for tensor, changed in changes:
            if self.space is Space.UB and changed.any():
                views.refuse_overlap(tensor, self.tensors, IN_A_DIRECT_CALL)
        for tensor, changed in changes:
            shape = tensor.original.shape
            np.copyto(tensor.original, tensor.array.reshape(shape), where=changed.reshape(shape))
