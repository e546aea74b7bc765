"""A C++ file as compiled for one function, and the units that this process has loaded."""

import re
import weakref
from collections.abc import Mapping
from typing import NamedTuple

from vreg.cpp.declarations import ELEMENTS, forms
from vreg.cpp.ir import shaping, waits
from vreg.cpp.ir.debug import CallFrame
from vreg.cpp.ir.module import Module
from vreg.dtypes import DType
from vreg.faults import NotModelled
from vreg.native.syntax import LOCAL, readable, source_name, split

FIRST_ARGUMENT = re.compile(rb"\w*\s*(?:<[^()]*>)?\s*\(\s*(?:this->)?\*?([\w.>\[\]-]+)\s*[,)]")


class Leaf(NamedTuple):
    """One number or pointer among an entry point's arguments. A struct has one for each field."""

    name: str  # of its value in the IR
    parameter: int  # data members are numbered after the parameters
    dtype: DType | None  # None for a pointer to anything else than an element type
    is_pointer: bool


class Unit:
    """gaps:    the message for each statement that was left out, since it needs what vreg lacks.
    sources: the text of the user's files. It is not cached, but given on loading.
    """

    def __init__(self, module: Module, digest: str, gaps: list[str]) -> None:
        self.module, self.digest, self.gaps = module, digest, gaps
        self.sources: Mapping[str, bytes] = {}
        self.marks: dict[tuple[str, str], int] = {}  # by function and block: see `vreg.cpp.coverage`
        self.is_kernel = shaping.KERNEL in module.target
        self.is_vector_function = shaping.VECTOR_FUNCTION in module.target
        issued = {
            int(each)
            for text in module.texts.values()
            for each in re.findall(r"@vreg_issue\(i32 \D*(\d+)", text)
        }
        self.waits_for_cores = any(forms()[number].overload.waits_for_cores for number in issued)
        scalar = (name for name in module.texts if name not in module.blocks_of_threads and self.is_kernel)
        names_threads = any(forms()[number].name in ("GetThreadIdx", "GetThreadNum") for number in issued)
        self.is_pure_simt = names_threads and not module.blocks_of_threads
        loops = {x: waits.find(module, x) for x in scalar if not self.is_pure_simt}
        self.waits = {name: found for name, found in loops.items() if found}

    def leaves(self, function: str) -> list[Leaf]:
        found = re.findall(rf"({LOCAL}) = call [^@\n]*@vreg_argument\((.*)\)", self.module.texts[function])
        fields = {name: list(map(int, re.findall(r" (-?\d+)", arguments))) for name, arguments in found}
        return [
            Leaf(name, parameter, None if code < 0 else ELEMENTS[code], bool(is_pointer))
            for name, (parameter, code, is_pointer) in fields.items()
        ]

    def parameter_names(self) -> list[str]:
        """As the user's function has them. A struct may be passed in parts, which share a name."""
        declared = (each.rpartition(" ")[2] for each in split(self.module.target.rpartition(") ")[0]))
        names = [source_name(each) or each for each in declared if each.startswith("%") and each != "%this"]
        return list(dict.fromkeys(names))

    def require_usable(self, name: str) -> None:
        variable = self.module.variables[name]
        if variable.value is None and name not in self.module.texts:
            raise NotModelled(f"the function needs {readable(name)}, and vreg has no definition of that")
        if not (variable.is_constant or self.is_kernel):
            raise NotModelled(
                f"vreg does not model {readable(name)}, a global that changes, outside a kernel"
            )

    def first_argument(self, call: CallFrame) -> str:
        """How the source spells it, which is the name that reports give to a buffer."""
        lines = self.sources.get(call.line.filename, b"").split(b"\n", call.line.lineno - 1)
        found = FIRST_ARGUMENT.match(lines[-1], max(call.column - 1, 0))
        return found[1].decode() if found else ""


LOADED: weakref.WeakValueDictionary[str, Unit] = weakref.WeakValueDictionary()
