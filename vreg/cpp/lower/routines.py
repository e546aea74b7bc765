"""The functions of a C++ unit as routines: each is compiled by itself, when it is first called."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vreg.cpp.lower.memory import from_words, to_words
from vreg.cpp.lower.replay import Replay
from vreg.cpp.lower.threads import emit_block, run_threads
from vreg.cpp.unit import LOADED, Unit
from vreg.dtypes import U8, U32
from vreg.emit.emitter import Emitter, Routine
from vreg.jit import linking
from vreg.native import cache, vec
from vreg.native.structs import Bytes, Ints, Words
from vreg.native.vec import IRValue
from vreg.runtime import private


class FunctionRoutine(NamedTuple):
    """`digest` names a unit that this process has loaded."""

    digest: str
    name: str
    is_grid: bool = False  # the entry of a pure SIMT kernel, whose words end with its block and its grid
    is_careful: bool = False  # a block of threads, for arguments that have undefined bits

    def emit(self, m: Emitter, memory: Bytes) -> None:
        unit = LOADED[self.digest]
        if self.name in unit.module.entries:
            count = len(unit.leaves(self.name))
            words = [Ints(memory.address).load(i, None) for i in range(count + 6 * self.is_grid)]
            return emit_entry(m, unit, self.name, words[:count], words[count:])
        if self.name in unit.module.blocks_of_threads:
            careful = None if self.is_careful else self._replace(is_careful=True)
            routine = functools.partial(FunctionRoutine, self.digest)
            return emit_block(m, unit, self.name, routine, memory, careful)
        replay = Replay(m, unit, self.name, functools.partial(FunctionRoutine, self.digest))
        widths = [replay.layout.bits(each.type) for each in replay.function.parameters]
        result = replay.run(from_words(memory, widths, m.checks))
        to_words(memory, [result] if result else [], m.checks)


def emit_entry(
    m: Emitter, unit: Unit, name: str, words: Sequence[IRValue], launch: Sequence[IRValue] = ()
) -> None:
    """Give the unit's global variables their first values, and call the user's function."""
    data, sizes = bytearray(), []
    for _, value, is_constant in unit.module.variables.values():
        held = unit.module.bytes_of(value) if value else b""
        sizes += [len(held), 0 if is_constant else len(held)]
        data += held.ljust(private.room_for(len(held)), b"\0")
    image = Bytes.at(vec.table(np.frombuffer(data + b"\0", U8)))
    private.open_unit(m.core, image, Words.at(vec.table(np.array([*sizes, 0], U32))), len(sizes) // 2, m.site)
    routine = functools.partial(FunctionRoutine, unit.digest)
    for constructor in unit.module.constructors:
        Replay(m, unit, constructor, routine).run()
    if launch:
        return run_threads(m, unit, name, routine, launch[:3], launch[3:], entry_words=words)
    Replay(m, unit, name, routine, entry_words=words).run()


def rehearse(unit: Unit, entry: str) -> None:
    """Emit all that an entry point reaches, so that what the tables refuse is refused on loading."""

    def emit_all() -> None:
        waiting: list[Routine] = [FunctionRoutine(unit.digest, entry)]
        for routine in waiting:  # it grows meanwhile
            callees = linking.prepare(routine).callees
            waiting += [
                x
                for x in dict.fromkeys(callees)
                if isinstance(x, FunctionRoutine) and not x.is_careful and x not in waiting
            ]

    cache.cached(cache.digest_of("rehearsed", unit.digest), emit_all)
