"""Random vector functions with loops, as source text in Python and in C++."""

import functools
import random
from dataclasses import dataclass, field

PARAMETERS = ("rows", "width", "pitch", "other", "step", "flag")
BARRIERS = [("VEC_STORE", "VEC_LOAD")] * 5 + [
    ("VEC_ALL", "VEC_ALL"),
    ("VEC_LOAD", "VEC_STORE"),
    ("VEC_STORE", "VEC_STORE"),
]


@dataclass
class Python:
    lines: list = field(default_factory=list)
    depth: int = 1

    def add(self, text):
        self.lines.append("    " * self.depth + text)

    def call(self, name, *operands, **options):
        given = [*operands, *(f"{key}=Reg.{kind}.{value}" for key, (kind, value) in options.items())]
        self.add(f"Reg.{name}({', '.join(given)})")

    def open(self, text):
        self.add(f"{text}:")
        self.depth += 1

    def close(self):
        self.depth -= 1

    def loop(self, name, count):
        self.open(f"for {name} in range({count})")

    def ceiling(self, count):
        return f"({count} + 63) // 64"

    def let(self, name, value):
        self.add(f"{name} = {value}")

    pointer = assign = let

    def update_mask(self, left):
        self.add(f"mask, {left} = Reg.UpdateMask(I32, {left})")

    def barrier(self, earlier, later):
        self.add(f"Reg.LocalMemBar(Reg.MemType.{earlier}, Reg.MemType.{later})")

    def advance(self, name, pointer, *operands):
        self.add(f"{pointer} = Reg.{name}({', '.join(operands)})")

    def compare(self, *operands):
        self.add(f"Reg.Compare({', '.join(operands)}, mode=vreg.CMPMODE.LT)")

    def source(self, name):
        head = [f"@vreg.vf\ndef {name}(p, q, r, {', '.join(PARAMETERS)}):"]
        head += [f"    {each} = Reg.RegTensor(I32)" for each in "abcd"]
        head += ["    every, less, mask = Reg.CreateMask(I32), Reg.MaskReg(), Reg.MaskReg()"]
        head += ["    loaded, held = Reg.UnalignRegForLoad(), Reg.UnalignRegForStore()"]
        return "\n".join(head + self.lines)


class Cpp(Python):
    def call(self, name, *operands, **options):
        chosen = [f"Reg::{kind}::{value}" for kind, value in options.values()]
        types = ["int32_t"] * ("dist" in options)
        self.add(f"Reg::{name}{f'<{chr(44).join(types + chosen)}>' * bool(options)}({', '.join(operands)});")

    def open(self, text):
        self.add(f"{text.replace('if flag', 'if (flag)')} {{")
        self.depth += 1

    def close(self):
        self.depth -= 1
        self.add("}")

    def loop(self, name, count):
        self.open(f"for (uint16_t {name} = 0; {name} < (uint16_t)({count}); ++{name})")

    def ceiling(self, count):
        return f"({count} + 63) / 64"

    def let(self, name, value):
        self.add(f"uint32_t {name} = {value};")

    def pointer(self, name, value):
        self.add(f"__ubuf__ int32_t* {name} = {value};")

    def assign(self, name, value):
        self.add(f"{name} = {value};")

    def update_mask(self, left):
        self.add(f"mask = Reg::UpdateMask<int32_t>({left});")

    def barrier(self, earlier, later):
        self.add(f"Reg::LocalMemBar<Reg::MemType::{earlier}, Reg::MemType::{later}>();")

    def advance(self, name, pointer, *operands):
        self.add(f"Reg::{name}({', '.join(operands)});")

    def compare(self, *operands):
        self.add(f"Reg::Compare<int32_t, CMPMODE::LT>({', '.join(operands)});")

    def source(self, name):
        parameters = [f"__ubuf__ int32_t* {each}" for each in "pqr"] + [f"int32_t {x}" for x in PARAMETERS]
        head = [f"__simd_vf__ inline void {name}({', '.join(parameters)}) {{"]
        head += ["    Reg::RegTensor<int32_t> a, b, c, d;"]
        head += ["    Reg::MaskReg every = Reg::CreateMask<int32_t>(), less, mask;"]
        head += ["    Reg::UnalignRegForLoad loaded;", "    Reg::UnalignRegForStore held;"]
        return "\n".join([*head, *self.lines, "}"])


class Writer:
    """A few passes over rows. Each loads from one or two of the pointers, and stores to one."""

    def __init__(self, seed, text):
        self.rng, self.text, self.names = random.Random(seed), text, 0

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def write(self):
        rng, text = self.rng, self.text
        shares_rows, target = rng.random() < 0.4, None
        if shares_rows:
            text.loop("row", "rows")
        for number in range(rng.choice([1, 1, 2, 2, 3])):
            if number and rng.random() < 0.9:
                self.maybe(lambda: text.barrier(*rng.choice(BARRIERS)))
            sources = rng.sample("pqr", rng.randint(1, 2))
            sources[0] = target if target and rng.random() < 0.7 else sources[0]
            target = rng.choice(["p", "q", "r", sources[0]])
            write = self.stream if rng.random() < 0.3 else self.one_pass
            self.maybe(functools.partial(write, sources, target, shares_rows))
        if shares_rows:
            if rng.random() < 0.3:
                text.barrier(*rng.choice(BARRIERS))
            text.close()

    def maybe(self, write):
        is_optional = self.rng.random() < 0.15
        if is_optional:
            self.text.open("if flag")
        write()
        if is_optional:
            self.text.close()

    def one_pass(self, sources, target, is_in_row):
        rng, text, left, depth = self.rng, self.text, self.name("left"), self.text.depth
        style = rng.choice(["tail"] * 3 + ["whole", "one", "columns", "pointers", "halves"])
        has_rows = not is_in_row and rng.random() < 0.6
        rows = {
            x: rng.choice(["row * pitch"] * 6 + ["row * other", "0", "(rows - 1 - row) * pitch"])
            for x in "pqr"
        }
        places = {x: f"{x} + {rows[x] if has_rows or is_in_row else 0}" for x in "pqr"}
        if has_rows and style not in ("columns", "one"):
            text.loop("row", "rows")
        text.let(left, "width")
        if style == "pointers":
            moving = {x: self.name(x) for x in dict.fromkeys([*sources, target])}
            for each, name in moving.items():
                text.pointer(name, places[each])
            places = moving
        elif style != "one":
            stride = rng.choice(["64", "64", "step"]) + " * 2" * (style == "halves")
            places = {x: f"{place} + i * {stride}" for x, place in places.items()}
        if style != "one":
            text.loop("i", text.ceiling("width"))
        mask = "every" if style in ("whole", "halves") else "mask"
        if mask == "mask":
            text.update_mask(left)
        if has_rows and style in ("columns", "one"):
            text.loop("row", "rows")
        self.body([places[x] for x in sources], places[target], mask, rng.choice(["ab", "ab", "cd"]))
        if style == "halves":
            self.body([f"{places[x]} + 64" for x in sources], f"{places[target]} + 64", mask, "dc")
        for name in places.values() if style == "pointers" else ():
            text.assign(name, f"{name} + step")
        while text.depth > depth:
            text.close()

    def stream(self, sources, target, is_in_row):
        """Unaligned stores: of each row's first element, of rows end to end, or of padded rows."""
        rng, text, depth = self.rng, self.text, self.text.depth
        to, source, left, before = (self.name(each) for each in ("to", "source", "left", "before"))
        style = rng.choice(["first", "packed", "padded", "each"])
        spans_rows = not is_in_row and style in ("first", "packed") and rng.random() < 0.6
        row = {"first": "row", "packed": "row * width"}.get(style, "row * other + flag")
        if spans_rows:
            text.pointer(to, f"{target} + flag")
        if not is_in_row:
            text.loop("row", "rows")
        if not spans_rows:
            text.pointer(to, f"{target} + {row}")
        is_unaligned = rng.random() < 0.3
        text.pointer(source, f"{sources[0]} + row * pitch" + " + flag" * is_unaligned)
        if is_unaligned:
            text.call("LoadUnAlignPre", "loaded", source)
        text.let(left, "width")
        if style != "first":
            text.loop("i", text.ceiling("width"))
            text.let(before, left)
            text.update_mask(left)
        place, count = (source, "1") if style == "first" else (f"{source} + i * 64", f"{before} - {left}")
        text.call(*("LoadUnAlign", "a", "loaded") if is_unaligned else ("LoadAlign", "a"), place)
        if style == "each":
            text.call("Store", f"{to} + i * step", "a", count)
        else:
            text.advance("StoreUnAlign", to, to, "a", "held", count)
        if rng.random() < 0.1:
            text.barrier(*rng.choice(BARRIERS))
        while text.depth > depth + (not is_in_row and not spans_rows):
            text.close()
        if style != "each" and rng.random() < 0.95:
            text.advance("StoreUnAlignPost", to, to, "held", "0")
        while text.depth > depth:
            text.close()

    def body(self, sources, target, mask, registers):
        rng, text, (x, y) = self.rng, self.text, registers
        for register, source in zip(registers, sources, strict=False):
            options = {"dist": ("LoadDist", "DIST_BRC_B32")} if rng.random() < 0.1 else {}
            text.call("LoadAlign", register, source, **options)
        inner, outer = rng.choice([(mask, mask)] * 4 + [("every", mask), (mask, "every")])
        choice = rng.randrange(8)
        if len(sources) == 1:
            text.call("Adds", rng.choice([x, y]) if choice else x, x, "1", inner)
            text.call("Duplicate", y, "5")
            x = y if choice == 1 else x
        elif choice == 0:
            text.compare("less", x, y, inner)
            text.call("Select", x, y, x, "less")
        elif choice == 1:
            text.call("Interleave", x, y, x, y)
        else:
            text.call("And" if choice == 2 else "Xor", x, x, y, inner)
        if rng.random() < 0.1:
            text.barrier(*rng.choice(BARRIERS))
        options = {"dist": ("StoreDist", "DIST_FIRST_ELEMENT_B32")} if rng.random() < 0.1 else {}
        text.call("StoreAlign", target, x, outer, **options)


def source_of(seed, language=Python):
    """A function `nest<seed>(p, q, r, *PARAMETERS)` of three int32 pointers."""
    writer = Writer(seed, language())
    writer.write()
    return writer.text.source(f"nest{seed}")
