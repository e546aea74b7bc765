"""Finding a C++ compiler and running it."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import llvmlite.binding as llvm

from vreg.faults import KernelError
from vreg.native import cache

OLDEST = 17  # the first with arithmetic on __bf16
# The last that orders partial specialisations on template templates as the vendor's compiler does.
BEST = 19
NEWEST = llvm.llvm_version_info[0]  # LLVM reads older IR, but not newer
SECONDS = 120
LANGUAGE = (
    *("-std=c++17", "-fsigned-char", "-fno-exceptions", "-fno-rtti", "-O1", "-fno-access-control"),
    *("-ftemplate-depth=2048", "-fconstexpr-steps=16000000", "-fbracket-depth=1024"),
    *("-fdeclspec", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno", "-fno-finite-loops"),
    *(
        "-fno-delete-null-pointer-checks",
        "-fno-threadsafe-statics",
        "-fno-stack-protector",
        "-fno-builtin-printf",
        "-fno-builtin-lrintf",
        "-fno-builtin-lroundf",
    ),
    "-fsanitize=integer-divide-by-zero,return,array-bounds,shift-exponent,signed-integer-overflow,implicit-integer-truncation",
    *("-fsanitize-trap=all", "-fno-sanitize-ignorelist", "-fstrict-flex-arrays=3"),
)
# -Wno-everything also silences what stock clang refuses by default and the vendor's compiler takes.
MESSAGES = (
    *("-Wno-everything", "-Wundef", "-fno-caret-diagnostics", "-fno-color-diagnostics", "-ferror-limit=0"),
    *("-ftemplate-backtrace-limit=0", "-fspell-checking-limit=0"),
)
# The IR comes unoptimised, since optimisers would build on the very mistakes that vreg is to report.
CODE = (
    *("-S", "-emit-llvm", "-gline-tables-only", "-fno-discard-value-names", "-o", "-"),
    *(
        "-Xclang",
        "-disable-llvm-passes",
        "-Xclang",
        "-mno-constructor-aliases",
        "-fno-c++-static-destructors",
    ),
)
# These variables would make the result depend on more than the command line says.
SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
HIDDEN_VARIABLES = (*SEARCH_VARIABLES, "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS", "SOURCE_DATE_EPOCH")
DIAGNOSTIC = re.compile(r"^(.+?):(\d+):(\d+): (?:fatal )?(error|warning|note): (.*)$", re.MULTILINE)


@dataclass
class Diagnostic:
    filename: str
    lineno: int
    column: int
    message: str
    notes: list["Diagnostic"] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.filename}:{self.lineno}: {self.message}"


@dataclass
class Output:
    text: bytes
    errors: list[Diagnostic]
    warnings: list[Diagnostic]


@dataclass(frozen=True)
class Clang:
    command: tuple[str, ...]  # with the options that find the standard headers
    system_dirs: tuple[str, ...]
    identity: tuple[int, int]  # the size and the time of the program's file

    def precompile(self, header: str, target: Path, options: Sequence[str]) -> Output:
        return self._run(
            [
                "-x",
                "c++-header",
                "-fpch-instantiate-templates",  # or each unit would do that again
                "-gline-tables-only",
                "-o",
                str(target),
                *options,
                "-include",
                header,
                os.devnull,
            ]
        )

    def preprocess(self, source: Path, options: Sequence[str]) -> Output:
        """The text with its includes and macros expanded."""
        return self._run(["-E", *options, str(source)])

    def compile(self, source: Path, options: Sequence[str] = ()) -> Output:
        """The IR. Errors in preprocessed text are placed in that text, whatever its line markers say."""
        actual = ("-Xclang", "-fno-diagnostics-use-presumed-location") if source.suffix == ".ii" else ()
        return self._run([*CODE, *actual, *options, str(source)])

    def _run(self, arguments: list[str]) -> Output:
        done = _run([*self.command, *LANGUAGE, *MESSAGES, *arguments])
        messages, output = os.fsdecode(done.stderr), Output(done.stdout, [], [])
        last: Diagnostic | None = None
        for filename, lineno, column, level, message in DIAGNOSTIC.findall(messages):
            diagnostic = Diagnostic(filename, int(lineno), int(column), message)
            if level != "note":
                (output.errors if level == "error" else output.warnings).append(last := diagnostic)
            elif last:
                last.notes.append(diagnostic)
        if done.returncode and not output.errors:
            raise KernelError(f"the C++ compiler {self.command[0]} failed:\n{messages[:2000]}")
        return output


def _run(command: Sequence[str], **variables: str) -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in HIDDEN_VARIABLES}
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment | variables,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise KernelError(f"the C++ compiler did not finish in {SECONDS} s") from None


def _version(program: str) -> int:
    try:
        return int(_run([program, "-dumpversion"]).stdout.partition(b".")[0])
    except (OSError, ValueError, KernelError):
        return 0


def _describe(driver: tuple[str, ...], compiler: tuple[str, ...]) -> Clang:
    """`driver` knows where the standard headers are, and `compiler` is told."""
    status = os.stat(driver[0])
    identity = status.st_size, status.st_mtime_ns

    def ask() -> Clang:
        with tempfile.TemporaryDirectory(prefix="vreg-") as folder:
            (empty := Path(folder, "empty.cpp")).touch()
            # zig would leave a folder in the user's cache on every run.
            caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), folder)
            told = os.fsdecode(_run([*driver, "-E", "-v", str(empty)], **caches).stderr)
        listed = re.findall(
            r"^ (\S.*)$", told.partition("<...> search starts here")[2].partition("End of")[0], re.M
        )
        folders = list(map(os.path.abspath, listed))  # zig shortens those below the current folder
        macros = re.findall(r"-D (_LIBC\S+|__GLIBC\S+)", told) if driver != compiler else []
        options = [f"-D{each}".replace("MODE_DEBUG", "MODE_NONE") for each in macros]
        options += [f"-isystem{each}" for each in folders]
        return Clang((*compiler, "-nostdinc", *options), tuple(folders), identity)

    return cache.cached(cache.digest_of("clang", driver, identity), ask)


@functools.cache
def _on_path(path: str | None, newest: int) -> Clang | None:
    for name in ("clang++", "clang", *(f"clang++-{each}" for each in range(newest, OLDEST - 1, -1))):
        program = shutil.which(name, path=path)
        if program and OLDEST <= _version(program) <= newest:
            return _describe((program,), (program,))
    return None


def _from_wheel() -> Clang | None:
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        return None
    zig = str(Path(spec.origin).with_name("zig"))
    # Only the IR is used, so any 64-bit target will do, and for a named one zig brings the C headers.
    target = ("-target", "x86_64-linux-gnu")
    return _describe((zig, "c++", *target), (zig, "clang", *target))


def find() -> Clang:
    path = os.environ.get("PATH")
    found = _on_path(path, BEST) or _from_wheel() or _on_path(path, NEWEST)
    if found is None:
        raise KernelError(
            'vreg.load_cpp needs a C++ compiler. Run `pip install ".[cpp]"` in a clone of vreg, '
            f"or put a clang of version {OLDEST} to {BEST} on PATH."
        )
    return found
