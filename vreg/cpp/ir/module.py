"""One compiled C++ unit: its routines, read on demand, and its global variables."""

import re
from typing import NamedTuple

from vreg.cpp.ir import shaping, short_vectors, trips
from vreg.cpp.ir.debug import DebugInfo
from vreg.cpp.ir.layout import Layout
from vreg.native.syntax import (
    GLOBAL,
    PROMISES,
    UB_SPACE,
    Function,
    Operand,
    read_expression,
    read_function,
    simplified,
    split,
    typed,
)
from vreg.state.addresses import private_word


class Variable(NamedTuple):
    number: int  # of its object in private memory
    value: Operand | None  # None if it has no definition, and for a function whose address is taken
    is_constant: bool = True


class Module:
    """Reports leave out the lines of the files whose paths start with one of `hidden`."""

    def __init__(self, code: str, hidden: tuple[str, ...]) -> None:
        heads = {each[1]: each[2] for each in shaping.DEFINITION.finditer(code)}
        named = re.search(rf"^@vreg_target = [^\n]*?({GLOBAL})", code, re.MULTILINE)
        text = shaping.shape(code, named[1] if named else "")
        self.layout, self.debug = Layout(text), DebugInfo(text, hidden)
        self.texts = {each[1]: each[0] for each in shaping.DEFINITION.finditer(text)}
        self.entries = [name for name in self.texts if shaping.ENTRY in heads.get(name, "")]
        self.target = (
            heads.get(named[1], "") if named else ""
        )  # the parameters and attributes of that function
        self.blocks_of_threads = {name for name in self.texts if shaping.SIMT in heads.get(name, "")}
        self.static_arrays: dict[str, int] = {}  # the bytes of each array in the UB; 0 for the dynamic one
        self.variables: dict[str, Variable] = {}
        self.constructors: list[str] = []
        for name, rest in re.findall(rf"^({GLOBAL}) = (.*)$", text, re.MULTILINE):
            if name == "@llvm.global_ctors":
                self.constructors = re.findall(GLOBAL, rest)
            elif not name.startswith("@llvm."):
                self._declare(name, rest)
        initialisers = "".join(each.value.text for each in self.variables.values() if each.value)
        mentioned = re.findall(rf"({GLOBAL})(?![-\w.$(])", "".join(self.texts.values()) + initialisers)
        self.indirect = [name for name in dict.fromkeys(mentioned) if name in self.texts]
        for name in dict.fromkeys(mentioned):
            self.variables.setdefault(name, Variable(len(self.variables), None))
        self._functions: dict[str, Function] = {}

    def _declare(self, name: str, text: str) -> None:
        text = PROMISES.sub("", simplified(self.layout.shortened(text))) if ' c"' not in text else text
        kind, rest = re.findall(r"\b(global|constant) (.*)", text)[0]
        value = typed(split(self.layout.shortened(rest))[0])
        if f"addrspace({UB_SPACE}) {kind}" in text:  # its object holds the pointer to its buffer
            self.static_arrays[name] = self.layout.size(value.type) if value.text else 0
            kind, value = "global", Operand("i64", "0")
        self.variables[name] = Variable(
            len(self.variables), value if value.text else None, kind == "constant"
        )

    def function(self, name: str) -> Function:
        if name not in self._functions:
            function = read_function(self.layout.shortened(self.texts[name]))
            function = short_vectors.narrowed(function, self.layout)
            self._functions[name] = (
                trips.count_trips(function) if trips.TRIPS in self.texts[name] else function
            )
        return self._functions[name]

    def address_of(self, text: str) -> int:
        """The word for a global's name or a constant expression."""
        if text in self.variables:
            return private_word(self.variables[text].number)
        if not text.endswith(")"):
            return 0 if text == "null" else int(text)
        operation = read_expression(text)
        first, *others = (self.address_of(each.text) for each in operation.operands)
        if operation.opcode == "getelementptr":
            return first + self.layout.steps(operation)[0]
        return first + {"add": 1, "sub": -1}.get(operation.opcode, 0) * sum(others)

    def bytes_of(self, constant: Operand) -> bytes:
        return self.layout.encode(constant, self.address_of)
