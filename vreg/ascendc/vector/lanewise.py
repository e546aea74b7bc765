"""Calls on each lane. Each has a form with a count, and forms with a mask and repeats.

A call is a step, `step(result, *operands, mask)`: an instruction, or a few of them. If its tensors differ in
width, a lane is as wide as the widest, and a narrower element sits in the low bytes of its lane.
"""

import functools
import inspect
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from vreg import Reg
from vreg.ascendc.table import Call
from vreg.ascendc.vector.forms import (
    BinaryConfig,
    BinaryRepeatParams,
    MaskOperand,
    UnaryRepeatParams,
    either_mask,
    require_one_type,
    routine,
    scalar_place,
    strides,
)
from vreg.ascendc.vector.operands import (
    PACKING,
    First,
    Repeats,
    Rows,
    broadcast,
    by_mask,
    load_bits,
    load_row,
    require_apart,
    store_row,
    trip_mask,
    walk,
)
from vreg.checks.vector import mask_bits
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.dtypes import unsigned
from vreg.emit.emitter import emitter
from vreg.emit.operands import Int32, Local, Scalar, UInt8
from vreg.emit.pointer import Pointer
from vreg.enums import MemType, StoreDist
from vreg.faults import KernelError
from vreg.isa.memory.aligned import load_active
from vreg.jit.vector_function import vf
from vreg.native.context import direct
from vreg.native.scalars import integer
from vreg.numerics.conversions import NIBBLES
from vreg.state.addresses import ARENA_MASK

Step = Callable[..., None]


class Bits(NamedTuple):
    """A tensor with a bit for each lane, which moves on by `step` bytes in each repeat."""

    tensor: Pointer
    step: Any


def lane_width(*operands: Any) -> int:
    tensors = (each.tensor if isinstance(each, Rows) else each for each in operands)
    return max(each.itemsize for each in tensors if isinstance(each, Pointer))


@direct
def _prepared(sources: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(broadcast(each.tensor) if isinstance(each, First) else each for each in sources)


@direct
def _counted_trip(
    dst: Pointer, sources: Any, start: Any, mask: Any, width: int, step: Step, mode: Any
) -> None:
    operands = [Reg.RegTensor(each.dtype) if isinstance(each, Pointer) else each for each in sources]
    for operand, source in zip(operands, sources, strict=True):
        if isinstance(source, Pointer):
            load_active(operand, source + start, mask, width)
    result = Reg.RegTensor(dst.dtype)
    step(result, *operands, mask, **({} if mode is None else {"mode": mode}))
    Reg.StoreAlign(dst + start, result, mask, dist=PACKING.get((width, dst.itemsize), StoreDist.DIST_NORM))


@vf
def _counted(dst: Pointer, sources: Any, count: int, *, lane_type: Any, step: Step, mode: Any) -> None:
    operands = _prepared(sources)
    for start in range(0, count, REGISTER_BYTES // lane_type.itemsize):
        mask, _ = Reg.UpdateMask(lane_type, count - start)
        _counted_trip(dst, operands, start, mask, lane_type.itemsize, step, mode)


@direct
def each_element(dst: Pointer, sources: Sequence[Any], count: Any, step: Step, mode: Any = None) -> None:
    """Run a step on the first `count` elements."""
    width = lane_width(dst, *sources)
    lanes = REGISTER_BYTES // width
    require_apart(walk(dst, lanes, count), *(walk(each, lanes, count) for each in sources if each is not dst))
    _counted(dst, tuple(sources), count, lane_type=unsigned(width), step=step, mode=mode)


@direct
def _repeated_trip(dst: Rows, sources: Any, trip: Any, mask: Any, width: int, step: Step, mode: Any) -> None:
    def loaded(source: Any) -> Any:
        if isinstance(source, Bits):
            return load_bits(source.tensor + trip * source.step, width)
        return load_row(source, trip, mask, width) if isinstance(source, Rows) else source

    result = Reg.RegTensor(dst.tensor.dtype)
    step(result, *map(loaded, sources), mask, **({} if mode is None else {"mode": mode}))
    store_row(dst, trip, result, mask, width)


@direct
def _without_gaps(operands: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(each._replace(block=None) if isinstance(each, Rows) else each for each in operands)


@direct
def _is_gapless(dst: Rows, sources: tuple[Any, ...], times: Any) -> Any:
    """Whether plain loads and stores will do. They are quicker, but a load takes a whole register."""
    tensors = [each for each in (dst, *sources) if isinstance(each, Rows)]
    if any(each.tensor.dtype in NIBBLES for each in tensors):
        return False
    last = emitter().core.ub_end - REGISTER_BYTES
    fits = (
        (each.block == 1)
        & ((each.tensor.word & ARENA_MASK) + (times - 1) * each.repeat * BLOCK_BYTES <= last)
        for each in tensors
    )
    return functools.reduce(operator.and_, fits)


def _trips(
    dst: Rows, operands: Any, repeats: Repeats, depends: int, width: int, step: Step, mode: Any
) -> None:
    for trip in range(repeats.times):
        if depends:
            Reg.LocalMemBar(MemType.VEC_ALL, MemType.VEC_ALL)
        _repeated_trip(dst, operands, trip, trip_mask(repeats, trip, width), width, step, mode)


@vf
def _repeated(
    dst: Rows, sources: Any, repeats: Repeats, depends: int, *, width: int, step: Step, mode: Any
) -> None:
    operands = _prepared(sources)
    if _is_gapless(dst, sources, repeats.times):
        _trips(_without_gaps((dst,))[0], _without_gaps(operands), repeats, depends, width, step, mode)
    else:
        _trips(dst, operands, repeats, depends, width, step, mode)


def _may_depend(dst: Rows, sources: Iterable[Any], times: Any, width: int) -> Any:
    """Whether one repeat may touch what another stores. Only then does the library's barrier matter."""

    def span(rows: Rows) -> Any:
        return integer(rows.block) * (8 * rows.tensor.itemsize // width - 1) + 1

    def extent(rows: Rows) -> tuple[Any, Any]:
        start = rows.tensor.word & ARENA_MASK
        return start, start + ((times - 1) * rows.repeat + span(rows)) * BLOCK_BYTES

    (start, end), depends = extent(dst), span(dst) > dst.repeat
    for src in (each for each in sources if isinstance(each, Rows)):
        low, high = extent(src)
        differs = (low != start) | (span(src) != span(dst)) | (integer(src.repeat) != dst.repeat)
        depends |= (low < end) & (start < high) & differs
    return integer(depends)


@direct
def each_repeat(dst: Rows, sources: Sequence[Any], repeats: Repeats, step: Step, mode: Any = None) -> None:
    """Run a step on each repeat. A repeat sees what the earlier ones stored."""
    width = lane_width(dst, *sources)
    depends = _may_depend(dst, sources, repeats.times, width)
    _repeated(dst, tuple(sources), repeats, depends, width=width, step=step, mode=mode)


def with_scalar(sources: Sequence[Any], config: BinaryConfig | None) -> list[Any]:
    """Of two tensors, `config` says which one stands for a scalar."""
    tensors = sum(isinstance(each, Pointer) for each in sources)
    if not tensors:
        raise KernelError("one of the two sources must be a tensor")
    place = scalar_place(config) if tensors == 2 else None
    return [First(each) if index == place else each for index, each in enumerate(sources)]


def as_rows(dst: Pointer, sources: Sequence[Any], params: Any) -> tuple[Rows, list[Any]]:
    pairs = iter(strides(params))
    target = Rows(dst, *next(pairs))
    return target, [Rows(each, *next(pairs)) if isinstance(each, Pointer) else each for each in sources]


class Shape(NamedTuple):
    """The sources of a family of calls, and its C++ declarations up to the last source.

    In those, `SET` stands for the place of `isSetMask` among the template parameters.
    """

    sources: Mapping[str, Any]
    spellings: tuple[str, ...]
    is_mixed: bool = False

    @property
    def has_either_scalar(self) -> bool:
        return list(self.sources.values()) == [Local | Scalar] * 2


def _scalar_spellings(first: str, second: str) -> tuple[str, ...]:
    same = "std::enable_if_t<std::is_same_v<T, U>, bool> isSame = true"
    return (
        f"<T, bool isSetMask = true>(dst, const LocalTensor<T>& {first}, const T& {second}",
        f"<T, U, bool isSetMask = true, {same}>(dst, const LocalTensor<T>& {first}, const U& {second}",
        f"<T = void, bool isSetMask = true, config, U, S, V>"
        f"(const U& dst, const S& {first}, const V& {second}",
    )


UNARY = Shape({"src": Local}, ("<T SET CONFIG>(dst, src",))
BINARY = Shape({"src0": Local, "src1": Local}, ("<T SET CONFIG>(dst, src0, src1",))
MIXED = Shape(
    BINARY.sources, ("<T, U SET>(dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1",), True
)
WITH_SCALAR = Shape({"src": Local | Scalar, "scalar": Local | Scalar}, _scalar_spellings("src", "scalar"))
EITHER_SCALAR = Shape({"src0": Local | Scalar, "src1": Local | Scalar}, _scalar_spellings("src0", "src1")[2:])


def only_scalar(name: str) -> Shape:
    """A tensor and then a number."""
    return Shape({"src": Local, name: Scalar}, _scalar_spellings("src", name)[:2])


def _definition(body: Callable[..., None], doc: str, operands: Mapping[str, Any], **keywords: Any) -> Any:
    """`body` with a signature. Each keyword is an annotation and a default."""
    kind = inspect.Parameter
    parameters = [kind(name, kind.POSITIONAL_OR_KEYWORD) for name in operands]
    parameters += [kind(name, kind.KEYWORD_ONLY, default=each[1]) for name, each in keywords.items()]
    body.__doc__, vars(body)["__signature__"] = doc, inspect.Signature(parameters)
    body.__annotations__ = {**operands, **{name: each[0] for name, each in keywords.items()}, "return": None}
    return routine(body)


def lanewise(
    name: str,
    doc: str,
    step: Step,
    shape: Shape,
    *,
    config: type | None = None,
    mode: Callable[[Any], Any] = lambda config: None,
    reads_dst: bool = False,
    state: Callable[[], Any] | None = None,
    count_type: str = "const int32_t&",
    has_repeats: bool = True,
    is_bitwise: bool = False,
    last: str = "",
    aliases: Sequence[str] = (),
) -> Call:
    """Enter a call's count-based form, and its mask-and-repeat form.

    `mode` makes the step's mode from the call's `config`. With `reads_dst`, the step's first operand is the
    old destination; `state` gives it a last one. `last` has further C++ parameters of the second form.
    """
    entry, config = Call("").named(name), BinaryConfig if shape.has_either_scalar else config
    keywords = {"config": (config | None, None)} if config else {}

    def sources_of(dst: Pointer, given: dict[str, Any]) -> list[Any]:
        sources = [given[each] for each in shape.sources]
        require_one_type(name, *sources, *[dst] * (not shape.is_mixed))
        sources = with_scalar(sources, given["config"]) if shape.has_either_scalar else sources
        return [*sources, state()] if state else sources

    def counted(dst: Pointer, count: Any, **given: Any) -> None:
        sources = sources_of(dst, given)
        if is_bitwise and emitter().checks:
            nbytes: Any = integer(count) * dst.itemsize
            mask_bits.combine(emitter().core, dst.word, sources[0].word, sources[-1].word, nbytes)
        each_element(dst, [dst] * reads_dst + sources, count, step, mode(given.get("config")))

    def repeated(
        dst: Pointer, mask: Any, repeatTime: Any, repeatParams: Any, isSetMask: bool, **given: Any
    ) -> None:
        target, sources = as_rows(dst, sources_of(dst, given), repeatParams)
        repeats = by_mask(mask, repeatTime, REGISTER_BYTES // lane_width(target, *sources), isSetMask)
        each_repeat(target, [target] * reads_dst + sources, repeats, step, mode(given.get("config")))

    def spelled(set_mask: str, rest: str) -> tuple[str, ...]:
        texts = (each.replace(" SET", set_mask) for each in shape.spellings)
        return tuple(f"{each.replace(' CONFIG', ', config' * bool(config))}, {rest})" for each in texts)

    operands = {"dst": Local, **shape.sources}
    entry.overload(aliases=aliases, cpp=spelled("", f"{count_type} count"))(
        _definition(counted, doc, operands | {"count": Int32}, **keywords)
    )
    if has_repeats:
        params = BinaryRepeatParams if shape.sources is BINARY.sources else UnaryRepeatParams
        operands |= {"mask": MaskOperand, "repeatTime": UInt8, "repeatParams": params}
        spellings = either_mask(*spelled(", isSetMask", f"MASK, repeatTime, repeatParams{last}"))
        entry.overload(aliases=aliases, cpp=spellings)(
            _definition(
                repeated, "The same, by a mask and repeats.", operands, isSetMask=(bool, True), **keywords
            )
        )
    return entry
