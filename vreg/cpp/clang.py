"""Finding a C++ compiler and running it."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import llvmlite.binding as llvm

from vreg.faults import KernelError

OLDEST = 17  # the first with arithmetic on __bf16
NEWEST = llvm.llvm_version_info[0]  # LLVM reads older IR, but not newer
SECONDS = 60
LANGUAGE = ("-std=c++17", "-fsigned-char", "-fno-exceptions", "-fno-rtti", "-w")
MESSAGES = ("-fno-caret-diagnostics", "-fno-color-diagnostics", "-ferror-limit=0")
# The IR comes unoptimised, since optimisers would build on the very mistakes that vreg is to report.
CODE = (
    *("-S", "-emit-llvm", "-g", "-Xclang", "-disable-llvm-passes", "-fdiscard-value-names"),
    *("-fno-strict-aliasing", "-fwrapv", "-ffp-contract=off", "-fno-math-errno", "-fno-finite-loops"),
    *("-fno-delete-null-pointer-checks", "-fno-access-control", "-fno-threadsafe-statics"),
    *("-fno-stack-protector", "-Wno-invalid-constexpr"),
    *("-fsanitize=integer-divide-by-zero,return", "-fsanitize-trap=all", "-ftrivial-auto-var-init=pattern"),
    *("-ftemplate-backtrace-limit=0", "-fspell-checking-limit=0"),
    *("-Xclang", "-fno-diagnostics-use-presumed-location"),
)
DIAGNOSTIC = re.compile(r"^(.+?):(\d+):(\d+): (?:fatal )?(error|note): (.*)$", re.MULTILINE)


@dataclass
class Diagnostic:
    filename: str
    lineno: int
    column: int
    message: str
    notes: list["Diagnostic"] = field(default_factory=list)


@dataclass(frozen=True)
class Clang:
    preprocessor: tuple[str, ...]  # knows where the standard headers are
    compiler: tuple[str, ...]

    def preprocess(self, source: Path, options: Sequence[str]) -> tuple[bytes, list[Diagnostic]]:
        """The text with its includes and macros expanded. Includes that are missing are skipped."""
        skip_missing = ("-MD", "-MF", str(source.with_suffix(".d")), "-Xclang", "-MG")
        return _run([*self.preprocessor, "-E", *LANGUAGE, *MESSAGES, *skip_missing, *options], source)

    def compile(self, source: Path) -> tuple[bytes, list[Diagnostic]]:
        """The IR of preprocessed text. Errors are placed in that text, whatever its line markers say."""
        return _run([*self.compiler, *LANGUAGE, *MESSAGES, *CODE, "-o", "-"], source)


def _run(command: list[str], source: Path) -> tuple[bytes, list[Diagnostic]]:
    # zig would leave a folder in the user's cache on every run.
    folders = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(source.parent))
    try:
        done = subprocess.run(
            [*command, source],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | folders,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise KernelError(f"the C++ compiler did not finish in {SECONDS} s") from None
    output = os.fsdecode(done.stderr)
    errors: list[Diagnostic] = []
    for filename, lineno, column, level, message in DIAGNOSTIC.findall(output):
        diagnostic = Diagnostic(filename, int(lineno), int(column), message)
        if level == "error":
            errors.append(diagnostic)
        elif errors:
            errors[-1].notes.append(diagnostic)
    if done.returncode and not errors:
        raise KernelError(f"the C++ compiler {command[0]} failed:\n{output[:2000]}")
    return done.stdout, errors


def _version(program: str) -> int:
    try:
        done = subprocess.run([program, "-dumpversion"], capture_output=True, text=True, timeout=SECONDS)
        return int(done.stdout.partition(".")[0])
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return 0


@functools.cache
def _on_path(path: str | None) -> Clang | None:
    for name in ("clang++", "clang", *(f"clang++-{each}" for each in range(NEWEST, OLDEST - 1, -1))):
        program = shutil.which(name, path=path)
        if program and OLDEST <= _version(program) <= NEWEST:
            return Clang((program,), (program,))
    return None


def _from_wheel() -> Clang | None:
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        return None
    zig = str(Path(spec.origin).with_name("zig"))
    # Only the IR is used, so any 64-bit target will do, and for a named one zig brings the C headers.
    target = ("-target", "x86_64-linux-gnu")
    return Clang((zig, "c++", *target), (zig, "clang", *target))


def find() -> Clang:
    found = _on_path(os.environ.get("PATH")) or _from_wheel()
    if found is None:
        raise KernelError(
            'vreg.load_cpp needs a C++ compiler. Run `pip install ".[cpp]"` in a clone of vreg, '
            f"or put a clang of version {OLDEST} to {NEWEST} on PATH."
        )
    return found
