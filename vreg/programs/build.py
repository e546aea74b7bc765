"""Building the host side of a program."""

import inspect
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from vreg.cpp.source import sides
from vreg.cpp.source.includes import VENDORS
from vreg.cpp.source.outline import Outline
from vreg.host.build import Builder
from vreg.host.errors import BuildError, Missing
from vreg.host.operator import STAND_INS, TOOLKIT
from vreg.host.store import Store
from vreg.host.trees import Trees
from vreg.programs.host_side import host_side

OWN = [*Path(__file__).with_name("include").glob("*.h"), *Path(__file__).with_name("runtime").glob("*.cpp")]
RUNTIME_HEADERS = re.compile(r"acl/acl(_base|_rt)?\.h")
# The first error, if it is about a name of the toolkit.
LACKING = re.compile(
    r"\A(?:(?!.*error:).*\n)*(.+?:\d+):\d+: error: [a-z ]*'((?:acl|ACL_)\w+(?=' was not declared|'$)"
    r"|\w+(?='(?: is not a member of| in namespace| in) (?:namespace )?'AscendC))",
    re.MULTILINE,
)


def _stand_in(name: str) -> str | None:
    """vreg's file for one of the toolkit's headers: "" if that is for kernels alone."""
    if RUNTIME_HEADERS.fullmatch(name):
        return "acl.h"
    if TOOLKIT.fullmatch(name) and sides.HOST_HEADERS.fullmatch(name):
        return "tiling_library.h"
    return "" if VENDORS.search(name) and not name.startswith("../") else None


class ProgramBuilder(Builder):
    def __init__(
        self,
        sources: Sequence[Path],
        include_dirs: Sequence[Path],
        libraries: Sequence[Path],
        defines: Mapping[str, object],
    ) -> None:
        store = Store()
        self.sources, self.folder = list(sources), store.copies([*OWN, *STAND_INS])
        trees = Trees(libraries, include_dirs)
        super().__init__(trees, store, self.folder / "program.h", lambda x: _stand_in(x) is not None, defines)

    def executable(self) -> Path:
        runtime = ["runtime.cpp"]
        if any(_stand_in(x) == "tiling_library.h" for y in self.sources for x in self.includes(y).provided):
            runtime.append("tiling_library.cpp")
        parts = [*self.sources, *(self.folder / name for name in runtime)]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(self.object, parts))
        program, lacking = self._link(parts)
        if "main" in lacking:
            raise Missing(
                f"{self.sources[0].name} has no main(). If another file has it, add `--source FILE`. "
                "To launch a kernel from Python, use vreg.load_cpp."
            )
        if lacking:
            names = ", ".join(f"`{each.partition('(')[0]}`" for each in lacking[:5])
            raise Missing(f"no source defines {names}. Add the file that does with `--source FILE`.")
        return program

    def _object(self, source: Path) -> Path:
        if source.parent == self.folder:
            return self._compile(source, self.includes(source), {}, ["-c"], ".o")
        includes = self.includes(source)
        files = {name: _stand_in(name) for name in includes.provided}
        found = includes.found | {name: str(self.folder / file) for name, file in files.items() if file}
        # g++ would mark what a standard macro expands to as a part of the standard header.
        options = ["-ftrack-macro-expansion=0"] * self.compiler.precompiles
        options += ["-E", "-include", str(self.first), *self.defines, "-x", "c++"]
        empty = dict.fromkeys(name for name, file in files.items() if not file)
        expanded = self._compile(source, replace(includes, found=found), empty, options, ".ii")
        unit = self.sources.index(source)

        def make(output: Path) -> list[str]:
            text = host_side(expanded.read_text("latin-1"), unit)
            output.with_suffix(".ii").write_text(text, "latin-1")
            arguments: list[str | Path] = ["-c", output.with_suffix(".ii"), "-o", output]
            if (messages := self.compiler.run(arguments, self.store.folder)) is not None:
                if lacking := LACKING.search(messages):
                    raise Missing(f"{lacking[1]}: the host code needs {lacking[2]}, which vreg lacks")
                raise BuildError(f"the host code of {source} does not compile:\n{_errors(messages)}")
            return [inspect.getfile(each) for each in (host_side, sides, Outline)]

        return self.store.product((self.compiler.identity(), expanded, unit), ".o", make)


def _errors(messages: str) -> str:
    return "\n".join(re.findall(r"^.*\berror\b.*", messages, re.MULTILINE)[:10]) or messages
