"""An operator's kernel as its build sees it: the entry file, its variants and the options for each."""

import functools
import re
from pathlib import Path

from vreg.host.build import Builder
from vreg.host.definition import Combination, Definition
from vreg.host.errors import BuildError
from vreg.host.folder import ARCH, kernel_settings, untyped_when_absent
from vreg.host.names import CONSTANTS, snake_case
from vreg.host.plan import CompilePlan, type_macros
from vreg.host.variants import KernelText, Variant

# The toolkit's headers for kernels. They are never taken from the trees.
TOOLKIT = re.compile(
    r"(kernel_tiling|ascendc/host_api|basic_api|adv_api|simt_api|micro_api|c_api|lib)/.*"
    r"|kernel_(operator\w*|tpipe|tensor|type|common|utils|\w+_intf)\.h|(.*/)?template_argument\.h"
)


class Kernel:
    def __init__(
        self, folder: Path, root: Path, definition: Definition, builder: Builder, defines: dict[str, str]
    ) -> None:
        self.definition = definition
        self.builder = builder
        self.settings = kernel_settings(folder, root, definition.name)
        self.untyped = untyped_when_absent(folder)
        self.defines = self.settings.defines | defines
        stems = [each for each in (definition.kernel_file, snake_case(definition.name), folder.name) if each]
        names = [self.settings.source, *(f"{part}{stem}.cpp" for stem in stems for part in ("", f"{ARCH}/"))]
        paths = [folder / "op_kernel" / name for name in dict.fromkeys(names) if name]
        if not any(path.is_file() for path in paths):
            raise BuildError(f"the kernel of {definition.name} is missing: expected {paths[0]}")
        self.entry = next(path for path in paths if path.is_file())
        self.includes = builder.trees.includes(self.entry, TOOLKIT.fullmatch)
        self.text = functools.cache(self._text)
        self.variants = functools.cache(self._variants)

    def plan(
        self, combination: Combination, variant: Variant, deterministic: bool, prelude: str
    ) -> CompilePlan:
        name = self._function(combination) + (
            f"<{', '.join(variant.arguments)}>" if variant.arguments else ""
        )
        defines = type_macros(self.definition, combination, self.untyped)
        defines |= {"TILING_KEY_VAR": f"{variant.key}UL", "DETERMINISTIC_MODE": str(int(deterministic))}
        folders = self.builder.store.headers(self.includes.found), *map(Path, self.builder.trees.include_dirs)
        return CompilePlan(
            self.entry, name, defines | self.defines, folders, prelude, self.settings.auto_sync
        )

    def _function(self, combination: Combination) -> str:
        """The vendor's rule for snake case differs around digits, so underscores do not count."""
        wanted = self.definition.kernel_function or snake_case(self.definition.name)
        present = self.text(combination).functions
        alike = [name for name in present if name.replace("_", "") == wanted.replace("_", "")]
        return wanted if wanted in present or not alike else alike[0]

    def _text(self, combination: Combination) -> KernelText:
        macros = CONSTANTS | type_macros(self.definition, combination, self.untyped) | self.defines
        options = [
            "-include",
            str(self.builder.first.with_name("kernel_survey.h")),
            *(f"-D{k}={v}" for k, v in macros.items()),
        ]
        return KernelText(self.builder.preprocess(self.entry, self.includes, options))

    def _variants(self, combination: Combination) -> dict[int, Variant]:
        inputs = len(self.definition.inputs)
        return self.text(combination).variants(combination.dtypes[:inputs], combination.dtypes[inputs:])
