"""From a file and a function's name to a unit, by way of the cache.

The file is compiled whole. If it has errors, a kernel's statements that need what vreg lacks are left out
(`repair.py`); for any other function, only what it uses is compiled (`prune.py`).
"""

import dataclasses
import difflib
import functools
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from vreg.cpp import header
from vreg.cpp.ir.module import Module
from vreg.cpp.source import clang, overloads, repair, sides
from vreg.cpp.source.clang import Clang, Diagnostic
from vreg.cpp.source.diagnosis import Diagnosis
from vreg.cpp.source.includes import Finder, Sources
from vreg.cpp.source.outline import NAME, Kind, Outline
from vreg.cpp.source.prune import ENTRY, USER, Error, Pruner, Refused
from vreg.cpp.unit import LOADED, Unit
from vreg.faults import KernelError
from vreg.native import cache
from vreg.native.context import Line

# Files that exist only in what clang is shown.
VIRTUAL = "/vreg"
HEADER = f"{VIRTUAL}/header.h"
MISSING = "vreg cannot find "
# Some headers count on the file that includes them to have said this.
OPEN_NAMESPACE = "namespace AscendC {} using namespace AscendC;\n"
NEEDS_NAMESPACE = re.compile(r"did you mean (simply )?'AscendC::")
NOT_PICKED = re.compile(r"to '(Export|VregPick)'|'vreg_target' .*<overloaded function type>")
ABSENT_MACRO = re.compile(r"'((?:ORIG_DTYPE|DTYPE|FORMAT)_\w+|TILING_KEY_VAR)' is not defined")
# The vendor's compiler lets a pointer to the UB start as a string literal. Here it becomes a plain pointer.
UB_STRING = re.compile(rb"\b__ubuf__(?=\s+(?:const\s+)?char\s*(?:const\s*)?\*[\w\s]+=\s*\")")
# The vendor's `int4` is such a vector, so a kernel may declare it again. vreg's is a struct.
SHORT_VECTOR = re.compile(
    rb"typedef +\w+ +((?:u?int|float)([24])) +__attribute__\(\(ext_vector_type\(\2\)\)\)"
)
MAIN = """\
#ifdef VREG_STAND_INS
#include "{stand_ins}"
#endif
#line 1 "{user}"
{prelude}
#ifdef VREG_TILING_TYPE
using VregTiling = VREG_TILING_TYPE;
#endif
#ifndef VREG_CHOSEN_TILING
{late_tiling}
#endif
#ifdef VREG_CHOSEN_TILING
#undef REGISTER_TILING_DEFAULT
#define REGISTER_TILING_DEFAULT(...)
#define VregTiling VREG_CHOSEN_TILING
#endif
#include "{path}"
#line 1 "<by name>"
struct VregByName {{
    template <class... Values>
    auto operator()(Values&... vreg_values) const -> decltype({call}) {{ return {call}; }}
}};
#line 1 "{entry}"
{picker}
struct VregMembers {{
    template <class Object, class Call>
    void operator()(Object& vreg_object, Call call) const {{ {members} call(); }}
}};
extern "C" {{ auto vreg_target = {address}; }}
void vreg_export() {{ ::vreg::{export}<{address}>({by_name}, VregMembers{{}}, {address}); }}
"""
VENDOR_DIRECTIVE = re.compile(r"using\s+namespace\s+(::)?AscendC\b")
FIRST_MEMBER = 1000  # the number of the first data member among an entry point's parameters


class Request(NamedTuple):
    """prelude:   C++ text that goes before the file.
    members:   the data members that the caller gives values to.
    is_built:  whether `defines` are those of a real build, in which a macro that is absent is meant to be.
    is_program: whether the file has host code too. The kernel then takes its arguments' bytes, as words.
    """

    path: str
    name: str
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    skip_includes: bool = False
    prelude: str = ""
    members: tuple[str, ...] = ()
    is_built: bool = False
    is_program: bool = False


def load(request: Request) -> Unit:
    compiler = clang.find()
    searched = [
        os.path.abspath(x)
        for name in clang.SEARCH_VARIABLES
        for x in os.environ.get(name, "").split(os.pathsep)
        if x
    ]
    request = request._replace(include_dirs=(*request.include_dirs, *searched))
    finder = Finder(request.include_dirs, compiler.system_dirs, request.libraries)
    sources = finder.gather(request.path, os.fsencode(request.prelude))
    contents = {path: hashlib.sha256(text).hexdigest() for path, text in sources.contents.items()}
    key = cache.digest_of(request, compiler, _support_digest(), contents, sources.detours)
    shown = {path: SHORT_VECTOR.sub(rb"using ::\1", text) for path, text in sources.contents.items()}
    build = _Build(request, compiler, dataclasses.replace(sources, contents=shown)).unit
    unit = (LOADED.get(key) or cache.cached(key, build)) if sources.is_whole else build()
    unit.sources = sources.contents
    LOADED[key] = unit = LOADED.setdefault(unit.digest, unit)
    return unit


@functools.cache
def _support_digest() -> str:
    return cache.digest_of([(str(each), each.read_bytes()) for each in sorted(header.INCLUDE.rglob("*.h"))])


def _header_text() -> bytes:
    return os.fsencode(
        cache.cached(cache.digest_of("header text", _support_digest()), header.kernel_operator)
    )


def _overlay(folder: Path, files: dict[str, bytes]) -> list[str]:
    """The options that show clang these texts at these paths. Their copies go in `folder`."""
    roots = []
    for number, (path, text) in enumerate(files.items()):
        (copy := folder / str(number)).write_bytes(text)
        roots.append({"type": "file", "name": path, "external-contents": str(copy)})
    overlay = {"version": 0, "use-external-names": False, "roots": roots}
    (folder / "files.yaml").write_bytes(os.fsencode(json.dumps(overlay, ensure_ascii=False)))
    return ["-ivfsoverlay", str(folder / "files.yaml")]


def _header_key(compiler: Clang) -> str:
    return cache.digest_of("header", compiler, _support_digest())


@functools.lru_cache(maxsize=1)
def _precompiled_header(compiler: Clang) -> bytes:
    def make() -> bytes:
        with tempfile.TemporaryDirectory(prefix="vreg-") as name:
            path, overlay = Path(name, "header.pch"), _overlay(Path(name), {HEADER: _header_text()})
            if errors := compiler.precompile(HEADER, path, overlay).errors:
                raise KernelError("vreg's C++ header does not compile:\n" + "\n".join(map(str, errors[:5])))
            return path.read_bytes()

    return cache.cached(_header_key(compiler), make)


def precompile_header() -> None:
    """Do now what the first build of an installation would, unless another process does."""
    key = _header_key(compiler := clang.find())
    if not (cache.has(key) or cache.is_being_made(key)):
        _precompiled_header(compiler)


def _late_tiling(source: bytes) -> str:
    """The vendor's build reads the tiling's type from the text, so a kernel may name it after its use."""
    late = re.search(rb"GET_TILING_DATA\(.*\n\s*REGISTER_TILING_DEFAULT\(([\w:]+)\)", source, re.DOTALL)
    is_plain = late and source.count(b"REGISTER_TILING_DEFAULT") == 1
    return f"#define VREG_CHOSEN_TILING {late[1].decode()}" if late and is_plain else ""


def _main(request: Request, source: bytes) -> str:
    name, parameters = overloads.parted(request.name)
    address = f"&{name}" if parameters is None else f"VregOverload::VregPick(&{name}, 0)"
    members = (
        f"::vreg::Member<decltype(vreg_object.{each})> vreg_{i}(vreg_object.{each}, {i});"
        for i, each in enumerate(request.members, FIRST_MEMBER)
    )
    return MAIN.format(
        stand_ins=header.INCLUDE / "stand_ins.h",
        user=USER,
        late_tiling=_late_tiling(source),
        prelude=sides.DEVICE_PRELUDE * request.is_program + request.prelude,
        export="ExportWords" if request.is_program else "Export",
        path=request.path,
        call=f"{name}(vreg_values...)",
        entry=ENTRY,
        picker="" if parameters is None else overloads.picker(parameters),
        members=" ".join(members),
        address=address,
        by_name="nullptr" if parameters else "VregByName{}",
    )


class _Build:
    """clang reads copies of the files that the key was made from, so an edit meanwhile cannot go unseen."""

    def __init__(
        self, request: Request, compiler: Clang, sources: Sources, asked: Request | None = None
    ) -> None:
        self.request, self.compiler, self.sources, self.asked = request, compiler, sources, asked or request
        self.hidden = (*sources.borrowed, *compiler.system_dirs, str(header.INCLUDE), f"{VIRTUAL}/")
        missing = [name for (_, name), found in sources.detours.items() if found is None]
        self.diagnosis = Diagnosis(
            set(sources.contents), missing if request.skip_includes else [], sources.borrowed
        )

    def unit(self) -> Unit:
        with self._workspace():
            if self.request.is_program:
                return self._of_program()
            whole = self.compiler.compile(self.main, [*self.options, *self._precompiled()])
            self._require_inputs(whole.errors, whole.warnings)
            if renamed := self._with_another_name(whole.errors):
                return renamed.unit()
            if not whole.errors:
                return self._unit(whole.text, [])
            try:
                return self._in_part()
            except Refused as refusal:
                if NOT_PICKED.search(refusal.error.root().message):
                    raise KernelError(overloads.advice(self.request.name, self.sources.contents)) from None
                raise self.diagnosis.exception(refusal.error) from None

    def _with_another_name(self, errors: list[Diagnostic]) -> "_Build | None":
        """For a kernel that is named like a built-in function, such as `abs`."""
        path, name = self.request.path, re.findall(r"\w*", self.request.name)[0]
        if not any(re.search(rf"'{name}'|only in their return type|to 'Export'", x.message) for x in errors):
            return None
        defined = rb"(__global__[^;{}()]*\b" + os.fsencode(name) + rb")(\s*\()"
        text, count = re.subn(defined, rb"\1_\2", self.sources.contents[path])
        request = self.request._replace(name=self.request.name.replace(name, f"{name}_", 1))
        sources = dataclasses.replace(self.sources, contents=self.sources.contents | {path: text})
        return (
            _Build(request, self.compiler, sources, self.request)
            if count and self.asked == self.request
            else None
        )

    @contextmanager
    def _workspace(self) -> Iterator[None]:
        with tempfile.TemporaryDirectory(prefix="vreg-") as name:
            self.folder = folder = Path(name)
            self.main = folder / "main.cpp"
            self.main.write_bytes(os.fsencode(_main(self.request, self.sources.contents[self.request.path])))
            self.overlay = _overlay(folder, self._virtual_files())
            self.options = [
                *self.overlay,
                *(f"-I{each}" for each in (*self.request.include_dirs, f"{VIRTUAL}/found")),
                *(f"-D{each}" for each in self.request.defines),
            ]
            yield

    def _virtual_files(self) -> dict[str, bytes]:
        files = {path: UB_STRING.sub(b" " * 8, code) for path, code in self.sources.contents.items()}
        files[HEADER] = _header_text()
        is_program = self.request.is_program
        files |= {f"{VIRTUAL}/found/{name}": b"" for name in sides.HOSTS_ASSERT * is_program}
        for (folder, name), found in self.sources.detours.items():
            text = f'#include "{found}"\n' if found else ""
            is_optional = self.request.skip_includes or (is_program and sides.HOST_HEADERS.fullmatch(name))
            if found is None and not is_optional:
                text = f"#error {MISSING}{name}\n"
            files.setdefault(
                os.path.normpath(os.path.join(folder or f"{VIRTUAL}/found", name)), os.fsencode(text)
            )
        return files

    def _precompiled(self) -> list[str]:
        """The options that bring in vreg's header, which is compiled once for all units."""
        path = self.folder / "header.pch"
        path.write_bytes(_precompiled_header(self.compiler))
        return ["-include-pch", str(path), "-Xclang", "-fno-validate-pch"]

    def _require_inputs(self, errors: list[Diagnostic], warnings: list[Diagnostic]) -> None:
        """A missing file or macro could change the result with no other sign."""
        for error in errors:
            absent = re.match(rf"{MISSING}(.*)|'(.*)' file not found", error.message)
            if absent:
                raise self.diagnosis.missing_include(
                    absent[1] or absent[2], self._includer(absent[1] or absent[2])
                )
        for warning in warnings if not self.request.is_built else ():
            if absent := ABSENT_MACRO.match(warning.message):
                raise self.diagnosis.missing_macro(absent[1], Line(warning.filename, warning.lineno))

    def _includer(self, name: str) -> Line:
        pattern = re.compile(rb'include\s*["<]' + re.escape(os.fsencode(name)))
        for path, text in self.sources.contents.items():
            if found := pattern.search(text):
                return Line(path, text.count(b"\n", 0, found.start()) + 1)
        return Line(self.request.path, 1)

    def _expanded(self, *options: str) -> str:
        expanded = self.compiler.preprocess(self.main, [*self.options, "-include", HEADER, *options])
        for error in expanded.errors:
            raise Refused(Error(error.message, Line(error.filename, error.lineno), [], None))
        return expanded.text.decode("latin-1")

    def _of_program(self) -> Unit:
        """A kernel, without the host code around it."""
        path, (_, precompiled, *unchecked) = self.folder / "kernel.ii", self._precompiled()
        expanded = self.compiler.preprocess(self.main, [*self.options, "-imacros", HEADER])
        self._require_inputs(expanded.errors, [])
        text = sides.device_side(Outline(expanded.text.decode("latin-1")), self.compiler.system_dirs)
        path.write_bytes(text.encode("latin-1"))
        first = ["-Xclang", "-include-pch", "-Xclang", precompiled, *unchecked]
        whole = self.compiler.compile(path, [*first, *(x for y in self.overlay for x in ("-Xclang", y))])
        if not (expanded.errors or whole.errors):
            return self._unit(whole.text, [])
        try:
            text = sides.device_side(Outline(self._expanded()))
            self.diagnosis.uses_vendor_namespace = bool(
                VENDOR_DIRECTIVE.search(text, text.index(f'"{USER}"'))
            )
            return self._unit(*repair.compile_kernel(text, self.compiler, path, self.diagnosis))
        except Refused as refusal:
            raise self.diagnosis.exception(refusal.error) from None

    def _in_part(self) -> Unit:
        text = self._expanded()
        self.diagnosis.uses_vendor_namespace = bool(VENDOR_DIRECTIVE.search(text, text.index(f'"{USER}"')))
        if _is_kernel(self.request, text):
            path = self.folder / "kernel.ii"
            return self._unit(*repair.compile_kernel(text, self.compiler, path, self.diagnosis))
        outline = Outline(self._expanded("-DVREG_STAND_INS"))
        _require_declared(self.request, outline)
        try:
            return self._pruned(Pruner(outline))
        except Refused as refusal:
            if not NEEDS_NAMESPACE.search(refusal.error.root().message):
                raise
        return self._pruned(Pruner(outline, OPEN_NAMESPACE))

    def _pruned(self, pruner: Pruner) -> Unit:
        unit = self._unit(pruner.compile(self.compiler, self.folder / "pruned.ii"), [])
        for number in re.findall(r"@vreg_broken\(i32 \D*(\d+)", "".join(unit.module.texts.values())):
            raise Refused(pruner.errors[int(number)])
        return unit

    def _unit(self, code: bytes, gaps: list[str]) -> Unit:
        text = code.decode("latin-1").replace(str(self.folder), VIRTUAL)
        lines = [
            hashlib.sha256(each).hexdigest() for each in self.sources.contents.values()
        ]  # reports quote them
        digest = cache.digest_of(hashlib.sha256(text.encode()).hexdigest(), lines, sorted(self.hidden), gaps)
        return Unit(Module(text, self.hidden), digest, gaps)


def _is_kernel(request: Request, text: str) -> bool:
    name = NAME.findall(request.name.partition("<")[0].partition("(")[0])[-1]
    return bool(re.search(rf'"vreg,kernel"\)\)\)[^;{{}}]*?\b{re.escape(name)}\s*\(', text))


def _require_declared(request: Request, outline: Outline) -> None:
    """clang sees only what the name reaches, so it could not suggest another."""
    functions = [each for each in outline.root.walk() if each.kind == Kind.FUNCTION]
    words = set(NAME.findall(os.fsencode(request.name).decode("latin-1")))
    defined = (each.partition("=")[0] for each in request.defines)
    if any(each.names & words for each in functions) or not words.isdisjoint(defined):
        return
    marked = [
        x for x in functions if re.search("vreg,vf|vreg,kernel|vreg_scope", outline.text[x.start : x.end])
    ]
    names = sorted({"::".join([*each.scope(), *filter(None, [each.owner]), *each.names]) for each in marked})
    closest = difflib.get_close_matches(request.name, names, n=8, cutoff=0)
    offer = f"It has {', '.join(closest)}." if names else "It has no kernel and no vector function."
    raise KernelError(f"{request.path} has no function {request.name}. {offer}", request.path)
