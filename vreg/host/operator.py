"""An operator folder's host code, built on first use and called in child processes."""

import contextlib
import functools
import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

from vreg.host import calls
from vreg.host.build import CORE, SUPPLY, Builder
from vreg.host.case import Case, Operand, Tensor, Tiling, tensors
from vreg.host.child import Child
from vreg.host.definition import Combination, Definition, Recorded, read_definition
from vreg.host.errors import BadCase, BuildError, Crashed, Missing, NoVariant, Refused
from vreg.host.folder import ARCH, code_of, definition_sources, host_sources, repository_root
from vreg.host.kernel import Kernel
from vreg.host.names import DTYPES, INCLUDE
from vreg.host.plan import CompilePlan, LaunchPlan, combination_of, launch_plan, struct_prelude
from vreg.host.store import Store
from vreg.host.trees import Trees
from vreg.host.variants import Variant

CONSTANTS = INCLUDE.parents[1] / "cpp/include/shared_constants.h"
STAND_INS = [CONSTANTS, *INCLUDE.glob("*.h"), *INCLUDE.with_name("runtime").glob("*.cpp")]
# The toolkit's headers, for which include/framework.h stands in.
TOOLKIT = re.compile(
    r"(exe_graph|graph|ascendc/host_api|kernel_tiling|adv_api|mmpa)/.*|securec\.h|base/err_msg\.h"
    r"|register/(op_\w+|tilingdata_base|register)\.h|platform/(platform_\w+|soc_spec)\.h"
    r"|runtime/(\w+_context|storage_shape|continuous_vector|shape|tensor|runtime_attrs)\.h"
    r"|(utils/)?tiling/(platform/\w+|tiling_api|template_argument|\w+/\w+_tiling(_intf)?)\.h"
    r"|utils/extern_math_util\.h|(tiling_api|platform_ascendc)\.h"
)
POISON = 0xA5

StrPath = str | os.PathLike[str]


class HostOperator:
    """The host side of the operator in `folder`.

    Headers and symbols that the folder lacks are looked for in `include_dirs`, in its repository and in the
    trees `libraries`. `defines` go to host code and kernel alike. A call into host code has `seconds` to
    finish. The definition, inference and tiling are each built when first needed, and that may raise
    BuildError or Missing. Make a new HostOperator to pick up edits to the sources.
    """

    def __init__(
        self,
        folder: StrPath,
        libraries: Iterable[StrPath] = (),
        include_dirs: Iterable[StrPath] = (),
        defines: Mapping[str, object] | None = None,
        seconds: int = 10,
    ) -> None:
        self.folder = _existing(folder)
        self.root = repository_root(self.folder)
        self.seconds = max(1, math.ceil(seconds))
        self._defines = {name: str(value) for name, value in (defines or {}).items()}
        roots = [self.folder, self.root, *map(_existing, libraries)]
        trees = Trees(roots, [_existing(each) for each in include_dirs])
        self.store = store = Store()
        self._stand_ins = store.copies(STAND_INS)
        self._builder = Builder(
            trees, store, self._stand_ins / "framework.h", TOOLKIT.fullmatch, self._defines
        )
        self._children: list[Child] = []
        self._last_inference: tuple[str, Recorded] | None = None
        self._last_tiling: tuple[str, bytes, bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the child processes. A later call starts them again."""
        for child in self._children:
            child.close()

    def compile_ahead(self) -> None:
        """Compiles the sources of the definition and of tiling side by side. Their use reports any error."""
        first = [self._stand_ins / CORE, *definition_sources(self.folder)[:1]]
        with contextlib.suppress(BuildError):
            self._builder.objects([*first, *self._tiling_sources()])

    @functools.cached_property
    def definition(self) -> Definition:
        sources = definition_sources(self.folder)
        if not sources:
            raise BuildError(f"{self.folder} is not an operator folder: no op_host/*.cpp has an OP_ADD")
        child = self._child(sources[:1])
        reply, _ = calls.ask(child, "the definition", calls.request("describe", ""), self.seconds)
        child.close()
        if not reply["definitions"]:
            raise BuildError(f"the OP_ADD in {sources[0]} is not compiled")
        found = [read_definition(each) for each in reversed(reply["definitions"])]
        return max(found, key=lambda each: each.name.lower() == self.folder.name.replace("_", ""))

    @functools.cached_property
    def value_inputs(self) -> frozenset[int]:
        """The indices of the inputs whose values tiling may read, by its definition or registration."""
        registered = self._tiling_facts["value_inputs"]
        inputs = self.definition.inputs
        return frozenset(i for i, each in enumerate(inputs) if each.value_dependent or registered >> i & 1)

    def infer(self, case: Case) -> tuple[Operand, ...]:
        """The case's outputs, by the operator's shape and dtype inference. A length that it cannot know is
        negative. `case.outputs` may be empty; otherwise it gives the lengths of lists, and the dtypes for an
        operator that infers none. Raises Refused or Crashed, and Missing if the operator has no inference."""
        definition = self.definition
        case = calls.completed(definition, replace(case, outputs=case.outputs or self._blank_outputs(case)))
        if all(each.shape_of is not None for each in definition.outputs):
            leaders = [tensors(case.inputs[each.shape_of or 0]) for each in definition.outputs]
            inferred = [(-1, tensor.shape) for each in leaders for tensor in each]
        else:
            blank = [
                [replace(each, shape=(), origin_shape=None) for each in tensors(o)] for o in case.outputs
            ]
            reply = self._inferred(self._request("infer", replace(case, outputs=blank)))
            inferred = [(dtype, tuple(shape)) for dtype, *shape in reply["outputs"]]
        results = iter(inferred)

        def filled(tensor: Tensor) -> Tensor:
            dtype, shape = next(results)
            return Tensor(shape, DTYPES.get(dtype, tensor.dtype), tensor.format)

        return tuple(
            filled(each) if isinstance(each, Tensor) else each and tuple(map(filled, each))
            for each in case.outputs
        )

    def tile(self, case: Case) -> Tiling:
        """Runs tiling. Outputs are inferred if the case has none. Raises BadCase, Refused or Crashed."""
        case = self._completed(case)
        request = self._request("tile", case)
        try:
            reply, log = self._call(self._tiling, "tiling", request)
        except (Refused, Crashed) as error:
            for i in sorted(self.value_inputs):
                if any(each.values is None and all(each.shape) for each in tensors(case.inputs[i])):
                    name = self.definition.inputs[i].name
                    raise BadCase(
                        f"give the values of {name}, which tiling reads. Without, {error}"
                    ) from None
            raise
        data = bytes.fromhex(reply["data"])
        results = tuple(reply["workspaces"]), reply["local_memory"], reply["atomic"], log
        return Tiling(reply["key"], reply["blocks"], data, self._unwritten(request, data), *results)

    def variants(self, combination: Combination) -> list[Variant]:
        """The variants that the folder builds for these dtypes. No tiling code is built or run."""
        return list(self._kernel.variants(combination).values()) or [Variant(0)]

    def keys(self, combination: Combination) -> frozenset[int]:
        """The keys of those variants. There are none if the kernel takes no notice of keys."""
        return frozenset(self._kernel.variants(combination))

    def compile_plan(
        self, combination: Combination, variant: Variant, deterministic: bool = False
    ) -> CompilePlan:
        """Tiling code is built, but not run, if the kernel's tiling struct is printed from the host's."""
        if variant.struct:
            prelude = f"#define VREG_CHOSEN_TILING {variant.struct}\n"
        elif self._kernel.text(combination).has_own_struct:
            prelude = ""
        else:
            prelude = struct_prelude(self.definition.name, variant.key, self._tiling_facts["structs"])
        return self._kernel.plan(combination, variant, deterministic, prelude)

    def plan(self, case: Case) -> LaunchPlan:
        """Tiles the case and plans its launch. Raises what `tile` does, and NoVariant."""
        case = self._completed(case)
        tiling = self.tile(case)
        combination = combination_of(self.definition, case)
        built = self._kernel.variants(combination)
        if built and tiling.key not in built:
            keys = ", ".join(map(str, sorted(built)[:12])) + (", ..." if len(built) > 12 else "")
            reason = (
                f"tiling chose the key {tiling.key}, but {self._kernel.entry.name} is built only for {keys}"
            )
            raise NoVariant(reason, tiling.log)
        kernel = self.compile_plan(
            combination, built.get(tiling.key, Variant(tiling.key)), case.deterministic
        )
        return launch_plan(self.definition, case, tiling, kernel)

    def _completed(self, case: Case) -> Case:
        return calls.completed(self.definition, replace(case, outputs=case.outputs or self.infer(case)))

    def _blank_outputs(self, case: Case) -> list[Operand]:
        """Outputs with the dtypes that the inputs suggest. A list is as long as the longest input list."""
        given = [tensors(each) for each in case.inputs]
        combination = self.definition.closest([each[0].dtype if each else None for each in given])
        first, length = len(self.definition.inputs), max(map(len, given), default=1)
        return [
            [Tensor((), combination.dtypes[i], combination.formats[i])]
            * (length if each.kind == "dynamic" else 1)
            for i, each in enumerate(self.definition.outputs, first)
        ]

    def _request(self, verb: str, case: Case) -> str:
        return calls.request(verb, self.definition.name, calls.encoded(self.definition, case))

    def _inferred(self, request: str) -> Recorded:
        """A caller often repeats its last case."""
        last = self._last_inference
        if last is None or last[0] != request:
            self._last_inference = last = request, self._call(self._inference, "shape inference", request)[0]
        return last[1]

    def _unwritten(self, request: str, data: bytes) -> bytes:
        """Bytes that follow what fresh memory holds were never written, or were copied from such bytes."""
        last = self._last_tiling
        if last is None or last[:2] != (request, data):
            try:
                again = bytes.fromhex(self._call(self._tiling, "tiling", request, POISON)[0]["data"])
            except (Refused, Crashed):
                again = b""
            pairs = zip(data, again if len(again) == len(data) else data, strict=True)
            self._last_tiling = last = request, data, bytes(pair == (0, POISON) for pair in pairs)
        return last[2]

    def _call(self, child: Child, what: str, request: str, fill: int = 0) -> tuple[Recorded, str]:
        name = self.definition.name
        reply, log = calls.ask(child, f"the {what} of {name}", request, self.seconds, fill)
        if "status" not in reply:
            raise Missing(f"no source registers the {what} of {name}. {SUPPLY}")
        if reply["status"]:
            raise Refused(f"the {what} of {name} refused the case", log)
        return reply, log

    @functools.cached_property
    def _kernel(self) -> Kernel:
        return Kernel(self.folder, self.root, self.definition, self._builder, self._defines)

    def _tiling_sources(self) -> list[Path]:
        def belongs(path: Path) -> bool:
            named = "tiling" in path.name or path.parent.name == ARCH
            return named and not re.search(r"_def\.cpp|infershape", path.name)

        return [path for path in host_sources(self.folder) if belongs(path)]

    @functools.cached_property
    def _tiling(self) -> Child:
        return self._registering("Tiling", self._tiling_sources())

    @functools.cached_property
    def _inference(self) -> Child:
        named = [path for path in host_sources(self.folder) if "infer" in path.name]
        graph = sorted(self.folder.glob("op_graph/*infer*.cpp"))
        return self._registering("InferShape", [*named, *graph])

    @functools.cached_property
    def _tiling_facts(self) -> Recorded:
        name = self.definition.name
        return calls.ask(
            self._tiling, f"the tiling of {name}", calls.request("describe", name), self.seconds
        )[0]

    def _registering(self, function: str, sources: list[Path]) -> Child:
        """A program of the sources and of the one that registers the function, which may be elsewhere."""
        name = self.definition.name
        pattern = rf"\bIMPL_OP\w*\s*\(\s*{name}\s*\)[^;]*\.\s*{function}\s*\("
        sets = rf"{pattern}|\bSet{function}\s*\("
        registering = [path for path in host_sources(self.folder) if re.search(sets, code_of(path))]
        if not registering and not any(re.search(rf"\(\s*{name}\s*\)", code_of(path)) for path in sources):
            near = list(map(str, definition_sources(self.folder)))
            registering = list(itertools.islice(self._builder.trees.sources_with(name, [pattern], near), 1))
        sources = [*sources, *(path for path in registering if path not in sources)]
        return self._child([*sources, *self._tiling_classes(sources)] if function == "Tiling" else sources)

    def _tiling_classes(self, sources: list[Path]) -> list[Path]:
        """Sources that register tiling classes for the operator. No symbol leads to them, so they are looked
        for in the folders beside the operator's, and beside what the given sources include."""
        name, read = self.definition.name, self._builder.trees.read
        included = (Path(path) for source in sources for path in self._builder.includes(source).files)
        owners = {above.parent for path in included for above in path.parents[:2] if above.name == "op_host"}
        adds = re.compile(rf'^\s*REGISTER_\w+\s*\(\s*"?{name}(_\d+)?"?\s*,', re.MULTILINE)
        defines = re.compile(rf"\bOP_ADD\s*\(\s*{name}\b")
        found = []
        for owner in sorted(owners | {each.parent for each in self.folder.parent.glob("*/op_host")}):
            texts = {path: code_of(path) for path in host_sources(owner) if name.encode() in read(str(path))}
            if owner == self.folder or not any(
                map(defines.search, texts.values())
            ):  # not a copy of the folder
                found += [path for path, text in texts.items() if adds.search(text) and path not in sources]
        return found

    def _child(self, sources: list[Path]) -> Child:
        core = self._stand_ins / CORE
        parts = self._builder.includes(core).files
        spare = sorted(path for path in self._stand_ins.glob("*.cpp") if str(path) not in parts)
        self._children.append(Child(self._builder.program(sources, [core], spare)))
        return self._children[-1]


def _existing(folder: StrPath) -> Path:
    if not os.path.isdir(folder):
        raise BuildError(f"{os.fspath(folder)} is not a folder")
    return Path(folder).resolve()
