"""The source lines that a module's metadata gives to its operations."""

import codecs
import os
import re
from typing import NamedTuple

from vreg.native.context import Line


class CallFrame(NamedTuple):
    function: str
    line: Line
    column: int = 0


class DebugInfo:
    """Frames in files whose paths start with one of `hidden` are left out."""

    def __init__(self, module: str, hidden: tuple[str, ...]) -> None:
        self.nodes: dict[str, str] = dict(re.findall(r"^!(\d+) = (?:distinct )?!(.*)$", module, re.MULTILINE))
        self.hidden = hidden
        self._frames: dict[str, tuple[CallFrame, ...]] = {"": ()}
        self._paths: dict[str, str] = {"": ""}

    def _field(self, node: str, name: str) -> str:
        match = re.search(rf'[( ]{name}: (?:!?(\d+)|"([^"]*)")', self.nodes[node])
        if match is None or match[1]:
            return match[1] if match else ""
        escaped = re.sub(r"\\([0-9A-F]{2})", r"\\x\1", match[2])
        return os.fsdecode(codecs.decode(escaped, "unicode_escape").encode("latin-1"))

    def _path(self, scope: str) -> str:
        file = self._field(scope, "file")
        if file not in self._paths:
            parts = self._field(file, "directory"), self._field(file, "filename")
            path = os.path.normpath(os.path.join(*parts))
            self._paths[file] = "" if parts[1].startswith("<") or path.startswith(self.hidden) else path
        return self._paths[file]

    def _frame(self, scope: str, lineno: int, column: int) -> tuple[CallFrame, ...]:
        path, function = self._path(scope), scope
        if not path:
            return ()
        while not self.nodes[function].startswith("DISubprogram"):
            function = self._field(function, "scope")
        line = Line(path, lineno or int(self._field(function, "line") or 0))
        return (CallFrame(self._field(function, "name").partition("<")[0], line, column),)

    def start_of(self, function: str) -> tuple[CallFrame, ...]:
        """The first line of the function whose node this is."""
        return self._frame(function, 0, 0) if function else ()

    def frames(self, location: str) -> tuple[CallFrame, ...]:
        """The inlined calls that lead to a location, outermost first."""
        if location not in self._frames:
            lineno, column = (int(self._field(location, name) or 0) for name in ("line", "column"))
            own = self._frame(self._field(location, "scope"), lineno, column)
            self._frames[location] = self.frames(self._field(location, "inlinedAt")) + own
        return self._frames[location]

    def unroll(self, loop: str) -> int:
        """The factor of a loop's `#pragma unroll`."""
        hints = [self.nodes[node] for node in re.findall(r"!(\d+)", self.nodes[loop])] if loop else []
        return max(map(int, re.findall(r'unroll.count", i32 (\d+)', str(hints))), default=1)
