"""Finding what a folder lacks, the cache, and template keys."""

import fcntl
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from operator_folders import probe, write

from vreg.folders.config import Config
from vreg.folders.folder import Folder
from vreg.host import (
    BuildError,
    Case,
    Crashed,
    HostOperator,
    Missing,
    NoVariant,
    Tensor,
    build,
    repository_root,
)
from vreg.host.compiler import Compiler, find_compiler
from vreg.host.folder import kernel_settings
from vreg.host.store import Store
from vreg.host.trees import Trees
from vreg.host.variants import KernelText

X = Tensor((4,), "float32")


def key_of(folder, **options):
    with HostOperator(folder, **options) as operator:
        return operator.tile(Case([X], [X])).key


def test_libraries_supply_headers_and_symbols_and_edits_count(tmp_path, monkeypatch):
    tiling = "context->SetTilingKey(lib::Base() + EXTRA);"
    folder = probe(tmp_path / "my repo", tiling=tiling, before='#include "util/base.h"')
    with pytest.raises(Missing, match=r"probe_tiling.cpp:3: the header util/base.h is missing.*--library"):
        key_of(folder)
    header = "namespace lib { int Base(); }\n#define EXTRA "
    library = write(tmp_path / "library", {"include/util/base.h": header + "1"})
    with pytest.raises(Missing, match=r"no source defines `lib::Base\(\)`.*--library"):
        key_of(folder, libraries=[library])
    overload = "namespace lib {\nint Base(int n) { return n; }\n}"
    write(
        library, {"src/base.cpp": overload, "src/other.cpp": "namespace lib {\nint Base() { return 10; }\n}"}
    )
    assert key_of(folder, libraries=[library]) == 11

    with monkeypatch.context() as patch:
        patch.setattr(Compiler, "run", lambda *arguments: pytest.fail("compiled again"))
        assert key_of(folder, libraries=[library]) == 11

    before = (library / "include/util/base.h").stat()
    write(library, {"include/util/base.h": header + "2"})
    os.utime(library / "include/util/base.h", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert key_of(folder, libraries=[library]) == 12
    write(folder, {"op_host/util/base.h": header + "3"})  # a new file hides the one that was read
    assert key_of(folder, libraries=[library]) == 13


def test_a_compile_error_names_its_line(tmp_path):
    with pytest.raises(BuildError, match=r"(?s)probe_def.cpp:5.*nonsense"):
        key_of(probe(tmp_path, definition="nonsense;"))


def test_a_crash_while_loading(tmp_path):
    with pytest.raises(Crashed, match=r"SIGABRT.*while it was loading"):
        key_of(probe(tmp_path, before="static int loaded = (abort(), 0);"))


def test_a_product_is_made_once_and_again_when_what_it_read_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("VREG_CACHE_DIR", str(tmp_path / "cache"))
    source, runs = write(tmp_path, {"source": "old"}) / "source", []

    def make(output):
        runs.append(output.write_text(source.read_text()))
        return [str(source)]

    def product(_=None):
        return Store().product("key", ".txt", make)

    with ThreadPoolExecutor(4) as pool:
        (path,) = set(pool.map(product, range(8)))
    assert len(runs) == 1
    path.write_text("")
    assert product().read_text() == "old"
    source.write_text("new")
    assert product().read_text() == "new"


KEYS = """
    #include "ascendc/host_api/tiling/template_argument.h"
    #define WIDE 20
    ASCENDC_TPL_ARGS_DECL(Probe,
        ASCENDC_TPL_BOOL_DECL(FAST, 0, 1),
        ASCENDC_TPL_UINT_DECL(MODE, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 3, 5, WIDE, 10),
        ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16, ASCENDC_TPL_INPUT(0)));
    ASCENDC_TPL_SEL(
        ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY), ASCENDC_TPL_BOOL_SEL(FAST, 1),
            ASCENDC_TPL_UINT_SEL(MODE, ASCENDC_TPL_UI_RANGE, 1, 4, 5),
            ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT)),
        ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(FAST, 1),
            ASCENDC_TPL_UINT_SEL(MODE, ASCENDC_TPL_UI_LIST, WIDE),
            ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_FLOAT16), ASCENDC_TPL_TILING_STRUCT_SEL(Wide)));
"""


def test_template_keys_and_installed_include_paths(tmp_path):
    tiling = """ASCENDC_TPL_SEL_PARAM(context, 1, context->GetInputShape(0)->GetStorageShape().GetDim(0),
        context->GetInputDesc(0)->GetDataType());"""
    kernel = '#include "../keys/keys.h"\ntemplate <bool, int, class> __global__ void probe() {}'
    folder = probe(tmp_path, tiling=tiling, before='#include "keys/op_kernel/keys.h"', kernel=kernel)
    write(tmp_path, {"common/keys/op_kernel/keys.h": KEYS})
    with HostOperator(folder) as operator:
        floats, halves = (operator.variants(each) for each in operator.definition.combinations)
        assert [(each.key, each.arguments) for each in floats] == [
            (1 | 1 << 1, ("1", "4", "float")),
            (1 | 2 << 1, ("1", "5", "float")),
            (1 | 3 << 1, ("1", "20", "float")),
        ]
        assert [each.key for each in halves] == [1 | 3 << 1 | 1 << 5]
        x = Tensor((20,), "float16")
        plan = operator.plan(Case([x], [x])).kernel
        assert (plan.name, plan.prelude) == ("probe<1, 20, half>", "#define VREG_CHOSEN_TILING Wide\n")
        assert "common/keys/op_kernel/keys.h" in (plan.include_dirs[0] / "../keys/keys.h").read_text()
        for length, words in [(10, "chose the key 9"), (7, "no place for MODE = 7")]:
            with pytest.raises(NoVariant, match=words):
                operator.plan(Case([Tensor((length,), "float32")], [X]))


def test_keys_may_be_expressions():
    text = 'constexpr int K = 0x10; TILING_KEY_IS((K + 1UL)); TILING_KEY_LIST(2, 3); f("TILING_KEY_IS(9)");'
    assert list(KernelText(text).variants([], [])) == [17, 2, 3]
    with pytest.raises(BuildError, match=r"`f\(\)`.*not a number"):
        KernelText("TILING_KEY_IS(f())").variants([], [])


def test_build_settings(tmp_path):
    entry = {"name": "A", "auto_sync": {"ascend950": False}, "compile_options": {"ascend950": ["-DN=2 -g"]}}
    calls = """add_kernel_sources(KERNEL_SRC old.cpp COMPUTE_UNITS ascend910b AUTO_SYNC false)
        add_kernel_sources(KERNEL_SRC new.cpp # AUTO_SYNC false
            COMPUTE_UNITS ascend950 OPTIONS "-DM")"""
    files = {"scripts/kernel/ascendc_config.json": json.dumps([entry]), "CMakeLists.txt": ""}
    write(tmp_path, files | {"math/b/op_kernel/CMakeLists.txt": calls})
    assert repository_root(tmp_path / "math/b") == tmp_path
    a, b = (kernel_settings(tmp_path / "math" / name.lower(), tmp_path, name) for name in "AB")
    assert (a.source, a.auto_sync, a.defines) == (None, False, {"N": "2"})
    assert (b.source, b.auto_sync, b.defines) == ("new.cpp", True, {"M": "1"})


def test_tiling_classes_register_from_a_neighbour_but_not_from_a_copy(tmp_path):
    folder = probe(tmp_path, tiling="context->SetTilingKey(chosen);", before="int chosen;")
    adds = """extern int chosen;
        #define REGISTER_CLASS(type, key) static int done = chosen += key
        REGISTER_CLASS(Probe, {});"""
    files = {"common/op_host/arch35/a.cpp": adds.format(5), "copy/op_host/a.cpp": adds.format(100)}
    write(folder.parent, files | {"copy/op_host/probe_def.cpp": "OP_ADD(Probe);"})
    assert key_of(folder) == 5


def test_a_value_after_a_selections_bracket_belongs_to_it():
    text = """ASCENDC_TPL_ARGS_DECL(Op, ASCENDC_TPL_BOOL_DECL(a, 0, 1), ASCENDC_TPL_BOOL_DECL(b, 0, 1));
        ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(a, 1)), ASCENDC_TPL_BOOL_SEL(b, 0, 1));"""
    assert list(KernelText(text).variants([], [])) == [1, 3]


def test_a_name_with_no_value_selects_nothing():
    text = """ASCENDC_TPL_ARGS_DECL(Op, ASCENDC_TPL_BOOL_DECL(a, 0, 1));
        ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(a, 1, NOWHERE)));"""
    assert list(KernelText(text).variants([], [])) == [1]


def test_a_source_from_elsewhere_does_not_replace_the_folders_code(tmp_path):
    before = "inline int Own() { return 1; } int Other();"
    folder = probe(tmp_path, tiling="context->SetTilingKey(Own() + Other());", before=before)
    other = """inline int Own() { return 2; }\nint Other() { return Own() ? 10 : 0; }
        IMPL_OP_OPTILING(Probe).Tiling([](gert::TilingContext*) { return ge::GRAPH_FAILED; });"""
    write(tmp_path, {"old/other.cpp": other})
    assert key_of(folder) == 11


def test_the_chips_configuration_may_declare_parameters_of_its_own(tmp_path):
    definition = """Input("x").DataType({ge::DT_FLOAT});
        OpAICoreConfig config;
        config.Input("bias").DataType({ge::DT_INT8});
        config.Output("y").DataType({ge::DT_FLOAT16});
        AICore().AddConfig("ascend950", config);"""
    with HostOperator(probe(tmp_path, definition)) as operator:
        found = operator.definition
    assert [each.name for each in (*found.inputs, *found.outputs)] == ["x", "bias", "y"]
    assert found.combinations[0].dtypes == ("float32", "int8", "float16")


def test_tiling_may_include_the_graph_prototype(tmp_path):
    prototype = """#include "graph/operator_reg.h"
        namespace ge {
        REG_OP(Probe).INPUT(x, TensorType({DT_FLOAT, DT_FLOAT16})).OPTIONAL_INPUT(w, "T").OUTPUT(y, "T")
            .ATTR(axes, ListInt, {0, 1}).DATATYPE(T, TensorType::ALL()).OP_END_FACTORY_REG(Probe)
        }
        enum { INPUT = 3 };"""
    with HostOperator(probe(tmp_path, tiling="context->SetBlockDim(INPUT);", before=prototype)) as operator:
        assert operator.tile(Case([X], [X])).blocks == 3


def test_the_header_is_precompiled_once_that_pays_and_what_it_read_still_counts(tmp_path, monkeypatch):
    monkeypatch.setenv("VREG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(build, "MOST_PLAIN", 1)
    sources = {f"{name}.cpp": "int main() { return STATUS; }" for name in "ab"}
    write(tmp_path, sources | {"first.h": "#include <status.h>", "system/status.h": "#define STATUS 1"})
    monkeypatch.setenv("CPATH", str(tmp_path / "system"))  # only the compiler knows of this folder

    def status(name):
        builder = build.Builder(Trees([]), Store(), tmp_path / "first.h", lambda name: False, {})
        return subprocess.run([builder.program([tmp_path / name])]).returncode

    assert status("a.cpp") == 1 and not list(tmp_path.rglob("*.gch"))
    assert status("b.cpp") == 1 and len(list(tmp_path.rglob("*.gch"))) == find_compiler().precompiles
    write(tmp_path, {"system/status.h": "#define STATUS 2"})
    assert (status("b.cpp"), status("a.cpp")) == (2, 2)


def test_an_open_folder_outlives_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VREG_CACHE_DIR", str(cache := tmp_path / "cache"))
    folder, asked = Folder(probe(tmp_path), Config()), []

    def name(operator):
        if not asked:
            shutil.rmtree(cache)
        asked.append(operator)
        return operator.definition.name

    shutil.rmtree(cache)
    assert folder.ask(name) == "Probe" and len(asked) == 2


def test_a_forked_child_does_not_keep_a_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("VREG_CACHE_DIR", str(tmp_path))
    store, copies, flock = Store(), [], fcntl.flock

    def lock_and_copy(file, how):
        flock(file, how | fcntl.LOCK_NB)  # it raises where it would hang
        copies.append(os.dup(file.fileno()))  # as a fork does

    monkeypatch.setattr(fcntl, "flock", lock_and_copy)
    for _ in range(2):
        with store.lock("x"):
            assert copies
    for each in copies:
        os.close(each)
