"""Results as a chart: a bar for each ratio, to the right of 1 where we are faster."""

from ..atomic import FilePath, atomic_write
from ..extras import require
from .results import Results, ratio

_TITLES = {"jit": "With jit, against the fastest peer", "eager": "Eager"}


def draw_chart(results: Results, path: FilePath) -> None:
    cases = {name: case["entries"] for name, case in results["cases"].items()}
    panels = {ours: [ratio(entries, ours) for entries in cases.values()] for ours in _TITLES}
    panels = {ours: ratios for ours, ratios in panels.items() if any(ratios)}
    if not panels:
        raise ValueError("a chart needs ratios, and so two contenders that ran the same case")
    size = (1.5 + 4.5 * len(panels), 1.4 + 0.28 * len(cases))
    figure = require("matplotlib.figure", "plot").Figure(size, layout="constrained")
    grid = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
    for axes, (ours, ratios) in zip(grid[0], panels.items()):
        for row, found in enumerate(ratios):
            if found:
                color = "tab:blue" if found.median >= 1 else "tab:orange"
                axes.barh(row, found.median - 1, left=1, color=color)
                axes.plot([found.low, found.high], [row, row], color="black", linewidth=1)
                label = f" {found.median:.2f}x {found.against}"
                axes.text(max(found.high, 1), row, label, va="center", fontsize=8)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.set(title=_TITLES[ours], xlabel="times as fast (line: range over the rounds)")
        axes.spines[["top", "right"]].set_visible(False)
    drawn = [found for ratios in panels.values() for found in ratios if found]
    axes.set_xlim(0.8 * min(1, *(r.low for r in drawn)), 3 * max(1, *(r.high for r in drawn)))
    axes.set_yticks(range(len(cases)), list(cases))
    axes.set_ylim(len(cases) - 0.4, -0.6)
    with atomic_write(path) as draft:
        figure.savefig(draft, dpi=110)
