"""The warps of a profiled variant, which also write the records of `vreg.runtime.simt_trace`.

A warp goes on past a load until an access or a barrier needs the value, or its basic block ends. There it
*waits*. Arithmetic after a load is recorded after that wait, as a compiler puts independent loads first.
"""

from collections import Counter

from vreg.native.syntax import Function, Operation
from vreg.runtime import simt_trace
from vreg.simt import lanes
from vreg.simt.flow import marker
from vreg.simt.text import lanes_of, size_of
from vreg.simt.warps import Warps
from vreg.state import trace
from vreg.state.simt import Kind
from vreg.state.trace import Mode

STOPS = {"barrier": trace.WARP_BARRIER, "fence": trace.WARP_FENCE}


class RecordedWarps(Warps):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.owed: Counter[tuple[str, trace.Operation]] = Counter()  # by site
        self.awaited: set[str] = set()  # the loads on their way, and the values made from them
        self.users = {x.text: each for each in function.operations() for x in each.operands}
        self.words = self.t.slot(lanes_of("i64"))

    def _result(self, operation: Operation, lane: str = "") -> lanes.Result | None:
        kind = marker(operation)
        if kind == "work":
            self.owed[self._number(operation, 0), trace.Operation[operation.detail.split(".")[2]]] += 1
            return None
        if lane:  # on the way to a fault
            return super()._result(operation, lane)
        if kind in STOPS:
            self._settle(waits=True)
            self._note(STOPS[kind], self._number(operation, 0), 1)
        elif kind in ("load", "store", "reach"):
            self._access(kind, operation)
        elif operation.result and self._depends(operation):
            self.awaited.add(operation.result)
        return super()._result(operation)

    def _leave(self, label: str, last: Operation) -> None:
        self._settle(waits=True)
        super()._leave(label, last)

    def _depends(self, operation: Operation) -> bool:
        return any(each.text in self.awaited for each in operation.operands)

    def _number(self, operation: Operation, index: int) -> str:
        return self._parts(operation.operands[index])[0].text

    def _note(self, kind: int, site: str, count: int = 0, operation: int = 0) -> None:
        self.t.native(simt_trace.note, kind, "%warp", self.t.mask_word(), site, count, operation)

    def _settle(self, waits: bool) -> None:
        if waits and self.awaited:
            self._note(trace.WARP_WAIT, "0")
            self.awaited.clear()
        if not self.awaited:
            for (site, operation), count in self.owed.items():
                self._note(trace.WARP_WORK, site, count, int(operation))
            self.owed.clear()

    def _access(self, kind: str, operation: Operation) -> None:
        t, loaded, waits = self.t, operation.result, self._depends(operation)
        if kind == "load":
            size, is_plain = size_of(operation.type), int(operation.operands[-1].text) == Kind.READ
            mode = Mode.READ if is_plain else Mode.UNCACHED_READ
        elif kind == "store":
            size, mode = size_of(operation.operands[-1].type), Mode.WRITE
        else:
            update, size = self.users[operation.result], int(operation.operands[2].text)
            loaded, waits = update.result * (update.result in self.users), waits or self._depends(update)
            mode = Mode.ATOMIC if loaded or size == 8 else Mode.BLIND_ATOMIC
        self._settle(waits)
        t.do(f"store {t.wide(self._parts(operation.operands[0])[0])}, ptr {self.words}, align 8")
        site, words = self._number(operation, 1), t.let(f"ptrtoint ptr {self.words} to i64")
        t.native(simt_trace.note_access, int(mode), "%warp", t.mask_word(), site, size, words)
        if loaded:
            self.awaited.add(loaded)
