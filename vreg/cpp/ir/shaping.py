"""From clang's unoptimised IR to the few functions that vreg compiles, its routines.

Small functions are inlined, and variables become SSA values. A function stays a routine if it opens a
vector scope, or if it is long: it is then compiled once, and only when it is first called. No pass runs
that could build on a mistake in the C++.

Before that, each new variable is filled with the result of `vreg_undefined()`, which no pass can fold.
So `int z; if (c) z = 1;` becomes a phi of 1 and an undefined value, where LLVM's `undef` would become 1.
"""

import re
from collections import Counter
from typing import NamedTuple

import llvmlite.binding as llvm

from vreg.cpp.ir.bounds import with_bounds
from vreg.cpp.ir.layout import Layout
from vreg.native import engine
from vreg.native.syntax import GLOBAL, LOCAL, simplified

DEFINITION = re.compile(rf"^define [^\n]*?({GLOBAL})\(([^\n]*)\{{\n((?:(?!\}}).*\n)*+)\}}", re.MULTILINE)
CALL = re.compile(rf"call [^\n@]*({GLOBAL})\(")
ENTRY, KERNEL, VECTOR_FUNCTION, SIMT = (f'section "vreg,{x}"' for x in ("entry", "kernel", "vf", "simt"))
REGISTER_TYPE = re.compile(r"AscendC::Reg::(RegTensor|MaskReg|UnalignReg|AddrReg)\b")
# Registers have no address, so a function that is given one must be inlined. These are mangled names, and
# the alignment of an object that holds a register.
TAKES_REGISTERS = re.compile(r"9RegTensor|7MaskReg|10UnalignReg|7AddrReg|align (32|256) dereferenceable")
NARROWING = re.compile(r"trunc (i\d+) (\S+) to (i\d+)(,.*)?\n  (%anyext\d*) = ([sz]ext)")
LIBRARY = re.compile(r"@_ZZ?NK?(7AscendC|4vreg|St)")
LIBRARY_WEIGHT = 10  # its lines mostly hand operands over, and vanish
LONG = 2500  # lines of unoptimised IR
SUPPORT = """
declare i8 @vreg_undefined() memory(none) nounwind willreturn
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @vreg_enter(i32)
declare void @vreg_leave()
"""


class _Outline(NamedTuple):
    head: str
    lines: int
    callees: list[str]


def shape(code: str, target: str) -> str:
    """The module with only its entry points and its routines left. `target` is what the entries call."""
    layout, code = Layout(code), with_bounds(code)
    code = DEFINITION.sub(
        lambda each: _bracket(each[0], each[2], _mark_narrowed(_mark_undefined(each[3], layout))), code
    )
    for call in set(re.findall(r"call (i\d+ @vreg_narrowed_\w+\(i\d+)", code)):
        code += f"declare {call}) memory(none) nounwind willreturn\n"
    for declaration in SUPPORT.strip().splitlines():
        name = re.escape(re.findall(GLOBAL, declaration)[0])
        code = re.sub(rf"^declare [^\n@]*{name}\(.*$", "", code, flags=re.MULTILINE)
    groups = re.compile(r"^attributes #\d+ = .*$", re.MULTILINE)
    code = groups.sub(lambda group: re.sub(r" (noinline|optnone|alwaysinline)\b", "", group[0]), code)
    outlines = {
        each[1]: _Outline(each[1] + each[2], each[3].count("\n"), CALL.findall(each[3]))
        for each in DEFINITION.finditer(code)
    }
    return _inline(code + SUPPORT, _routines(outlines, target))


def _mark_undefined(body: str, layout: Layout) -> str:
    types = dict(re.findall(rf"({LOCAL}) = alloca (.*?)(?:, i64 %\S+)?, align", body))

    def fill(start: re.Match[str]) -> str:
        name, type_ = start[1], types.get(start[1])
        if type_ is None or REGISTER_TYPE.search(type_):
            return ""
        marker = f'%"{name[1:].strip(chr(34))}.undefined{start.start()}"'
        size = layout.size(simplified(layout.shortened(type_)))
        return (
            f"  {marker} = call i8 @vreg_undefined()\n"
            f"  call void @llvm.memset.p0.i64(ptr {name}, i8 {marker}, i64 {size}, i1 false)"
            f"{start[2] or ''}\n"
        )

    body = re.sub(r"^  call void @llvm\.lifetime\.end.*\n", "", body, flags=re.MULTILINE)
    return re.sub(
        rf"^  call void @llvm\.lifetime\.start.*ptr ({LOCAL})\)[^,\n]*(,.*)?\n", fill, body, flags=re.M
    )


def _mark_narrowed(body: str) -> str:
    """An implicit conversion that loses bits is legal. It is marked, in case its result becomes a count."""
    for label in re.findall(r"^(\S+):.*\n  call void @llvm\.ubsantrap\(i8 7\)", body, re.MULTILINE):
        body = re.sub(rf"br i1 \S+, (label \S+), label %{re.escape(label)}\b", r"br \1", body)
    return NARROWING.sub(r"call \3 @vreg_narrowed_\6_\1_\3(\1 \2)\4\n  \5 = \6", body)


def _bracket(definition: str, head: str, body: str) -> str:
    """Put the body of a `__simd_vf__` function between the calls that open and close a vector scope."""
    start = definition[: definition.index("\n") + 1]
    if VECTOR_FUNCTION not in head:
        return f"{start}{body}}}"
    scope = re.search(r"!dbg !(\d+)", head)
    location = f", !dbg !DILocation(line: 0, scope: !{scope[1]})" if scope else ""
    body = re.sub(r"^  ret .*?(, !dbg !\d+)?$", r"  call void @vreg_leave()\1\n\g<0>", body, flags=re.M)
    # After the allocas and before all else; the inliner hoists allocas only from the top of a function.
    first = re.search(r"^  (?!\S+ = alloca )", body, re.MULTILINE)
    assert first
    return (
        f"{start}{body[: first.start()]}  call void @vreg_enter(i32 1){location}\n{body[first.start() :]}}}"
    )


def _routines(outlines: dict[str, _Outline], target: str) -> set[str]:
    """The functions that are not inlined."""
    calls = Counter(callee for each in outlines.values() for callee in each.callees)
    kept: set[str] = set()
    inlined: dict[str, tuple[int, bool]] = {}  # what a call adds to its caller: lines, and register work
    path = list(outlines)
    started = set()
    while path:
        name = path[-1]
        head, lines, callees = outlines[name]
        waiting = [each for each in callees if each in outlines and each not in started]
        if name not in started:
            started.add(name)
            path += waiting
            continue
        path.pop()
        if name in inlined:
            continue
        parts = [inlined.get(each, (1, each in ("@vreg_declare", "@vreg_register"))) for each in callees]
        weight = LIBRARY_WEIGHT if LIBRARY.match(name) else lines + sum(size for size, _ in parts)
        has_registers = any(uses for _, uses in parts)
        opens_scope = VECTOR_FUNCTION in head or any("4vreg5ScopeC" in each for each in callees)
        opens_scope = opens_scope and "4vreg5ScopeC" not in name
        is_long = not has_registers and weight * max(calls[name] - 1, 1) >= LONG
        if SIMT in head or (
            (opens_scope or is_long)
            and name != target
            and ENTRY not in head
            and not TAKES_REGISTERS.search(head)
        ):
            kept.add(name)
        inlined[name] = (1, False) if name in kept else (weight, has_registers and not opens_scope)
    return kept


@engine.LOCK
def _inline(code: str, kept: set[str]) -> str:
    module = llvm.parse_assembly(code, llvm.create_context())
    names = {name[1:].strip('"') for name in kept}
    for function in module.functions:
        if not function.is_declaration:
            function.add_function_attribute("noinline" if function.name in names else "alwaysinline")
    passes = llvm.create_new_module_pass_manager()
    passes.add_internalize_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_sroa_pass()
    for _ in range(2):  # the second time, for calls through pointers that the first made constant
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_global_opt_pass()
        passes.add_sccp_pass()
    passes.add_sroa_pass()
    passes.add_aggressive_dce_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, engine.pass_builder())
    return str(module)
