"""Which line and core last wrote each byte of GM, for the report of a wrong value."""

import ctypes
import weakref
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from vreg.checks.gm import WRITTEN
from vreg.checks.spans import Chunk
from vreg.launch.tensor_table import HostTensor
from vreg.native.structs import ctype
from vreg.reports.scene import Scene
from vreg.state.addresses import PLACE_BITS
from vreg.state.codes import USES
from vreg.state.core import WATCHED
from vreg.state.simt import ATOMICS, EVENT_SHIFT, MAX_THREADS, WRITES, Event


class _Tokens(NamedTuple):
    """One plane of a SIMT shadow. `events` are those from the token `since` on."""

    start: int
    shift: int
    tokens: np.ndarray
    since: int
    events: np.ndarray

    def writer(self, at: int) -> tuple[str, int] | None:
        index = (at - self.start) >> self.shift
        if not 0 <= index < len(self.tokens) or (token := int(self.tokens[index])) < max(self.since, 1):
            return None
        event = self.events[(token >> EVENT_SHIFT) - (self.since >> EVENT_SHIFT)]
        return f"Thread {token % MAX_THREADS} of core {event['block']}", int(event["stamp"])


def _tokens(simt: Any) -> Iterator[_Tokens]:
    first, last = simt.launch_start >> EVENT_SHIFT, simt.now >> EVENT_SHIFT
    events = np.frombuffer(simt.events, np.dtype(ctype(Event)))[first:last].copy()
    for shadow in simt.shadows[: simt.shadow_count]:
        for plane in filter(None, (shadow.planes[WRITES], shadow.planes[ATOMICS])):
            tokens = (ctypes.c_uint32 * -(-shadow.size >> shadow.shift)).from_address(plane)
            yield _Tokens(shadow.start, shadow.shift, np.array(tokens), simt.launch_start, events)


class _Written(NamedTuple):
    """A tensor of one launch. Each row of `spans` is a start, an end, and a block plus 1 above a place."""

    owner: weakref.ref[np.ndarray]  # while it lives, no other array can have its addresses
    address: int
    size: int
    base: int
    spans: np.ndarray
    threads: list[_Tokens]
    scene: Scene


def _spans(settled: Any) -> Iterator[np.ndarray]:
    slot = settled.used
    while slot:
        chunk: Any = ctype(Chunk).from_address(
            ctypes.c_int64.from_address(settled.directory + 8 * (slot - 1)).value
        )
        if chunk.slot % USES == WRITTEN:
            yield np.frombuffer(ctypes.string_at(ctypes.addressof(chunk.spans), 24 * chunk.count), np.int64)
        slot = chunk.next


def _owner(tensor: HostTensor) -> np.ndarray:
    array = tensor.array
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


class Writers:
    """What the launches under `vreg.settings.noting` have written."""

    def __init__(self) -> None:
        self.written: list[_Written] = []

    def note(self, launch: Any) -> None:
        spans = np.concatenate([np.empty(0, np.int64), *_spans(launch.shared.settled)]).reshape(-1, 3)
        threads = list(_tokens(launch.shared.simt))
        sites, nothing = SimpleNamespace(sites=launch.program.sites), SimpleNamespace(tensors=[])
        scene = Scene(None, SimpleNamespace(program=sites, line=launch.line, arguments=nothing))
        self.written = [each for each in self.written if each.owner() is not None] + [
            _Written(weakref.ref(_owner(each)), each.address, each.size, each.base, spans, threads, scene)
            for each in launch.arguments.tensors
            if each.flags & WATCHED
        ]

    def explain(self, address: int) -> str:
        """Lines to add to a report on the byte at a host address. Empty if no launch had that byte."""
        had = [x for x in self.written if 0 <= address - x.address < x.size and x.owner() is not None]
        for each in reversed(had):
            at, (starts, ends, stamps) = each.base + address - each.address, each.spans.T
            own = stamps[(starts <= at) & (at < ends) & (stamps != 0)].tolist()
            found = [(f"Core {(stamp >> PLACE_BITS) - 1}", stamp) for stamp in own]
            found += filter(None, (plane.writer(at) for plane in each.threads))
            if found:
                return "".join(
                    "\n".join([f"\n{who} wrote that element:", *each.scene.rows(("", "", stamp))])
                    for who, stamp in found
                )
        return "\nNo core wrote that element." if had else ""
