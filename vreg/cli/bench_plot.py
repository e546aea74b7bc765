"""The plot of `vreg bench merge-modes`."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

STYLES = {
    "pad": ("#d55e00", "s"),
    "direct": ("#0072b2", "^"),
    "fill": ("#009e73", "D"),
    "stream": ("#cc79a7", "o"),
}
PANELS = {"cycles": "whole operator", "vector_cycles": "vector pipe of a core"}


def draw(results: list[dict[str, Any]], short_burst_range: tuple[int, int]) -> Figure:
    """A column for each type: the operator's modelled cycles above, and its vector pipe's below."""
    dtypes = list(dict.fromkeys(row["dtype"] for row in results))
    figure = Figure(figsize=(max(3.7 * len(dtypes), 8), 6), layout="constrained")
    grid = figure.subplots(len(PANELS), len(dtypes), sharex=True, sharey="row", squeeze=False)
    for axes_row, (key, label) in zip(grid, PANELS.items(), strict=True):
        axes_row[0].set_ylabel(f"{label}\n(thousand cycles)")
        for axes, dtype in zip(axes_row, dtypes, strict=True):
            _panel(axes, [row for row in results if row["dtype"] == dtype], key, short_burst_range)
    for top, bottom, dtype in zip(grid[0], grid[-1], dtypes, strict=True):
        top.set_title(dtype)
        bottom.set_xlabel("inner (elements in a row)")
    entries = {
        name: handle
        for axes in grid[0]
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=6, frameon=False)
    figure.suptitle("ArgMaxGrad's merge modes: modelled time on an Ascend 950 (lower is better)")
    return figure


def _panel(axes: Any, results: list[dict[str, Any]], key: str, short_burst_range: tuple[int, int]) -> None:
    def column(rows: list[dict[str, Any]], name: str) -> list[float]:
        return [row[name] if name == "inner" else row[name] / 1000 for row in rows]

    for mode, (colour, marker) in STYLES.items():
        rows = [row for row in results if row["variant"] == mode]
        if rows:
            axes.plot(column(rows, "inner"), column(rows, key), color=colour, marker=marker, ms=4, label=mode)
        if rows and mode == "pad" and key == "cycles":
            band = "pad, if a short burst takes {} to {}".format(*short_burst_range)
            limits = (column(rows, name) for name in ("inner", "low", "high"))
            axes.fill_between(*limits, color=colour, alpha=0.15, linewidth=0, label=band)
    chosen = [row for row in results if row["upstream"]]
    rings = {"s": 90, "facecolors": "none", "edgecolors": "black", "linewidths": 0.8, "zorder": 3}
    axes.scatter(column(chosen, "inner"), column(chosen, key), label="upstream's choice", **rings)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25)
