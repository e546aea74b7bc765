"""Writing a vector function's bare twin, the gate before the two, and the notes that a recording needs."""

from __future__ import annotations

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from llvmlite import ir

from vreg.checks import recording
from vreg.checks.vector import memos
from vreg.dtypes import I64, U8
from vreg.emit.twins.induction import word
from vreg.emit.twins.listing import INCOMING, NAME, Line, Listing, Outline, Region, Unsuitable, bits_of
from vreg.emit.twins.nest import Nest
from vreg.emit.twins.planning import Planner, leave_if
from vreg.emit.twins.slicing import Slice
from vreg.native import vec
from vreg.native.builder import Builder
from vreg.native.context import Context
from vreg.native.functions import WORD
from vreg.native.python.lower import lower_call, until_typed
from vreg.native.scalars import integer
from vreg.native.vec import IRValue
from vreg.state.core import Core
from vreg.state.memos import HABITS, MAX_KEY


def add_twins(function: ir.Function, outlines: Sequence[Outline], checks: bool) -> None:
    listing = Listing(function)
    for label, block in listing.blocks.items():  # so that they are not printed again
        block.instructions = [line.whole for line in listing.lines[label]]
    for outline in outlines:
        with suppress(Unsuitable):
            _Twin(Slice(Region(listing, outline), checks)).write()


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


def _like(name: str, suffix: str) -> str:
    bare = name.strip('%"')
    return f'%"{bare}.{suffix}"'


def _recall(core: Core, key: tuple[int, ...], factors: tuple[int, ...]) -> bool:
    total = 0
    for index, each in enumerate(key):
        recording.memos(core).key[index] = each
        total += each * factors[index]
    return memos.recall(core, (total ^ total >> 32) * factors[0], len(key))


class _Twin:
    def __init__(self, found: Slice) -> None:
        self.slice, self.region, self.listing = found, found.region, found.listing
        self.function, self.names = self.listing.function, 0

    def write(self) -> None:
        """Nothing is changed unless all can be."""
        self.types = types = {name: self.listing.type_of(name) for name in self.slice.key}
        if len(types) >= MAX_KEY or not all(0 < bits_of(each) <= 64 for each in types.values()):
            raise Unsuitable("its key is too long")
        text = "\n".join(x.name + x.text for label in self.region.checked for x in self.listing.lines[label])
        tables = [zlib.crc32(each) for each in vars(self.function.module).get("tables", ())]
        self.identity = _digest(repr((text, types, self.slice.checks, tables)))
        targets = {label: self._targets(label) for label in self.region.bare}
        bare = self._copy(targets)
        self._add_notes()
        gate, checked = (self.listing.blocks[each] for each in (self.region.gate, self.region.first))
        b, blocks = Builder(gate), len(self.function.blocks)
        with vec.building(b):
            try:
                b.position_at_end(start := b.append_basic_block())
                self._choose(Nest(self.slice, targets), bare)
            except (Unsuitable, RecursionError):  # a value may be made of too long a chain of others
                del self.function.blocks[blocks:]
                b.position_at_end(start := b.append_basic_block())
                leave_if(self._recall(), bare)
            b.branch(checked)
        gate.instructions = [f"br label {start.get_reference()}"]

    def _choose(self, nest: Nest, bare: ir.Block) -> None:
        """Jump to the twin if a plan or a memo lets it run.

        A plain plan is the quickest, then a memo, then any other plan. The memos are asked first if
        one served the function's last call.
        """
        b, core = vec.builder(), Core(word(self.listing.core))
        settled, refused, unplanned = (b.append_basic_block() for _ in range(3))
        habits, own = recording.memos(core).habits, self.identity % HABITS
        is_asked = habits.load(own, None) != 0

        def ask(condition: IRValue) -> None:
            def recall() -> None:
                habits.store(own, (holds := self._recall()).astype(U8))
                leave_if(holds, bare)

            vec.branch(condition, recall)

        ask(is_asked)
        planner = Planner(nest)
        planner.guard(refused)
        planner.settle_plainly(settled)
        ask(~is_asked)
        b.cbranch(planner.settle().ir, settled, unplanned)
        b.position_at_end(settled)
        until_typed(Context, lambda _: planner.account())  # which must add no error to the program's
        b.branch(bare)
        b.position_at_end(refused)
        ask(~is_asked)
        b.branch(unplanned)
        b.position_at_end(unplanned)

    def _recall(self) -> IRValue:
        """Emit the search for a memo. Gives whether one holds."""
        b, lines = vec.builder(), list[str]()
        words = [self._as_word(name, type_, lines) for name, type_ in self.types.items()]
        factors = tuple(_digest(str(index)) | 1 for index in range(len(words) + 1))
        call = self._call(
            f"recall{len(words)}",
            lambda core, *key: lower_call(_recall, (core, key, factors), {}),
            [str(self.identity), *words],
        )
        found = self._add(call, lines)
        b.block.instructions += lines
        b.position_at_end(b.block)
        return word(found) != 0

    def _add(self, text: str, lines: list[str]) -> str:
        self.names += 1
        name = _like(self.region.gate, f"gate{self.names}")
        lines.append(f"{name} = {text}")
        return name

    def _as_word(self, name: str, type_: str, lines: list[str]) -> str:
        bits = bits_of(type_)
        if not type_.startswith("i"):
            name = self._add(
                f"{'ptrtoint' if type_ == 'ptr' else 'bitcast'} {type_} {name} to i{bits}", lines
            )
        return name if bits == 64 else self._add(f"zext i{bits} {name} to i64", lines)

    def _call(self, name: str, emit: Callable[..., object], words: list[str]) -> str:
        """A call of a function of the core and some words, which `emit` defines and LLVM inlines."""
        module, name = self.function.module, f"twin.{name}"
        if name not in module.globals:
            helper = ir.Function(module, ir.FunctionType(WORD, [WORD] * (len(words) + 1)), name)
            helper.linkage = "internal"
            helper.attributes.add("alwaysinline")
            core, *rest = (IRValue(each, I64) for each in helper.args)

            def define(_: Context) -> None:
                result = emit(Core(core), *rest)
                vec.builder().ret(integer(0 if result is None else result).ir)

            with vec.building(Builder.starting(helper)):
                until_typed(Context, define)
        return f'call i64 @"{name}"({", ".join(f"i64 {each}" for each in (self.listing.core, *words))})'

    def _note(self, function: Callable[..., None], *words: str) -> str:
        return self._call(function.__name__, lambda *given: lower_call(function, given, {}), list(words))

    def _add_notes(self) -> None:
        before: dict[Line, list[str]] = defaultdict(list)
        for line in self.slice.watched:
            if line.opcode == "load":
                address = self._as_word(line.address, "ptr", before[line])
                self._add(self._note(recording.watch, address, str(line.size)), before[line])
            else:
                self._add(self._note(recording.watch_object, line.arguments[1]), before[line])
        for label in dict.fromkeys(line.block for line in self.slice.cuts):
            self._add(self._note(recording.give_up), before[self.listing.lines[label][-1]])
        for label in {line.block for line in before}:
            lines = self.listing.lines[label]
            self.listing.blocks[label].instructions = [
                y for x in lines for y in (*before.get(x, ()), x.whole)
            ]

    def _copy(self, targets: dict[str, list[str]]) -> ir.Block:
        """Returns the twin's first block."""
        region = self.region
        labels = region.blocks_by(targets.__getitem__)
        blocks = {label: self.function.append_basic_block(_like(label, "bare")[2:-1]) for label in labels}
        renamed = {label: block.get_reference() for label, block in blocks.items()}
        for label in labels:
            renamed |= {x.name: _like(x.name, "bare") for x in self.listing.lines[label] if x.name}
        for label, block in blocks.items():
            texts = [self._without_checks(line, labels, targets) for line in self.listing.lines[label]]
            block.instructions = [NAME.sub(lambda name: renamed.get(name[0], name[0]), "\n  ".join(texts))]
        return blocks[region.first]

    def _targets(self, label: str) -> list[str]:
        targets = self.region.bare_targets(label)
        onward = [
            each for each in targets if each not in self.region.doomed and each not in self.slice.complaints
        ]
        return onward if 0 < len(onward) < len(targets) and self.slice.never_faults(label) else targets

    def _without_checks(self, line: Line, labels: dict[str, None], targets: dict[str, list[str]]) -> str:
        text = line.text
        if line.opcode == "br" and len(targets[line.block]) == 1:
            text = f"br label {targets[line.block][0]}"
        elif line.opcode == "phi":
            arrivals = [x for x in INCOMING.finditer(text) if x[2] in labels and line.block in targets[x[2]]]
            text = text[: text.index("[")] + ", ".join(each[0] for each in arrivals)
        return f"{line.name} = {text}" if line.name else text
