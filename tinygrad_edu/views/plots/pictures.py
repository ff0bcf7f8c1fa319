"""Plots that are pictures: grids of images and of counts, and a drive from above."""

import math
from typing import Any

import numpy as np

from .axes import Axes, axes_or_new, finished, literal, numbers


def images(
    rows: Any, ax: Axes = None, *, shape: Any = None, columns: int = 0, **style: Any
) -> Axes:
    """Images in a grid. Flat rows are square unless `shape` says otherwise; `style` is imshow's."""
    ax, rows = axes_or_new(ax), numbers(rows)
    pixels = rows[0].size
    height, width = shape or (rows.shape[-2:] if rows.ndim > 2 else [math.isqrt(pixels)] * 2)
    if height * width != pixels:
        raise ValueError(f"{pixels} numbers are not {height}x{width}: pass shape=(height, width)")
    columns = columns or math.ceil(len(rows) ** 0.5)
    tiles = np.full((math.ceil(len(rows) / columns) * columns, height + 1, width + 1), np.nan)
    tiles[: len(rows), :-1, :-1] = rows.reshape(-1, height, width)
    sheet = np.block([list(line) for line in tiles.reshape(-1, columns, height + 1, width + 1)])
    ax.imshow(sheet[:-1, :-1], **{"cmap": "gray", "interpolation": "nearest"} | style)
    ax.set_axis_off()
    return ax


def hidden_weights(model: Any, ax: Axes = None, *, shape: Any = None, columns: int = 0) -> Axes:
    """What each unit of the first layer looks for: red adds to it, and blue takes away.

    `model` is a Module, a fitted MLP, or weights of shape (units, inputs) without the biases.
    """
    model = getattr(model, "network_", model)
    if hasattr(model, "parameters"):
        model = next(p for p in model.parameters() if len(p.shape) > 1)
    weights = numbers(model)
    if weights.ndim == 4:  # a convolution: one picture for each filter and channel
        weights = weights.reshape(-1, *weights.shape[2:])
    peaks = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True)
    scaled = weights / np.where(peaks > 0, peaks, 1)
    return images(scaled, ax, shape=shape, columns=columns, cmap="coolwarm", vmin=-1, vmax=1)


def confusion_matrix(counts: Any, classes: Any, ax: Axes = None) -> Axes:
    """The pair that `evaluation.confusion_matrix` returns."""
    counts, labels = np.asarray(counts), list(map(literal, classes))
    if counts.shape != (len(labels),) * 2:
        raise ValueError(
            f"confusion_matrix draws a square of counts, but got shape {counts.shape} for "
            f"{len(labels)} classes: pass *evaluation.confusion_matrix(y, predicted)"
        )
    ax = axes_or_new(ax)
    ax.imshow(counts, cmap="Blues", vmin=0)
    ax.set_xticks(range(len(labels)), labels, rotation=90 * (len("".join(labels)) > 30))
    ax.set_yticks(range(len(labels)), labels)
    for row, column in np.argwhere(counts) if len(labels) <= 20 else ():
        count = counts[row, column]
        colour = "white" if count > counts.max() / 2 else "black"
        ax.text(column, row, count, ha="center", va="center", color=colour, fontsize="x-small")
    return finished(ax, "predicted", "true")


def drive(drives: Any, ax: Axes = None) -> Axes:
    """A `Road.drive` from above, or several on one road in a dict. A cross marks a lost lane."""
    ax = axes_or_new(ax)
    drives = drives if isinstance(drives, dict) else {"": drives}
    ax.fill(*next(iter(drives.values())).road.outline().T, color="0.8")
    for name, each in drives.items():
        (line,) = ax.plot(*each.path.T, linewidth=1, label=literal(name))
        if not each.stayed_in_lane:
            ax.plot(*each.path[-1], "X", color=line.get_color(), markersize=8, zorder=3)
    ax.set_aspect("equal", adjustable="datalim")
    return finished(ax, "metres", "metres")
