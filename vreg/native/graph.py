"""A Python function's control-flow graph, from Numba's bytecode front end."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any

from vreg.faults import KernelError


@dataclass(frozen=True)
class Loop:
    last: int  # the highest label in the loop's text
    assigned: frozenset[str]


@dataclass(frozen=True)
class Graph:
    """Blocks of Numba IR by label. Labels follow the bytecode, so only loops jump backward."""

    blocks: dict[int, Any]
    live: dict[int, set[str]]
    loops: dict[int, Loop]
    parameters: tuple[str, ...]


def graph(function: FunctionType) -> Graph:
    code = function.__code__
    return _graph(code, code.co_filename)


@functools.lru_cache(maxsize=4096)
def _graph(code: CodeType, filename: str) -> Graph:
    """`filename` is part of the cache's key, since equal code objects may come from different files."""
    from numba.core import analysis, bytecode, errors, interpreter

    class Interpreter(interpreter.Interpreter):
        def _insert_outgoing_phis(self) -> None:
            """Done before the clean-up, so that it sees every use."""

        def _remove_unused_temporaries(self) -> None:
            super()._insert_outgoing_phis()
            _keep_shared_temporaries(self.current_block)
            super()._remove_unused_temporaries()

    # Globals and closure variables are looked up when lowering, so this stand-in needs none.
    cells = tuple(CellType(None) for _ in code.co_freevars)
    identity = bytecode.FunctionIdentity.from_function(FunctionType(code, {}, closure=cells))
    if code.co_exceptiontable:
        raise KernelError(f"{code.co_name} uses try, with, yield or a comprehension; a kernel cannot")
    try:
        translated = Interpreter(identity).interpret(bytecode.ByteCode(identity))
    except (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError) as error:
        cause = str(error).splitlines()[0]
        raise KernelError(f"{code.co_name} uses Python that cannot be compiled: {cause}") from None
    blocks = _whole_heads(dict(sorted(translated.blocks.items())))
    cfg = analysis.compute_cfg_from_blocks(blocks)
    uses = analysis.compute_use_defs(blocks)
    loops = {
        header: Loop(
            _last_label(blocks, header, loop.body), frozenset(_assigned(blocks[label] for label in loop.body))
        )
        for header, loop in cfg.loops().items()
    }
    live = analysis.compute_live_map(cfg, blocks, uses.usemap, uses.defmap)
    return Graph(blocks, live, loops, tuple(translated.arg_names))


def _keep_shared_temporaries(block: Any) -> None:
    """Numba folds `$t = x; w = $t` into `w = x` even if `$t` is read again, as after `w := x`. Part them."""
    from numba.core import ir

    mentions = Counter(variable.name for each in block.body for variable in each.list_vars())
    for index, each in reversed(list(enumerate(block.body))):
        source = each.value if isinstance(each, ir.Assign) else None
        if isinstance(source, ir.Var) and source.is_temp and mentions[source.name] > 2:
            gap = ir.Assign(ir.Const(None, each.loc), block.scope.make_temp(each.loc), each.loc)
            block.body.insert(index, gap)


def _whole_heads(blocks: dict[int, Any]) -> dict[int, Any]:
    """A long `for` loop starts with EXTENDED_ARG, which Numba makes a block of its own. Rejoin the two."""
    for label, following in itertools.pairwise(list(blocks)):
        body = blocks[label].body if label in blocks else []
        if len(body) == 1 and body[0].get_targets() == [following] and advanced_iterator(blocks[following]):
            others = (block for other, block in blocks.items() if other != label)
            if not any(following in block.terminator.get_targets() for block in others):
                blocks[label] = blocks.pop(following)
    return blocks


def _last_label(blocks: dict[int, Any], header: int, body: set[int]) -> int:
    """A path that leaves a `for` loop is no part of its cycle, but is unrolled with it all the same."""
    exhausted = blocks[header].terminator.falsebr if advanced_iterator(blocks[header]) else 0
    return max(body | {label for label in blocks if label < exhausted})


def advanced_iterator(block: Any) -> str | None:
    """The variable that a `for` loop's header steps."""
    steps: Iterable[Any] = (
        each.value for each in block.body if hasattr(each, "target") and hasattr(each, "value")
    )
    return next((step.value.name for step in steps if getattr(step, "op", None) == "iternext"), None)


def _assigned(blocks: Iterable[Any]) -> Iterable[str]:
    for block in blocks:
        yield from (each.target.name for each in block.body if type(each).__name__ == "Assign")
        yield advanced_iterator(block) or ""
