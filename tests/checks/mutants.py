"""Deleting synchronisation from kernels, one piece at a time.

Each piece is made to depend on a number in spare bits of `Chip.ctrl`, so all mutants share one compilation.
"""

import ast
import inspect
from collections import Counter
from dataclasses import replace
from types import CodeType, FunctionType
from typing import NamedTuple

import vreg
from vreg.emit.emitter import emitter
from vreg.native.context import intrinsic

SHIFT = 16
PAIRED = {"SetFlag": "flags", "WaitFlag": "flags", "Lock": "mutex", "Unlock": "mutex"}
SINGLE = ("sync", "PipeBarrier", "SyncAll", "LocalMemBar", "FreeTensor", "DataCacheCleanAndInvalid")
QUEUES = ("TQue", "TQueBind", "queue")


@intrinsic
def chosen():
    """It is read from the launch, since a new TPipe resets the register."""
    return emitter().core.launch.ctrl >> SHIFT & 0xFFFF


def choosing(number, chip):
    """Options under which the mutant of this number runs. There is none with the number 1."""
    return vreg.options(chip=replace(chip, ctrl=chip.ctrl | number << SHIFT))


class MutableQueue(NamedTuple):
    """Its mutant enqueues a tensor as soon as it is allocated, so that EnQue and DeQue order nothing new."""

    inner: vreg.TQueBind
    number: int

    def AllocTensor(self, dtype):
        tensor = self.inner.AllocTensor(dtype)
        if chosen() == self.number:
            self.inner.EnQue(tensor)
        return tensor

    def EnQue(self, tensor):
        if chosen() != self.number:
            self.inner.EnQue(tensor)

    def DeQue(self, dtype):
        return self.inner.DeQue(dtype)

    def FreeTensor(self, tensor):
        self.inner.FreeTensor(tensor)


def called(node):
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else None


def expression(text, like):
    node = ast.parse(text, mode="eval").body
    for each in ast.walk(node):
        ast.copy_location(each, like)
    return node


class Mutator(ast.NodeTransformer):
    def __init__(self):
        self.numbers, self.seen, self.function = {}, Counter(), ""

    def number(self, text, shared=False):
        name = f"{self.function}: {text}"
        self.seen[name] += not shared
        name += f" #{self.seen[name]}" * (self.seen[name] > 1)
        return self.numbers.setdefault(name, len(self.numbers) + 2)

    def visit_FunctionDef(self, node):
        self.function = node.name
        return node if node.name == "sync" else self.generic_visit(node)

    def visit_Expr(self, node):
        name = called(node.value)
        if name in PAIRED:
            number = self.number(f"{PAIRED[name]} {ast.unparse(node.value.args[0])}", shared=True)
        elif name in SINGLE:
            number = self.number(ast.unparse(node))
        else:
            return self.generic_visit(node)
        return ast.copy_location(ast.If(expression(f"chosen_mutant() != {number}", node), [node], []), node)

    def visit_Assign(self, node):
        targets, values = (getattr(each, "elts", [each]) for each in (node.targets[0], node.value))
        for target, value in zip(targets, values, strict=False):
            value.variable = ast.unparse(target)
        return self.generic_visit(node)

    def visit_Call(self, node):
        self.generic_visit(node)
        if called(node) == "InitBuffer" and len(node.args) == 3:
            node.args[0] = expression(f"{ast.unparse(node.args[0])}.inner", node)
        if called(node) not in QUEUES:
            return node
        number = self.number(f"EnQue and DeQue of {node.variable}")
        node.args[3 if called(node) == "queue" else -1 :] = [ast.Constant(8)]  # the depth
        return expression(f"MutableQueue({ast.unparse(node)}, {number})", node)

    def install(self, module, monkeypatch):
        """Swap the code of the module's functions for code that can be mutated."""
        tree = ast.fix_missing_locations(self.visit(ast.parse(inspect.getsource(module))))
        monkeypatch.setitem(vars(module), "chosen_mutant", chosen)
        monkeypatch.setitem(vars(module), "MutableQueue", MutableQueue)
        for code in compile(tree, module.__file__, "exec").co_consts:
            if isinstance(code, CodeType):
                holder = vars(module).get(code.co_name)
                function = inspect.unwrap(getattr(holder, "kernel", holder))
                if isinstance(function, FunctionType):
                    monkeypatch.setattr(function, "__code__", code)


def survivors(modules, runs, monkeypatch):
    """The number of mutants, and the names of those that none of `runs`, a list of (chip, call), catches."""
    mutator = Mutator()
    for module in modules:
        mutator.install(module, monkeypatch)
    for chip, call in runs:
        with choosing(1, chip):
            call()

    def is_caught(name, number):
        for chip, call in runs:
            try:
                with choosing(number, chip):
                    call()
            except (vreg.Race, vreg.HazardWarning):
                return True
            except vreg.SyncFault:  # for a queue's mutant, that would be the doing of its early EnQue
                if "FreeTensor" in name:
                    return True
        return False

    return len(mutator.numbers), {
        name for name, number in mutator.numbers.items() if not is_caught(name, number)
    }
