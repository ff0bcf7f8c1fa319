"""Fitted functions over their data, and the surface that they were found on."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...engine.modes import no_grad
from ...extras import require
from .axes import Axes, axes_or_new, finished, literal, numbers


def _columns(X: Any, count: int, plot: str) -> np.ndarray:
    table = numbers(X).reshape(len(X), -1)
    if table.shape[1] != count:
        raise ValueError(f"{plot} draws {count} feature(s), but X has {table.shape[1]}")
    return table


def _padded(values: np.ndarray, share: float) -> tuple[float, float]:
    margin = share * (np.ptp(values) or 1)
    return values.min() - margin, values.max() + margin


@no_grad
def _predictions(model: Any, X: np.ndarray) -> np.ndarray:
    return np.asarray(model.predict(X)) if hasattr(model, "predict") else numbers(model(X))


def fits(models: Any, X: Any, y: Any, ax: Axes = None, *, held_out: Any = None) -> Axes:
    """One feature against y, under a fitted model, or several in a dict by name.

    `held_out` is another (X, y), which is drawn with crosses.
    """
    ax, x = axes_or_new(ax), _columns(X, 1, "fits")
    more_x, more_y = map(np.ravel, map(numbers, held_out or np.empty((2, 0))))
    grid = np.linspace(*_padded(np.append(x, more_x), 0.05), 300)[:, None]
    for name, model in (models if isinstance(models, Mapping) else {"": models}).items():
        ax.plot(grid, _predictions(model, grid), label=literal(name))
    ax.plot(x, numbers(y), "ko", markersize=3)
    if held_out:
        ax.plot(more_x, more_y, "kx", label="held out")
    ax.set_ylim(_padded(np.append(numbers(y), more_y), 0.3))  # a high degree shoots far beyond
    return finished(ax, getattr(X, "columns", "x")[0], getattr(y, "name", "y"))


def fan(result: Any, ax: Axes = None) -> Axes:
    """Every refit of a `bias_variance` result, their mean, and what they aim at."""
    ax, x = axes_or_new(ax), _columns(result.X, 1, "fan")[:, 0]
    order = np.argsort(x)
    x, each, truth = x[order], result.fits[:, order], result.truth[order]
    ax.plot(x, each[:100].T, color="C3", alpha=0.15, linewidth=0.8)
    ax.plot(x, each.mean(axis=0), color="C0", linewidth=2, label=f"mean of {len(each)} fits")
    style, label = ("k.", "held-out rows") if result.noise is None else ("k--", "true function")
    ax.plot(x, truth, style, label=label)
    ax.set_ylim(_padded(truth, 0.5))
    ax.locator_params("x", nbins=5)
    return finished(ax, "x", "y")


def decision_boundary(model: Any, X: Any, y: Any, ax: Axes = None) -> Axes:
    """Two features, on the regions that a classifier gives each class.

    A Module's outputs are taken as one score for each sorted class, or one logit for two.
    """
    ax, points, y = axes_or_new(ax), _columns(X, 2, "decision_boundary"), np.ravel(y)
    across, up = np.meshgrid(*(np.linspace(*_padded(column, 0.08), 250) for column in points.T))
    grid = np.column_stack([across.ravel(), up.ravel()])
    classes = np.union1d(y, getattr(model, "classes_", y))
    if hasattr(model, "predict"):
        regions = np.searchsorted(classes, model.predict(grid))
    else:
        with no_grad():
            outputs = model(grid)
        is_probability = getattr(outputs, "_logits", None) is not None
        scores = numbers(outputs).reshape(len(grid), -1)
        regions = scores.argmax(axis=1) if scores.shape[1] > 1 else scores > is_probability / 2
    colours = [f"C{k}" for k in range(len(classes))]
    ax.imshow(
        regions.reshape(across.shape),
        cmap=require("matplotlib.colors", "plot").ListedColormap(colours),
        vmin=-0.5,
        vmax=len(classes) - 0.5,
        alpha=0.2,
        extent=(*grid[[0, -1], 0], *grid[[0, -1], 1]),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    for label, colour in zip(classes, colours):
        ax.scatter(*points[y == label].T, s=10, color=colour, label=literal(label))
    return finished(ax, *getattr(X, "columns", ("x1", "x2")))


def loss_contour(
    cost: Callable[[np.ndarray], Any],
    paths: Any,
    ax: Axes = None,
    *,
    limits: Any = None,
    names: tuple[str, str] = ("b", "w"),
) -> Axes:
    """`cost` over its two parameters, under a path of shape (steps, 2), or several in a dict.

    `minimize(..., keep_path=True).path` is such a path. `limits` is ((left, right), (low, high)).
    """
    ax = axes_or_new(ax)
    paths = paths if isinstance(paths, Mapping) else {"": paths}
    if any(path is None for path in paths.values()):
        raise ValueError("loss_contour needs a path: call minimize with keep_path=True")
    paths = {name: _columns(path, 2, "loss_contour") for name, path in paths.items()}
    limits = limits or [_padded(values, 0.3) for values in np.vstack(list(paths.values())).T]
    across, up = (np.linspace(low, high, 60) for low, high in limits)
    with no_grad():
        heights = np.array([[numbers(cost(np.array([a, b]))).item() for a in across] for b in up])
    # Levels at quantiles show a narrow valley as well as the slopes round it.
    levels = np.unique(np.nanquantile(heights, np.linspace(0, 1, 16) ** 2))
    shades = require("matplotlib", "plot").colormaps["Greys"](np.linspace(0, 0.6, len(levels)))
    ax.contourf(across, up, heights, levels, colors=shades)
    for name, path in paths.items():
        (line,) = ax.plot(*path.T, "o-", markevery=[0], markersize=5, label=literal(name))
        ax.plot(*path[-1], "X", color=line.get_color(), markersize=9, markeredgecolor="k")
    ax.set(xlim=limits[0], ylim=limits[1])
    ax.locator_params("x", nbins=5)
    return finished(ax, *names)
