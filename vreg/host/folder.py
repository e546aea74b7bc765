"""Finding operator folders, and reading what their build files say."""

import json
import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vreg.host.errors import BuildError

CHIP = "ascend950"
ARCH = "arch35"
CUBE = re.compile(r"\b(Mmad|Fixpipe|TCubeTiling|MatmulImpl|matmul_intf|KERNEL_TYPE_AIC_ONLY)\b")
COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def code_of(path: Path) -> str:
    """The text of a C++ file without its comments."""
    return COMMENT.sub(lambda found: found[1] or " ", path.read_text("utf-8-sig", errors="replace"))


def is_operator(path: Path) -> bool:
    return (path / "op_host").is_dir() and (path / "op_kernel").is_dir() and bool(definition_sources(path))


def find_operators(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The operator folders at or under the paths, sorted. Each has a definition and an op_kernel folder."""
    found = set()
    for path in paths:
        if not os.path.isdir(path):
            raise BuildError(f"{os.fspath(path)} is not a folder")
        for parent, folders, _ in os.walk(Path(path).resolve()):
            if "op_host" in folders and is_operator(Path(parent)):
                found.add(Path(parent))
                folders.clear()
            folders[:] = [name for name in folders if not name.startswith(".")]
    return sorted(found)


def repository_root(folder: str | os.PathLike[str]) -> Path:
    """The nearest folder at or above this one that has `.git`, or else the top of its CMake project."""
    root = Path(folder).resolve()
    for each in (root, *root.parents):
        if (each / ".git").exists():
            return each
    # A folder that only groups operators may have no CMake file.
    while above := [each for each in root.parents[:2] if (each / "CMakeLists.txt").is_file()]:
        root = above[-1]
    return root


def host_sources(folder: Path) -> list[Path]:
    """The host sources that can be for this chip. Those that are for it alone come first."""
    return [path for part in (ARCH, "") for path in sorted((folder / "op_host" / part).glob("*.cpp"))]


def definition_sources(folder: Path) -> list[Path]:
    return [path for path in host_sources(folder) if re.search(r"\bOP_ADD\s*\(", code_of(path))]


@dataclass(frozen=True)
class KernelSettings:
    source: str | None  # relative to op_kernel
    auto_sync: bool
    defines: dict[str, str]


def kernel_settings(folder: Path, root: Path, operator: str) -> KernelSettings:
    """From `add_kernel_sources` in the folder's CMake files, and the repository's `ascendc_config.json`."""
    call, entry = _cmake_call(folder), _config_entry(root, operator)
    auto_sync = _for_chip(entry.get("auto_sync")) is not False
    if call.get("AUTO_SYNC"):
        auto_sync = call["AUTO_SYNC"][0].lower() not in ("false", "off", "0", "no")
    options = _for_chip(entry.get("compile_options"))
    text = " ".join([*(options if isinstance(options, list) else ()), *call.get("OPTIONS", ())])
    defines = {name: value or "1" for name, value in re.findall(r"(?<!\S)-D(\w+)(?:=(\S+))?", text)}
    if (mode := entry.get("impl_mode")) in ("high_performance", "high_precision"):
        defines[str(mode).upper()] = "1"
    return KernelSettings(next(iter(call.get("KERNEL_SRC", ())), None), auto_sync, defines)


def untyped_when_absent(folder: Path) -> frozenset[int]:
    """The parameters that one of the binaries that ship is built without. Outputs count after the inputs."""
    found: set[int] = set()
    for path in sorted(folder.glob(f"op_host/config/{CHIP}/*binary.json")):
        for binary in _read_json(path).get("op_list", ()):
            parameters = [*binary.get("inputs", ()), *binary.get("outputs", ())]
            found.update(i for i, each in enumerate(parameters) if each is None)
    return frozenset(found)


def uses_cube(folder: Path) -> bool:
    sources = (path for path in folder.glob("op_kernel/**/*") if path.suffix in (".cpp", ".h"))
    return any(CUBE.search(code_of(path)) for path in sources)


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise BuildError(f"{path} is not JSON: {error}") from None


def _for_chip(setting: object) -> object:
    return setting.get(CHIP) if isinstance(setting, dict) else setting


def _cmake_call(folder: Path) -> dict[str, list[str]]:
    """The arguments of the call for this chip, by keyword. A call that names the chip comes first."""
    calls = []
    for path in (folder / "op_kernel/CMakeLists.txt", folder / "CMakeLists.txt"):
        text = re.sub("#.*", "", path.read_text(errors="replace")) if path.is_file() else ""
        for arguments in re.findall(r"\badd_kernel_sources\s*\(([^)]*)\)", text):
            call: dict[str, list[str]] = {}
            values: list[str] = []
            for word in shlex.split(arguments):
                if re.fullmatch(r"[A-Z]+(_[A-Z]+)+|OPTIONS", word):
                    values = call.setdefault(word, [])
                else:
                    values.append(word)
            calls.append(call)
    named = [call for call in calls if CHIP in call.get("COMPUTE_UNITS", ())]
    return next(iter(named or [call for call in calls if "COMPUTE_UNITS" not in call]), {})


def _config_entry(root: Path, operator: str) -> dict[str, object]:
    for path in sorted(root.glob("scripts/**/ascendc_config.json")):
        for entry in _read_json(path):
            if entry.get("name") == operator and CHIP in entry.get("compute_units", [CHIP]):
                return dict(entry)
    return {}
