"""What each check of a vector function is for, as the emitter notes it for a plan.

A note's functions emit code. They are called only if a plan is made, after the vector function is complete.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from vreg.native.vec import IRValue
from vreg.state.core import Core


class Word(Protocol):
    """A `vreg.emit.address.Address`."""

    @property
    def steps(self) -> Sequence[object]: ...

    @property
    def quick_word(self) -> IRValue: ...

    def long_steps(self) -> list[IRValue]: ...


class Flaws(Protocol):
    """A `vreg.emit.shadow.Deferred`. Without a rule, any flaw of an input may reach any of its bytes."""

    @property
    def inputs(self) -> Sequence[Flaws | IRValue]: ...

    @property
    def rule(self) -> Rule | None: ...


Bits = Flaws | IRValue | None  # as in a `Shadow`


@dataclass(eq=False)
class Transfer:
    """A load, or a store if it has `sources`."""

    pointer: Word
    nbytes: int
    align: int
    site: Any
    register: Any  # a set, as are the sources
    active: Callable[[], IRValue] | None = None  # a bit for each byte that it moves, unless that is all
    sources: Any = None
    flaws: Bits = None  # of the stored bytes


@dataclass(eq=False, kw_only=True)
class Append(Transfer):
    """A store of a stream. The marks are those of `vreg.isa.memory.streams.Held`, before it and after it."""

    mark: IRValue
    next_mark: IRValue


class Flush(NamedTuple):
    pointer: Word
    mark: IRValue
    blame: Callable[[Core, IRValue], None]  # emits what it does to the origins, given its word


class Alignment(NamedTuple):
    pointer: Word
    align: int
    is_in_ub: bool  # whether it must be, too


class Barrier(NamedTuple):
    earlier: int
    later: int


class Consumption(NamedTuple):
    """An instruction is reported if it meets these flaws. With none, a plan need not look at the check."""

    flaws: Bits = None


class Trip(NamedTuple):
    """A loop spends fuel."""


Note = Transfer | Flush | Alignment | Barrier | Consumption | Trip


class Lanes(NamedTuple):
    """The flaws of each lane of `new` bytes come only from the same lane, of `old` bytes, of the inputs."""

    old: int
    new: int


class Masked(NamedTuple):
    """Flaws stay where they are, and only in the bytes that `wanted` has a bit for."""

    wanted: Callable[[], IRValue]


class Among(NamedTuple):
    """Those flaws, or some of them."""

    flaws: Bits


class Stored(NamedTuple):
    """The flaws of a register in memory, whose flag was loaded as this byte."""

    flag: IRValue


Rule = Lanes | Masked | Among | Stored | Transfer
