"""Writing what the blocks of a launch have printed to `sys.stdout`."""

import ctypes
import sys
from typing import Any, NamedTuple

from vreg.launch.library import CoreMemory
from vreg.native.structs import ctype
from vreg.reports import printed
from vreg.reports.printed import Errors
from vreg.runtime import printing


class Printed(NamedTuple):
    block: int
    messages: bytes
    dropped: int


def take(address: int) -> Printed:
    """Empty one block's log."""
    log: Any = ctype(printing.Log).from_address(address)
    taken = Printed(log.block, ctypes.string_at(ctypes.addressof(log.messages), log.used), log.dropped)
    log.used = log.dropped = 0
    return taken


def take_all(core: CoreMemory) -> list[Printed]:
    """Those of the launch that `core` started, in the order of their blocks."""
    found, address = [], core.launch.state.last_log
    try:
        while address:
            found.append(take(address))
            address = ctype(printing.Log).from_address(address).next
    finally:
        core.run(printing.discard)
    return sorted(found)


def write(log: Printed, errors: Errors, blocks: int) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for text in printed.texts(log.messages, errors, log.block, blocks):
        print(text.encode(encoding, "backslashreplace").decode(encoding), end="")
    if log.dropped:
        print(f"vreg: block {log.block} has filled its log; {log.dropped} more calls are not shown")
