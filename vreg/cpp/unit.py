"""From a header and a function's name to flat IR, by way of the cache."""

import contextlib
import difflib
import functools
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vreg.cpp import clang, header, listing
from vreg.cpp.diagnosis import Diagnosis
from vreg.cpp.outline import NAME, Kind, Outline
from vreg.cpp.prune import ENTRY, USER, Error, Pruner, Refused
from vreg.cpp.replay import Replay
from vreg.faults import KernelError
from vreg.jit import program
from vreg.jit.program import ModuleEmitter
from vreg.native import cache
from vreg.native.context import Line

INCLUDE = Path(__file__).with_name("include")
INCLUDED = re.compile(rb'include(?:_next)?\s*\(?\s*["<]([^">\n\0]+)')
PROVIDED = re.compile(r"(^|/)kernel_(operator\w*|\w+_intf|tiling)\.h$")  # by vreg's own header
# Some headers count on the file that includes them to have said this.
OPEN_NAMESPACE = "namespace AscendC {} using namespace AscendC;\n"
NEEDS_NAMESPACE = re.compile(r"did you mean (simply )?'AscendC::")
MAX_CLIMB = 8
MAIN = """\
#include <kernel_operator.h>
#include "{stand_ins}"
#line 1 "{user}"
#include "{path}"
#line 1 "<by name>"
struct VregByName {{
    template <class... Values>
    auto operator()(Values&... vreg_values) const -> decltype({call}) {{ return {call}; }}
}};
#line 1 "{entry}"
void vreg_export() {{ ::vreg::Export<{address}>({by_name}, {address}); }}
"""


class Request(NamedTuple):
    path: str
    name: str
    include_dirs: tuple[str, ...]
    defines: tuple[str, ...]


class Unit(NamedTuple):
    listings: list[listing.Listing]  # one for each number of arguments that the function accepts
    digest: str
    watched: dict[str, str | None]  # what each file that matters held; None if there was no such file


def load(request: Request) -> Unit:
    compiler = clang.find()
    binary = os.stat(compiler.compiler[0])
    key = cache.digest_of(request, compiler, binary.st_size, binary.st_mtime_ns, _support_digest())
    # Which files matter is known only after compiling. So an entry that is out of date leads, by the
    # present contents of its files, to the name of the next.
    while True:
        unit = cache.cached(key, functools.partial(_compile, request, compiler))
        now = _contents(unit.watched)
        if now == unit.watched:
            return unit
        key = cache.digest_of(key, now)


@functools.cache
def _support_digest() -> str:
    return cache.digest_of(_contents(map(str, sorted(INCLUDE.glob("*.h")))))


def _contents(paths: Iterable[str]) -> dict[str, str | None]:
    contents: dict[str, str | None] = dict.fromkeys(paths)
    for path in filter(os.path.isfile, contents):
        with contextlib.suppress(OSError):
            contents[path] = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return contents


def _watch(request: Request, files: set[str], missing: list[str], since: float) -> dict[str, str | None]:
    """The files that were read, and all the places where a new one would be read instead."""
    paths = set(files)
    for file in filter(os.path.isfile, files):
        names = [*map(os.fsdecode, INCLUDED.findall(Path(file).read_bytes())), *missing]
        folders = (os.path.dirname(file), *request.include_dirs)
        paths |= {os.path.join(folder, name) for folder in folders for name in names}
        paths |= {path for name in names for path in _relocated(request, name)}
    contents = _contents(sorted(paths))
    for path, content in contents.items():
        if content and since < os.path.getmtime(path) <= time.time():
            contents[path] = "edited while clang ran"
    return contents


def _relocated(request: Request, name: str) -> list[str]:
    """Where the file of an include that climbs with `../` may be, if it is not where it says.

    CANN's operators include each other by their layout once installed, which has no `op_kernel` folders
    and has the shared headers in `inc`.
    """
    path = Path(re.sub(r"^(\.\./)+", "", name))
    if not name.startswith("../") or name.count("..") > MAX_CLIMB or not path.name:
        return []
    operator, *rest = path.parts
    source = Path("common/inc" if operator == "inc" else operator, "op_kernel", *rest)
    roots = [*map(Path, request.include_dirs), *Path(request.path).parents[:MAX_CLIMB]]
    by_name = [os.path.join(folder, path.name) for folder in request.include_dirs]
    return [*(str(root / source) for root in roots), *by_name]


def _main(request: Request) -> str:
    name, parameters = re.findall(r"(.*?)(?:\(([^()]*)\))?$", request.name.strip())[0]
    address = f"::vreg::Overload<{parameters}>::Of(&{name})" if parameters else f"&{name}"
    call = f"{name}(vreg_values...)"
    by_name = "nullptr" if parameters else "VregByName{}"
    names = {"stand_ins": INCLUDE / "stand_ins.h", "user": USER, "entry": ENTRY}
    return MAIN.format(path=request.path, address=address, call=call, by_name=by_name, **names)


def _expand(main: Path, compiler: clang.Clang, options: list[str]) -> tuple[bytes, list[str]]:
    """The preprocessed text, and the includes that were not found."""
    text, errors = compiler.preprocess(main, options)
    if errors:
        first = Line(errors[0].filename, errors[0].lineno)
        files = {first.filename} if os.path.isfile(first.filename) else set()
        raise Diagnosis(files, [], False).exception(Error(errors[0].message, first, [], None))
    rule = os.fsdecode(main.with_suffix(".d").read_bytes()).replace("\\\n", " ")
    names = [re.sub(r"\\([ #])|\$(\$)", r"\1\2", each) for each in re.findall(r"(?:\\ |\S)+", rule)[1:]]
    return text, [name for name in names if not os.path.exists(name)]


def _preprocess(request: Request, compiler: clang.Clang, folder: Path) -> tuple[Outline, Diagnosis]:
    main, own, links = folder / "main.cpp", folder / "own", folder.joinpath("links", *"_" * MAX_CLIMB)
    for each in (own, links):
        each.mkdir(parents=True)
    (own / "kernel_operator.h").write_bytes(os.fsencode(header.kernel_operator(INCLUDE)))
    main.write_bytes(os.fsencode(_main(request)))
    options = [f"-I{each}" for each in (own, *request.include_dirs, links)]
    while True:
        text, missing = _expand(main, compiler, options + [f"-D{each}" for each in request.defines])
        found = {
            links / name: path
            for name in missing
            for path in _relocated(request, name)[::-1]
            if os.path.isfile(path)
        }
        if all(map(Path.exists, found)):
            break
        for link, path in found.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.write_bytes(os.fsencode(f'#include "{path}"\n'))
    outline = Outline(text.decode("latin-1"))
    directives = [each for each in outline.root.walk() if each.kind == Kind.DIRECTIVE]
    files = {name for name in outline.user_files() if not name.startswith((str(INCLUDE), str(folder)))}
    return outline, Diagnosis(files, missing, any("AscendC" in each.uses for each in directives))


def _compile(request: Request, compiler: clang.Clang) -> Unit:
    started = time.time()
    with tempfile.TemporaryDirectory(prefix="vreg-") as folder:
        outline, diagnosis = _preprocess(request, compiler, Path(folder))
        watched = _watch(request, diagnosis.files, diagnosis.missing, started)
        diagnosis.missing = [name for name in diagnosis.missing if not PROVIDED.search(name)]
        _require_declared(request, outline)
        for preamble in ("", OPEN_NAMESPACE):
            try:
                listings = _listings(Pruner(outline, preamble), compiler, Path(folder), diagnosis.files)
                break
            except Refused as refusal:
                if preamble or not NEEDS_NAMESPACE.search(refusal.error.root().message):
                    raise diagnosis.exception(refusal.error) from None
    _rehearse(max(listings, key=lambda each: len(each.blank_arguments())))
    return Unit(listings, cache.digest_of(listings), watched)


def _listings(pruner: Pruner, compiler: clang.Clang, folder: Path, files: set[str]) -> list[listing.Listing]:
    listings = listing.flatten(pruner.compile(compiler, folder / "pruned.ii").decode("latin-1"), files)
    for broken in (call for each in listings for call in each.calls("vreg_broken(")):
        raise Refused(pruner.errors[int(re.findall(r"i32 (\d+)", broken.operands)[0])])
    return listings


def _rehearse(whole: listing.Listing) -> None:
    """Emit the function once, so that what the table refuses is refused on loading."""
    arguments = {str(i): blank for i, blank in enumerate(whole.blank_arguments())}
    program.emit("rehearsal", lambda m, *_: Replay(m, whole, arguments).run(), lambda: ModuleEmitter(False))


def _require_declared(request: Request, outline: Outline) -> None:
    """clang sees only what the name reaches, so it could not suggest another."""
    functions = [each for each in outline.root.walk() if each.kind == Kind.FUNCTION]
    words = set(NAME.findall(os.fsencode(request.name).decode("latin-1")))
    defined = (each.partition("=")[0] for each in request.defines)
    if any(each.names & words for each in functions) or not words.isdisjoint(defined):
        return
    vector = [
        each for each in functions if re.search("vreg,vf|vreg_scope", outline.text[each.start : each.end])
    ]
    names = sorted({"::".join([*each.scope(), *filter(None, [each.owner]), *each.names]) for each in vector})
    closest = difflib.get_close_matches(request.name, names, n=8, cutoff=0)
    offer = f"Its vector functions include {', '.join(closest)}." if names else "It has no vector function."
    raise KernelError(f"{request.path} has no function {request.name}. {offer}", request.path)
