"""Compiling and linking native programs whose headers and symbols are spread over source trees."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from vreg.host.compiler import find_compiler
from vreg.host.errors import BuildError, Missing
from vreg.host.store import Store
from vreg.host.trees import Includes, Trees
from vreg.settings import HOST_CORES

NO_HEADER = re.compile(
    r"^(.+?:\d+):\d+: (?:fatal )?error: (?:(.+): No such file|'(.+)' file not found)", re.M
)
NO_SYMBOL = re.compile(r"undefined reference to [`'](.+)'$|undefined symbol: (.+)$", re.MULTILINE)
SUPPLY = "Give the source tree that has it as a library: `--library DIR`, or `libraries=[DIR]` in Python."
SHOWN = 3000  # characters of the compiler's messages
MOST_PLAIN = 4  # sources that read the first header as text. Precompiling it takes as long as that does
CORE = "core.cpp"  # beside the first header: what every program has


class Builder:
    """Builds sources with the header `first` before each. Includes for which `provided` is true are left
    empty, as that header stands in for them. Objects are shared by all programs that use the same source."""

    def __init__(
        self,
        trees: Trees,
        store: Store,
        first: Path,
        provided: Callable[[str], object],
        defines: Mapping[str, object],
    ) -> None:
        self.trees = trees
        self.first = first
        self.provided = provided
        self.defines = [f"-D{name}={value}" for name, value in defines.items()]
        self.compiler = find_compiler()
        self.store = store
        self.includes = functools.cache(lambda source: trees.includes(source, provided))
        self.object = functools.cache(self._object)

    def objects(self, sources: Sequence[Path]) -> None:
        """Compiles several sources at once. The error is that of the first one that fails."""
        with ThreadPoolExecutor(HOST_CORES + 1) as pool:
            list(pool.map(self.object, sources))

    def program(
        self, sources: Sequence[Path], runtime: Sequence[Path] = (), spare: Sequence[Path] = ()
    ) -> Path:
        """Links the sources, those in the trees that define what they lack, and the runtime. Where two define
        a symbol, the earlier one in that order counts. `spare` joins the runtime if any symbol is lacking."""
        self.objects([*sources, *runtime])
        if spare and self._link([*sources, *runtime])[1]:
            self.objects(spare)
            runtime = [*runtime, *spare]
        found: list[Path] = []
        searches: dict[str, Iterator[Path]] = {}
        tried: dict[Path, set[str]] = {}
        failures: dict[str, BuildError] = {}
        while True:
            program, lacking = self._link([*sources, *found, *runtime])
            if not lacking:
                return program
            useless = [source for source, hoped in tried.items() if hoped <= set(lacking)]
            found = [source for source in found if source not in useless]
            near = list({path: 0 for source in (*sources, *found) for path in self.includes(source).files})
            tried = {}
            for symbol in lacking:
                for source in searches.setdefault(symbol, self._definers(symbol, near)):
                    if source in sources or source in found:
                        continue
                    try:
                        self.object(source)
                    except BuildError as error:
                        failures.setdefault(symbol, error)
                        continue
                    tried.setdefault(source, set()).add(symbol)
                    break
            if not tried and not useless:
                raise failures.get(lacking[0]) or Missing(
                    f"no source defines {', '.join(f'`{each}`' for each in lacking[:5])}. {SUPPLY}"
                )
            found += tried

    def preprocess(self, source: Path, includes: Includes, options: Sequence[str]) -> str:
        """The source's text with macros expanded. Includes that are not in the trees are left empty."""
        empty = dict.fromkeys(includes.provided | includes.others)
        return self._compile(source, includes, empty, ["-E", "-P", *options], ".ii").read_text(
            errors="replace"
        )

    def _first(self, source: Path) -> list[str]:
        """The options that put the first header before a source. It is precompiled once that pays."""
        if source == self.first.with_name(CORE):
            return ["-DVREG_CORE", "-include", str(self.first)]
        key = self.compiler.identity(), self.first, self.defines
        if not self.compiler.precompiles or self.store.count(key) <= MOST_PLAIN:
            return ["-include", str(self.first)]
        includes = self.trees.includes(self.first, lambda name: False)
        compiled = self._compile(self.first, includes, {}, ["-x", "c++-header", *self.defines], ".h.gch")
        return ["-fpch-deps", "-include", str(compiled.with_suffix(""))]

    def _object(self, source: Path) -> Path:
        includes = self.includes(source)
        empty, options = dict.fromkeys(includes.provided), ["-c", *self.defines]
        return self._compile(source, includes, empty, options, ".o", has_first=True)

    def _compile(
        self,
        source: Path,
        includes: Includes,
        empty: Mapping[str, None],
        options: list[str],
        suffix: str,
        has_first: bool = False,
    ) -> Path:
        targets = {**includes.found, **empty}

        def make(output: Path) -> list[str]:
            listing = output.with_name("read.d")
            folders = [f"-I{each}" for each in (self.store.headers(targets), *self.trees.include_dirs)]
            arguments: list[str | Path] = [
                *(self._first(source) if has_first else ()),
                *options,
                *folders,
                "-MD",
                "-MF",
                listing,
                "-MT",
                "all",
                source,
                "-o",
                output,
            ]
            if (messages := self.compiler.run(arguments, self.store.folder)) is not None:
                if lacking := NO_HEADER.search(messages):
                    raise Missing(f"{lacking[1]}: the header {lacking[2] or lacking[3]} is missing. {SUPPLY}")
                raise BuildError(f"{source} does not compile:\n{messages[:SHOWN]}")
            # Generated headers are in the key, and those in the cache's own files never change.
            paths = [*_listed(listing), *includes.files]
            return [path for path in paths if not path.startswith(str(self.store.folder))]

        key = (
            self.compiler.identity(),
            has_first and self.first,
            options,
            self.trees.include_dirs,
            includes.files,
            sorted(targets.items()),
        )
        return self.store.product(key, suffix, make)

    def _link(self, sources: Sequence[Path]) -> tuple[Path, list[str]]:
        """The program, or the symbols that it lacks. That list is cached as a program is."""
        objects = [self.object(source) for source in sources]

        def make(output: Path) -> list[str]:
            arguments: list[str | Path] = [*objects, *self.compiler.link_flags, "-o", output]
            if (messages := self.compiler.run(arguments, self.store.folder)) is not None:
                symbols = dict.fromkeys(a or b for a, b in NO_SYMBOL.findall(messages))
                if not symbols:
                    raise BuildError(f"the host code does not link:\n{messages[:SHOWN]}")
                output.unlink(missing_ok=True)
                output.write_text("\n".join(symbols))
            return []

        product = self.store.product((self.compiler.identity(), objects), ".out", make)
        return product, [] if os.access(product, os.X_OK) else product.read_text().splitlines()

    def _definers(self, symbol: str, near: Sequence[str]) -> Iterator[Path]:
        """Sources whose text seems to define a symbol, which is given as the linker prints it."""
        name = re.sub(r"\[abi:\w+\]", "", symbol)
        while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
            name = shorter
        if overload := re.search(r"(\w*)(::)?\boperator\b", name):
            yield from self.trees.companions(overload[1] or "operator", near)
            return
        *scopes, last = name.partition("(")[0].split()[-1].split("::")
        body = r"\s*(<[^;{}()]*>)?\s*\([^;{}]*\)[\s\w]*[{:]"
        if re.match("(vtable|typeinfo|VTT) for ", name):
            pattern = rf"\b{re.escape(last)}::~?\w+{body}"
        elif "(" in name:
            pattern = (
                rf"^(?![ \t]*(if|return|else|static|inline)\b)[\w \t:<>,*&]*(?<!\w){re.escape(last)}{body}"
            )
        else:
            pattern = rf"^(?![ \t]*return\b)[ \t]*\w[\w \t:<>,*&\"]*\b{re.escape(last)}\b\s*[=({{\[;]"
        # The innermost scope is opened in the file, or else it qualifies a name at the start of a definition.
        owners = [
            rf"^[ \t]*namespace [\w:]*\b{scope}\b"
            rf"|^(\w[\w \t:<>,*&]*)?\b{scope}(<[^;{{}}()]*>)?::{re.escape(last)}"
            for scope in map(re.escape, scopes[-1:])
        ]
        yield from self.trees.sources_with(last, [*owners, pattern], near)
        yield from self.trees.companions(last, near)


def _listed(listing: Path) -> list[str]:
    """The paths in a rule for make."""
    text = os.fsdecode(listing.read_bytes()).partition(":")[2].replace("\\\n", " ")
    return [re.sub(r"\\([ #])", r"\1", each).replace("$$", "$") for each in re.findall(r"(?:\\ |\S)+", text)]
