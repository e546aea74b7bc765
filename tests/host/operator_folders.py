"""Small operator folders, written by the tests that use them."""

from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/row_norm"

X_TO_Y = """
    Input("x").DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
    Output("y").DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
"""
KERNEL = 'extern "C" __global__ __aicore__ void probe(GM_ADDR x, GM_ADDR y) {}'


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def probe(root, definition=X_TO_Y, tiling="", before="", kernel=KERNEL):
    """The operator Probe, in a repository of its own. `tiling` is the body of its tiling function."""
    files = {
        ".git/HEAD": "",
        "math/probe/op_host/probe_def.cpp": f"""
            #include "register/op_def_registry.h"
            namespace ops {{
            struct Probe : OpDef {{
                Probe(const char* name) : OpDef(name) {{ AICore().AddConfig("ascend950"); {definition} }}
            }};
            OP_ADD(Probe);
            }}""",
        "math/probe/op_host/probe_tiling.cpp": f"""
            #include "register/op_impl_registry.h"
            {before}
            static ge::graphStatus Tile(gert::TilingContext* context) {{ {tiling} return ge::GRAPH_SUCCESS; }}
            IMPL_OP_OPTILING(Probe).Tiling(Tile);""",
        "math/probe/op_kernel/probe.cpp": kernel,
    }
    return write(root, files) / "math/probe"
