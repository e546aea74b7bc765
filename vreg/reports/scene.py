"""What a report can refer to: source lines, buffers and tensors, by the user's names."""

import os
from typing import Any

from vreg.faults import Fault
from vreg.native.context import Line
from vreg.reports.source import source_line
from vreg.state.addresses import MARGIN, MAX_OWNERS, PLACE_MASK, SITE_BITS, tensor_number
from vreg.state.codes import PIPE_NAMES, Use
from vreg.state.core import FIXED, SCRATCH, STACK, WATCHED

Row = tuple[str, str, int]  # what was done, the pipe, and the place


def verb(use: int) -> str:
    return "atomic" if use in (Use.S_ATOMIC, Use.MTE3_ATOMIC) else "read" if use < Use.S_WRITE else "write"


def access_row(use: int, place: int) -> Row:
    vector = {Use.V_READ: "load", Use.V_WRITE: "store"}
    return vector.get(use, verb(use)), PIPE_NAMES[use & 3], place  # type: ignore[call-overload]


def an_access(use: int) -> str:
    noun = access_row(use, 0)[0]
    return "an atomic update" if noun == "atomic" else f"a {noun}"


def span(start: int, end: int) -> str:
    return f"byte {start}" if end - start <= 1 else f"bytes {start}..{end - 1}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def short(line: Line) -> str:
    return f"{os.path.basename(line.filename)}:{line.lineno}"


class Scene:
    def __init__(self, core: Any, launch: Any) -> None:
        self.core, self.launch = core, launch
        self.tensors = launch.arguments.tensors
        self.place = core.problem_place if core else 0

    def lines(self, place: int) -> list[Line]:
        """The user's lines that lead to a place, innermost first; the launch's if there are none."""
        sites = self.launch.program.sites
        caller, site = divmod(place & PLACE_MASK, 1 << SITE_BITS)
        return [*sites[site].lines, *sites[caller].lines] or [self.launch.line]

    def where(self, place: int) -> str:
        return short(self.lines(place)[0])

    def outermost(self, place: int) -> str:
        """The line outside any vector function, which is where a flag can go."""
        return self.where((place & PLACE_MASK) >> SITE_BITS or place)

    def rows(self, *rows: Row) -> list[str]:
        """Aligned lines, each with its source text and its callers."""
        chains = [self.lines(place) for _, _, place in rows]
        widths = [max(len(str(row[column])) for row in rows) for column in (0, 1)]
        place_width = max(len(short(chain[0])) for chain in chains)
        text = []
        for row, (first, *callers) in zip(rows, chains, strict=True):
            label = "".join(f"{cell:{width}}  " for cell, width in zip(row, widths, strict=False) if width)
            text.append(f"  {label}{short(first):{place_width}}  {source_line(*first)}".rstrip())
            text += [f"  {' ' * len(label)}called from {short(caller)}" for caller in callers]
        return text

    def fault(
        self,
        cls: type[Fault],
        headline: str,
        rows: list[Row],
        *notes: str,
        errcode: int | None = None,
        extent: str = "",
        place: int = 0,
    ) -> Fault:
        """The fault is located at `place`, by default where it was noticed."""
        prefix = "" if errcode is None else f"errcode {errcode}, "
        thread = f", thread {self.core.simt_thread - 1}" * bool(self.core.simt_thread)
        title = f"{prefix}{headline} (core {self.core.block}{thread}{', ' * bool(extent)}{extent})"
        text = "\n".join([title, *self.rows(*rows), *filter(None, notes)])
        return cls(text, *self.lines(place or self.place)[0], core=self.core.block, errcode=errcode)

    @property
    def filler(self) -> str:
        """The call that last filled GM through scratch."""
        return "InitOutput" if self.core.fills_output else "InitGlobalMemory"

    def buffer(self, tag: int) -> Any:
        return self.core.buffers[tag % MAX_OWNERS]

    def owner_name(self, tag: int) -> str:
        """The queue, TBuf or array that a buffer belongs to."""
        buffer, index = self.buffer(tag), tag % MAX_OWNERS
        if index == SCRATCH:
            return f"{self.filler}'s scratch"
        if not index:
            return "no buffer"
        if buffer.kind == STACK:
            return "the scratch above all buffers"
        if buffer.kind == FIXED:
            return f"the tensor at {buffer.start - MARGIN:#x} from {self.where(buffer.place)}"
        if not buffer.place:
            return f"`{self.tensors[index - 1].name}`"
        subject = self.launch.program.sites[buffer.place].subject
        kind = "queue" if buffer.queue else "buffer"
        return f"`{subject}`" if subject else f"the {kind} from {self.where(buffer.place)}"

    def buffer_name(self, tag: int) -> str:
        buffer, name = self.buffer(tag), self.owner_name(tag)
        siblings = buffer.slot or (buffer.queue and self.buffer(tag + 1).queue == buffer.queue)
        return f"buffer {buffer.slot} of {name}" if siblings else name

    def ub_address(self, tag: int, position: int) -> str:
        """Such as: UB address 0x1c14 is `assist` + 20 bytes."""
        offset = position - self.buffer(tag).start
        distance = f"{'-' if offset < 0 else '+'} {plural(abs(offset), 'byte')}"
        return f"UB address {position - MARGIN:#x} is {self.buffer_name(tag)} {distance}"

    def tensor_of(self, word: int) -> Any:
        """The argument that a GM pointer came from, if any."""
        number = tensor_number(word, len(self.tensors))
        return self.tensors[number - 1] if number else None

    def tensor_at(self, address: int) -> Any:
        """The watched tensor that holds an address."""
        starts = [each for each in self.tensors if each.flags & WATCHED and each.base <= address]
        return max(starts, key=lambda each: (address < each.base + each.size, each.base))
