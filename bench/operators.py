"""Each shipped operator but ArgMaxGrad, with every check on, beside its whole NumPy reference.

python -m bench.operators [NAME ...]
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import click

import vreg
from bench.harness import best_of
from vreg.operators import Case, named_by
from vreg.sweep.catalog import find
from vreg.sweep.inputs import allocate
from vreg.sweep.jobs import case_options
from vreg.sweep.trial import Verdict, run_trial

OVERLAPPING, DISJOINT = {"ksize": 3, "strides": 2, "pads": 1}, {"ksize": 2, "strides": 2}
CASES = {
    "dequant_swiglu_quant": [
        Case((2048, 4096), "bfloat16"),
        Case((2048, 4096), "int32", {"scaled": True, "bias": "float32", "dst_type": "float8_e4m3fn"}),
        Case((100000, 72), "float16"),
    ],
    # The reference of the exact form calls math.erfc once an element, which would flatter the emulator.
    "gelu": [Case((4096, 2048), dtype, {"approximate": "tanh"}) for dtype in ("float32", "bfloat16")],
    "inplace_index_add": [Case((64, 500, 128), "float32", {"axis": 1, "count": 1000})],
    "max_pool_grad_with_argmax": [
        Case((16, 64, 112, 112), "float32", OVERLAPPING),
        Case((16, 64, 112, 112), "float16", DISJOINT),
        Case((64, 512, 14, 14), "bfloat16", OVERLAPPING),
        Case((16, 64, 112, 112), "float32", {**OVERLAPPING, "method": "scalar"}),
    ],
    "reduce_sum": [
        Case((4096, 4096), "float32", {"axes": [1]}),
        Case((4096, 4096), "float32", {"axes": [0]}),
        Case((8192, 8192), "float32", {"axes": [0, 1]}),
        Case((4096, 4096), "bfloat16", {"axes": [0, 1]}),
        Case((64, 50, 60, 83), "float16", {"axes": [0, 2]}),
        Case((1000000, 10), "float32", {"axes": [1]}),
    ],
    "scatter_add": [
        Case((10000, 256), "float32", {"count": 30000}),
        Case((100, 8192), "float16", {"count": 1000}),
        Case((10000, 16), "int32", {"count": 300000}),
        Case((200000, 64), "float32", {"count": 1000}),
        Case((100000,), "float32", {"count": 1000000}),
    ],
    "scatter_nd": [Case((100, 100, 512), "float32", {"depth": 2, "count": 10000})],
    "scatter_nd_add": [Case((100, 100, 512), "bfloat16", {"depth": 2, "count": 10000})],
    "softmax": [Case((4096, 2048), "float32"), Case((100000, 77), "float16"), Case((64, 131072), "bfloat16")],
}


class Timing(NamedTuple):
    operator: str
    case: str  # as options of `vreg run`
    milliseconds: float
    against_numpy: float


def measure(name: str, case: Case, repeats: int) -> Timing:
    operator = find(name)
    arguments = allocate(operator.case_arguments(case), case.seed)
    trial = run_trial(operator, arguments)  # this also compiles
    if trial.verdict is not Verdict.PASS:
        raise RuntimeError(f"{name} on {case}: {trial.reason}")
    emulated = partial(operator.function, **arguments)
    plain = partial(operator.reference, **named_by(operator.reference, arguments))
    ours, theirs = best_of(emulated, plain, rounds=repeats)
    return Timing(name, " ".join(case_options(case)), 1e3 * ours, ours / theirs)


def rows(names: Sequence[str] = (), repeats: int = 5, threads: int | None = None) -> Iterator[Timing]:
    """The best of `repeats` calls for each case. `threads` defaults to vreg's own setting."""
    for name in names or CASES:
        for case in CASES[name]:
            with vreg.options(checks=True, threads=threads or vreg.get_options().threads):
                timing = measure(name, case, repeats)
            yield timing


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--repeats", default=5, type=click.IntRange(1), help="Calls to take the best of.")
@click.option("--threads", type=click.IntRange(1), help="Host threads; NumPy uses one.")
def main(names: Sequence[str], repeats: int, threads: int | None) -> None:
    print(f"{'operator':26}{'ms':>9}{'ratio':>7}  case")
    for row in rows(names, repeats, threads):
        times = f"{row.milliseconds:9.1f}{row.against_numpy:7.2f}"
        print(f"{row.operator:26}{times}  {row.case}", flush=True)


if __name__ == "__main__":
    main()
