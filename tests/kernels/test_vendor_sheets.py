import pytest

from vreg.sweep import Verdict, sweep_sheet


# The memory limit leaves out the rows that would take seconds each.
@pytest.mark.parametrize(
    ("name", "mebibytes", "passes"),
    [
        ("dequant_swiglu_quant", 0.125, 19),
        ("inplace_index_add_st", 64, 5),
        ("max_pool_grad_with_argmax_v3_st", 64, 5),
        ("reduce_sum_st", 64, 3),
        ("scatter_add_st", 64, 4),
        ("scatter_nd_add_st", 256, 1),
        ("scatter_nd_st", 64, 5),
    ],
)
def test_every_row_within_the_limit_passes(shared, name, mebibytes, passes):
    results = sweep_sheet(shared / "cases" / f"ttk_kernel_{name}.csv", memory_limit=int(mebibytes * 2**20))
    run = [result for result in results if "memory limit" not in result.reason]
    assert [(result.verdict, result.reason) for result in run] == [(Verdict.PASS, "")] * passes
