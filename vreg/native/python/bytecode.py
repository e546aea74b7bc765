"""Numba's translation of bytecode into blocks, adapted. Importing this module imports Numba."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, SimpleNamespace
from typing import Any

from numba.core import bytecode, byteflow, errors, interpreter, ir

from vreg.native.context import NeedsInterpreter


class _Interpreter(interpreter.Interpreter):
    def blocks_of(self, code: bytecode.ByteCode) -> dict[int, Any]:
        """Numba's `interpret`, without its dominators, which take quadratic memory, and its rewrites."""
        _skip_caches(code)
        self.strings = dict(_disguise_strings(code))
        flow = byteflow.Flow(code)
        flow.run()
        order = [byteflow.AdaptCFBlock(info, label) for label, info in sorted(flow.block_infos.items())]
        self.bytecode, self.dfa = code, byteflow.AdaptDFA(flow)
        self.cfa = SimpleNamespace(graph=flow.cfgraph, backbone=(), iterliveblocks=order.__iter__)
        self.scopes = [ir.Scope(parent=ir.Scope(parent=None, loc=self.loc), loc=self.loc)]
        self.current_block: Any = None
        self.current_block_offset = self.dfainfo = None
        self.active_exception_entries = ()
        self.syntax_blocks: list[Any] = []
        for instruction, operands in self._iter_inst():
            self._dispatch(instruction, operands)
        return dict(sorted(self.blocks.items()))

    def _insert_outgoing_phis(self) -> None:
        """Done before the clean-up, so that it sees every use."""

    def _remove_unused_temporaries(self) -> None:
        super()._insert_outgoing_phis()
        _keep_shared_temporaries(self.current_block)
        super()._remove_unused_temporaries()

    def _grow(self, operation: str, target: str, **added: str) -> None:
        """Python builds a long or starred display in place. Here each step makes a new value."""
        operands = {name: self.get(variable) for name, variable in added.items()}
        grown = ir.Expr(operation, self.loc, target=self.get(target), **operands)
        self.current_block.append(ir.Assign(grown, self.current_scope.get(target), self.loc))

    def op_LIST_APPEND(self, inst: Any, target: str, value: str, **unused: str) -> None:
        self._grow("append", target, value=value)

    def op_LIST_EXTEND(self, inst: Any, target: str, value: str, **unused: str) -> None:
        self._grow("extend", target, value=value)

    op_SET_ADD, op_SET_UPDATE = op_LIST_APPEND, op_LIST_EXTEND

    def op_MAP_ADD(self, inst: Any, target: str, key: str, value: str, **unused: str) -> None:
        self._grow("add_keyword", target, key=key, value=value)

    def op_BUILD_TUPLE(self, inst: Any, items: list[str], res: str) -> None:
        operation, conversion = self.strings.get(inst.offset, ("build_tuple", ""))
        self.store(ir.Expr(operation, self.loc, items=list(map(self.get, items)), conversion=conversion), res)

    def op_LIST_TO_TUPLE(self, inst: Any, const_list: str, res: str) -> None:
        self.store(ir.Expr("list_to_tuple", self.loc, value=self.get(const_list)), res)


def _skip_caches(code: bytecode.ByteCode) -> None:
    """In Python 3.11 most of the bytecode is room for inline caches, which Numba would step through."""
    kept = [inst for inst in code.table.values() if inst.opname != "CACHE"]
    if len(kept) < len(code.table):
        for inst, following in itertools.pairwise(kept):
            inst.next = following.offset  # a jump has no cache, so its target stays the same
        code.table = {inst.offset: inst for inst in kept}


def _disguise_strings(code: bytecode.ByteCode) -> Iterator[tuple[int, tuple[str, str]]]:
    """Numba knows only the plainest f-strings. Each of their steps uses the stack as BUILD_TUPLE does."""
    for offset, inst in code.table.items():
        if inst.opname == "BUILD_STRING":
            yield offset, ("build_string", "")
        elif inst.opname in ("FORMAT_VALUE", "CONVERT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC"):
            flags = inst.arg if inst.opname.endswith("VALUE") else 4 * inst.opname.endswith("SPEC")
            yield offset, ("format", ("", "s", "r", "a")[flags & 3])
            inst.arg = 1 + (flags >> 2)
        else:
            continue
        inst.opname = "BUILD_TUPLE"


def _keep_shared_temporaries(block: Any) -> None:
    """Numba folds `$t = x; w = $t` into `w = x` even if `$t` is read again, as after `w := x`. Part them."""
    moves = [
        (index, each)
        for index, each in enumerate(block.body)
        if type(each) is ir.Assign and type(each.value) is ir.Var and each.value.is_temp
    ]
    mentions = Counter(_names(block.body, []) if moves else ())
    for index, each in reversed(moves):
        if mentions[each.value.name] > 2:
            gap = ir.Assign(ir.Const(None, each.loc), block.scope.make_temp(each.loc), each.loc)
            block.body.insert(index, gap)


def _names(nodes: Iterable[object], found: list[str]) -> list[str]:
    """Append the name of each variable in `nodes`. It is quicker than Numba's `list_vars`."""
    for node in nodes:
        if isinstance(node, ir.Var):
            found.append(node.name)
        elif isinstance(node, ir.Expr):
            _names(node._kws.values(), found)
        elif isinstance(node, ir.Stmt):
            _names(vars(node).values(), found)
        elif isinstance(node, (list, tuple)):
            _names(node, found)
    return found


def uses_and_definitions(block: Any) -> tuple[set[str], set[str]]:
    """The variables that a block reads before it assigns them, and those that it assigns."""
    used: set[str] = set()
    defined: set[str] = set()
    for each in block.body:
        is_assignment = type(each) is ir.Assign
        for name in _names([each.value if is_assignment else each], []):
            if name not in defined:
                used.add(name)
        if is_assignment:
            defined.add(each.target.name)
    return used, defined


def translate(code: CodeType) -> dict[int, Any]:
    """Blocks of Numba IR by label, in the order of the bytecode."""
    if code.co_exceptiontable:
        raise NeedsInterpreter(f"{code.co_name} uses try, with, yield or a comprehension; a kernel cannot")
    # Globals and closure variables are looked up when lowering, so this stand-in needs none.
    cells = tuple(CellType(None) for _ in code.co_freevars)
    try:
        identity = bytecode.FunctionIdentity.from_function(FunctionType(code, {}, closure=cells))
        return _Interpreter(identity).blocks_of(bytecode.ByteCode(identity))
    except (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError, AssertionError) as error:
        cause = str(error).partition("\n")[0]
        raise NeedsInterpreter(f"{code.co_name} uses Python that cannot be compiled: {cause}") from None
