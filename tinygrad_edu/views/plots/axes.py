"""What every plot starts and ends with."""

from typing import Any

import numpy as np

from ...engine.value import Value
from ...extras import require

Axes = Any


def axes_or_new(ax: Axes) -> Axes:
    if ax is None:
        return require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    return ax


def numbers(data: Any) -> np.ndarray:
    return np.asarray(data._array() if isinstance(data, Value) else data, dtype=np.float64)


def literal(label: Any) -> str:
    """A user's label, which matplotlib must not read as a formula."""
    return str(label).replace("$", r"\$")


def log_if_wide(ax: Axes, values: Any) -> None:
    """A log scale, where the largest values would otherwise flatten all the others."""
    values = numbers(values)
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    if positive.size and values.min() >= 0 and positive.max() > 30 * positive.min():
        # An exact fit's error is only rounding, and would stretch the scale over 30 decades.
        real = positive[positive > 1e-12 * np.median(positive)]
        ax.set_yscale("log")
        ax.set_ylim(real.min() / 2, real.max() * 2)


def finished(ax: Axes, xlabel: Any, ylabel: Any) -> Axes:
    ax.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small")
    return ax
