"""Turns the body of a published timing case into a vreg vector function.

A body records instructions, registers and addresses, but no scalars, values or buffer bases. So scalars
are 1, memory is zero, and every buffer starts on the first bank.
"""

import functools
import itertools
import re
from typing import Any

import ml_dtypes
import numpy as np

import vreg
from vreg import Reg
from vreg.emit.table import TABLE
from vreg.numerics.conversions import TARGETS, choices

Node = dict[str, Any]

BANK_ROW = 512
# Some cases name more memory than the UB has. Addresses wrap here, which keeps their banks.
SPAN = 224 * 1024
ARENA = SPAN + 16 * 1024

# The operands of each op. Upper case is written and lower case read: V a vector register, M a mask, U an
# unaligned-access state. p is the governing mask, a the address, s a scalar, and n a post-update stride.
FORMS = {
    "Abs Neg Relu Exp Ln Log Log2 Log10 Sqrt Not Squeeze Truncate Cast Histograms DuplicateLane": "Vvp",
    "ReduceSum ReduceMax ReduceMin ReduceSumDataBlock ReduceMaxDataBlock ReduceMinDataBlock": "Vvp",
    "PairReduceElem": "Vvp",
    "Add Sub Mul Div Max Min Prelu And Or Xor ShiftLeft ShiftRight Select": "Vvvp",
    "MulAddDst MulDstAdd AbsSub ExpSub": "Vvvp",
    "Adds Muls Maxs Mins LeakyRelu Axpy ShiftLefts ShiftRights MulsCast": "Vvsp",
    "Compare": "Mvvp",
    "Compares": "Mvsp",
    "Duplicate Arange": "Vs",
    "DuplicateMasked": "Vsp",
    "Move Pack UnPack": "Vv",
    "Unsqueeze": "Vp",
    "GatherRegister": "Vvv",
    "Interleave DeInterleave": "VVvv",
    "Mull": "VVvvp",
    "AddCarryOut SubCarryOut": "MVvvp",
    "AddC SubC": "MVvvmp",
    "NotMask": "Mmp",
    "AndMask OrMask XorMask SelectMask": "Mmmp",
    "PackMask UnPackMask": "Mm",
    "InterleaveMask DeInterleaveMask": "MMmm",
    "MaskGenWithRegTensor": "Mv",
    "CreateMask UpdateMask MoveMask": "M",
    "LoadAlign": "Van",
    "LoadMask": "Man",
    "LoadAlignBlocks": "Vasp",
    "LoadUnAlignPre": "Ua",
    "LoadUnAlign": "VUan",
    "Load": "Va",
    "Gather GatherB": "Vavp",
    "StoreAlign": "avnp",
    "StoreMask": "amn",
    "StoreAlignBlocks": "avsp",
    "StoreUnAlign": "avUs",
    "StoreUnAlignMask": "amU",
    "StoreUnAlignPost": "aus",
    "Store": "av",
    "Scatter": "avvp",
}
FORM = {op: form for ops, form in FORMS.items() for op in ops.split()}
# Ops that the cases name otherwise than the vendor's interface does.
RENAMED = {
    "DuplicateLane": "Duplicate",
    "DuplicateMasked": "Duplicate",
    "GatherRegister": "Gather",
    "AddCarryOut": "Add",
    "SubCarryOut": "Sub",
    "LoadMask": "LoadAlign",
    "StoreMask": "StoreAlign",
    "LoadAlignBlocks": "LoadAlign",
    "StoreAlignBlocks": "StoreAlign",
    "StoreUnAlignMask": "StoreUnAlign",
    **{f"{op}Mask": op for op in ("Not", "And", "Or", "Xor", "Select", "Pack", "UnPack")},
    **{f"{op}Mask": op for op in ("Interleave", "DeInterleave")},
    **{f"Reduce{kind}DataBlock": f"Reduce{kind}WithDataBlock" for kind in ("Sum", "Max", "Min")},
}
ACCUMULATING = ("MulAddDst", "MulDstAdd", "Axpy", "Histograms")
MERGING = ("Add", "Max", "Min", "DuplicateMasked", "DuplicateLane")
FAMILIES = {
    "AddCarryOut": "Add.carry",
    "SubCarryOut": "Sub.carry",
    "GatherRegister": "Gather.reg",
    "LoadAlignBlocks": "LoadAlign.block",
    "StoreAlignBlocks": "StoreAlign.block",
    "StoreUnAlignMask": "StoreUnAlign.mask",
    "InterleaveMask": "Interleave.mask",
    "DeInterleaveMask": "DeInterleave.mask",
}
# The destination's and the sources' types, where there is no choice.
FIXED_TYPES = {"MulsCast": ("f2", "f4"), "Histograms": ("u2", "u1")}
DISTS = {
    "LoadAlign": Reg.LoadDist,
    "StoreAlign": Reg.StoreDist,
    "LoadMask": Reg.MaskDist,
    "StoreMask": Reg.MaskDist,
}
KINDS = {"f": "float", "s": "int", "u": "uint", "b": "uint", "bf": "bfloat"}


def run_case(case: Node) -> None:
    """Calls the case's vector function once. Its values mean nothing, so it runs without checks."""
    writer = _Writer(case)
    with vreg.options(checks=False, chip=vreg.Chip(poison=0)):
        _compile(writer.source)(np.zeros(ARENA, np.uint8), tuple(writer.numbers))


@functools.cache
def _compile(source: str) -> Any:
    scope = {"np": np, "ml_dtypes": ml_dtypes, "vreg": vreg, "Reg": Reg, "__name__": "case"}
    exec(compile(source, "<case>", "exec"), scope)
    return vreg.vf(scope["body"])


def _dtype(text: str) -> np.dtype[Any]:
    match = re.fullmatch(r"(bf|[fsub])p?(8|16|32|64)", text)
    if not match:
        raise ValueError(f"unknown dtype {text!r}")
    name = KINDS[match[1]] + match[2]
    return np.dtype({"float8": "float8_e4m3fn", "float64": "uint64"}.get(name, name))


def _spelled(dtype: np.dtype[Any]) -> str:
    return f"{'np' if hasattr(np, dtype.name) else 'ml_dtypes'}.{dtype.name}"


def _supported(name: str, dtype: np.dtype[Any], family: str = "") -> np.dtype[Any]:
    """The nearest type that the instruction has."""
    overloads = TABLE[name].overloads
    known = next((one for one in overloads if one.family == family), overloads[0]).dtypes
    kinds = "ui" if dtype.kind == "u" else "iu" if dtype.kind == "i" else "f"
    sizes = sorted((1, 2, 4), key=lambda size: abs(size - dtype.itemsize))
    nearby = (f"{kind}{size}" for size in sizes for kind in kinds + "fui" if (kind, size) != ("f", 1))
    return next(each for each in (dtype, *map(np.dtype, nearby)) if each in known)


def operations(body: list[Node], trips: tuple[int, ...] = ()) -> Any:
    for node in body:
        if "loop" in node:
            yield from operations(node["body"], (*trips, node["loop"]))
        else:
            yield node, trips


class _Writer:
    """The function's source. Trip counts and strides are its `numbers`, so cases of one shape share it."""

    def __init__(self, case: Node) -> None:
        self.numbers: list[int] = [0]
        self.registers: dict[tuple[str, str], str] = {}
        self.is_mask: dict[str, bool] = {}
        self.declarations: list[str] = []
        self.bases = self.lay_out(case)
        lines = list(self.block(case["body"], 0))
        self.source = "\n    ".join(["def body(ub, numbers):", *self.declarations, *lines, "pass"])

    def lay_out(self, case: Node) -> dict[str, int]:
        sizes = dict.fromkeys(case["buffers"], 0)
        for node, trips in operations(case["body"]):
            if memory := node.get("mem"):
                steps = zip(memory["strides"], trips, strict=False)
                end = memory["offset"] + sum(abs(stride or 0) * (count - 1) for stride, count in steps)
                sizes[memory["buf"]] = max(sizes.get(memory["buf"], 0), (end // BANK_ROW + 2) * BANK_ROW)
        return dict(zip(sizes, itertools.accumulate(sizes.values(), initial=0), strict=False))

    def number(self, value: int, depth: int) -> str:
        if len(self.numbers) > 24 or not depth:
            return str(int(value))
        self.numbers.append(int(value))
        return f"numbers[{len(self.numbers) - 1}]"

    def block(self, body: list[Node], depth: int) -> Any:
        for index, node in enumerate(body):
            if "loop" not in node:
                yield self.statement(node, body[index + 1 :], depth)
                continue
            # The published counts are constants, so the compiler removes a loop of one trip.
            trips = f"vreg.unroll({self.number(node['loop'], 1)}, {int(node.get('unroll') or 1)})"
            yield f"for i{depth} in {'(0,)' if node['loop'] == 1 else trips}:"
            yield from (f"    {line}" for line in [*self.block(node["body"], depth + 1), "pass"])

    def register(self, name: str, kind: str) -> str:
        """Case names never reach the source. A name that no op writes stands for a value that is ready."""
        if (name, kind) not in self.registers:
            self.registers[name, kind] = f"r{len(self.registers)}"
            made = "RegTensor(np.uint8)" if kind == "RegTensor" else f"{kind}()"
            self.declarations.append(f"{self.registers[name, kind]} = Reg.{made}")
        return self.registers[name, kind]

    def address(self, memory: Node, depth: int, align: int, dtype: np.dtype[Any]) -> str:
        terms = [self.number(self.bases.get(memory["buf"], 0) + memory["offset"], depth)]
        terms += [f"i{k} * {self.number(stride or 0, depth)}" for k, stride in enumerate(memory["strides"])]
        return f"(ub + (({' + '.join(terms)}) % {SPAN} & {-align})).ReinterpretCast({_spelled(dtype)})"

    def statement(self, node: Node, later: list[Node], depth: int) -> str:
        if node["op"] == "LocalMemBar":
            kinds = [Reg.MemType[f"VEC_{kind.upper()}"] for kind in node["order"].split("_")]
            return f"Reg.LocalMemBar(Reg.{kinds[0]}, Reg.{kinds[-1]})"
        op, form = self.form(node)
        name, types = RENAMED.get(op, op), _types(op, node, form)
        labels = self.labels(node, op, form)
        memory = node.get("mem") or {"buf": "", "offset": 0, "strides": []}
        operands = [_spelled(types[0])] if op.endswith("InterleaveMask") else []
        for letter, label, dtype in zip(form, labels, types, strict=True):
            if letter in "Vv":
                operands.append(f"{self.register(label, 'RegTensor')}.view({_spelled(dtype)})")
            elif letter in "Mmp":
                operands.append(self.register(label, "MaskReg"))
            elif letter in "Uu":
                operands.append(self.register("u", f"UnalignRegFor{'Load' if 'Load' in op else 'Store'}"))
            elif letter == "a":
                operands.append(self.address(memory, depth, _alignment(op, node, dtype), dtype))
            elif letter == "s":
                operands.append("0" if op == "StoreUnAlignPost" else "1")
            elif memory.get("post_update"):
                operands.append(str(_stride(memory, later) // (1 if "Mask" in op else dtype.itemsize)))
        if form == "M":
            count, first = (", 1 << 30", "[0]") if op == "UpdateMask" else ("", "")
            return f"{operands[0]} = Reg.{name}({_spelled(types[0])}{count}){first}"
        return f"Reg.{name}({', '.join(operands + _keywords(op, node, types))})"

    def labels(self, node: Node, op: str, form: str) -> list[str]:
        """The case's name for each register operand; "" where it gives none."""
        dst, src = ([label for label in node.get(key, []) if label != "u"] for key in ("dst", "src"))
        masks = [label for label in src if self.is_mask.get(label, "v" not in form)]
        vectors = [label for label in src if label not in masks]
        if op in ACCUMULATING and len(vectors) > form.count("v") and dst[0] in vectors:
            vectors.remove(dst[0])  # the instruction reads it in any case
        governing = node.get("mask") or (masks.pop() if "p" in form and len(masks) > form.count("m") else "")
        supply = {"V": dst, "M": dst, "v": vectors, "m": masks, "p": [governing]}
        labels = [supply[letter].pop(0) if supply.get(letter) else "" for letter in form]
        self.is_mask |= {
            label: letter == "M" for letter, label in zip(form, labels, strict=True) if letter in "VM"
        }
        return [label or (f" {place}" if form[place] in "VM" else "") for place, label in enumerate(labels)]

    def form(self, node: Node) -> tuple[str, str]:
        """The op that the node stands for, which its operands may refine, and its operands."""
        op, src = node["op"], node.get("src", [])
        if op in ("Duplicate", "DuplicateMasked"):
            op = "DuplicateLane" if src else "DuplicateMasked" if "mask" in node else "Duplicate"
        elif f"{op}Mask" in RENAMED and src and self.is_mask.get(src[0]):
            op += "Mask"
        if op not in FORM:
            raise ValueError(f"unknown op {op!r}")
        if "INTLV" in node.get("dist", ""):
            return op, "VVan" if op == "LoadAlign" else "avvp"
        return op, "Vvp" if op == "Move" and "mask" in node else FORM[op]


def _stride(memory: Node, later: list[Node]) -> int:
    """The bytes to the next access through the same pointer."""
    for node in later:
        if (other := node.get("mem")) and other["buf"] == memory["buf"] and other.get("post_update"):
            return int(other["offset"] - memory["offset"])
    return 256


def _alignment(op: str, node: Node, dtype: np.dtype[Any]) -> int:
    dist = node.get("dist", "")
    if dist.startswith(("BRC", "FIRST")):
        return int(dist.rpartition("B")[2]) // 8
    if op == "StoreUnAlignMask":
        return 32 // dtype.itemsize
    return dtype.itemsize if "UnAlign" in op or op in ("Load", "Store") else 32


def _types(op: str, node: Node, form: str) -> list[np.dtype[Any]]:
    """The element type of each operand."""
    source, _, target = node.get("dtype", "f32").partition(">")
    dtype, name = _dtype(source), RENAMED.get(op, op)
    if op == "Cast":
        dtype = dtype if dtype in TARGETS else np.dtype(np.int64)
        wanted = [_dtype(target)] if target else map(np.dtype, ("f2", "f4", "u2", "u1"))
        return [next((each for each in wanted if each in TARGETS[dtype]), TARGETS[dtype][-1]), dtype, dtype]
    if op in FIXED_TYPES:
        return [np.dtype(FIXED_TYPES[op][place > 0]) for place in range(len(form))]
    if op in ("Pack", "UnPack"):
        size = min(max(dtype.itemsize, 2), 4) if op == "Pack" else min(dtype.itemsize, 2)
        return [np.dtype(f"u{size // 2 if op == 'Pack' else size * 2}"), np.dtype(f"u{size}")]
    if op in ("Interleave", "DeInterleave") and dtype.itemsize == 8:
        dtype = np.dtype("u4")  # the 64-bit form needs register pairs, which the cases cannot name
    if op == "ExpSub":
        return [np.dtype("f4"), *[np.dtype("f2" if dtype.itemsize == 2 else "f4")] * 3]
    if (
        "mem" in node
        and (bits := re.search(r"_B(8|16|32)$", node.get("dist", "")))
        and "PACK" not in node["dist"]
    ):
        dtype = dtype if dtype.itemsize * 8 == int(bits[1]) else _dtype(f"u{bits[1]}")
    typed = op not in ("Gather", "LoadMask", "StoreMask") and (
        "v" in form.lower() or "a" in form or form == "M"
    )
    dtype = _supported(name, dtype, FAMILIES.get(op, name)) if typed or "Interleave" in op else dtype
    types = [dtype] * len(form)
    if op in ("Gather", "Scatter"):
        types[2] = np.dtype("u2" if dtype.itemsize < 4 else "u4")
        types[0] = np.dtype("u2") if op == "Gather" and dtype.itemsize == 1 else dtype
    elif op in ("GatherB", "GatherRegister"):
        types[2] = np.dtype("u4" if op == "GatherB" else f"u{dtype.itemsize}")
    elif op in ("ShiftLeft", "ShiftRight"):
        types[2] = np.dtype(f"i{dtype.itemsize}")
    elif op.startswith("ReduceSum") and dtype.kind in "iu" and dtype.itemsize == 2:
        types[0] = np.dtype(f"{dtype.kind}4")
    return types


def _keywords(op: str, node: Node, types: list[np.dtype[Any]]) -> list[str]:
    merges = bool(node.get("merge"))
    if op == "Cast":
        rounding = (*choices(types[1], types[0]).rounding, vreg.RoundMode.CAST_NONE)[0]
        mode = f"Reg.MaskMergeMode.{'MERGING' if merges else 'ZEROING'}"
        return [f"trait=Reg.CastTrait(Reg.RegLayout.ZERO, Reg.SatMode.NO_SAT, {mode}, vreg.{rounding})"]
    if op == "MaskGenWithRegTensor":
        return ["offset=0"]
    if op == "Histograms":
        return ["mode=Reg.HistogramsBinType.BIN0", "type=Reg.HistogramsType.FREQUENCY"]
    if op == "Truncate":
        return ["roundMode=vreg.RoundMode.CAST_RINT"]
    if op.endswith("Blocks"):
        return ["dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY"]
    if node.get("dist") and op in DISTS:
        return [f"dist=Reg.{DISTS[op]['DIST_' + node['dist']]}"]
    return ["mode=Reg.MaskMergeMode.MERGING"] if merges and op in MERGING else []
