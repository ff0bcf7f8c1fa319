"""Errors against time, data, an option or complexity."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .axes import Axes, axes_or_new, finished, literal, log_if_wide


def history(losses: Any, ax: Axes = None, *, measure: str = "loss") -> Axes:
    """What `fit` returned, with `measure` in training and validation; or any list of losses, or
    several in a dict by name."""
    ax, unit = axes_or_new(ax), "iteration"
    if hasattr(losses, "epochs"):
        if measure not in losses:
            raise ValueError(f"the history has no {measure!r}: it has {list(losses)}")
        keys, unit = {"training": measure, "validation": f"val_{measure}"}, "epoch"
        losses = {name: losses[key] for name, key in keys.items() if key in losses}
    lines = losses if isinstance(losses, Mapping) else {"": losses}
    for name, line in lines.items():
        marker = "o" if len(line) < 2 else None
        ax.plot(np.arange(len(line)) + (unit == "epoch"), line, marker=marker, label=literal(name))
    ax.xaxis.get_major_locator().set_params(integer=True)
    log_if_wide(ax, np.concatenate(list(lines.values())))
    return finished(ax, unit, measure)


def _places(ax: Axes, values: Sequence[Any]) -> Any:
    """Where each value goes along x, on a scale that suits them."""
    if not all(isinstance(value, Real) for value in values):
        ax.set_xticks(range(len(values)), list(map(literal, values)))
        return range(len(values))
    positive = [value for value in values if value > 0]
    if positive and min(values) >= 0 and max(positive) >= 100 * min(positive):
        if len(positive) == len(values):
            ax.set_xscale("log")
        else:  # a sweep of lambda starts at 0
            ax.set_xscale("symlog", linthresh=min(positive))
    elif all(value == round(value) for value in values):
        ax.xaxis.get_major_locator().set_params(integer=True)
    return values


def curve(result: Any, ax: Axes = None) -> Axes:
    """A learning or validation curve. The band is one standard error each way."""
    ax = axes_or_new(ax)
    x, held_out = _places(ax, result.values), result.validation
    ax.plot(x, result.train, "o-", label="training", markersize=4)
    (line,) = ax.plot(x, held_out, "o-", label="validation", markersize=4)
    band = np.nan_to_num([each.standard_error for each in result.results])
    ax.fill_between(x, held_out - band, held_out + band, color=line.get_color(), alpha=0.2, lw=0)
    log_if_wide(ax, [result.train, held_out])
    return finished(ax, result.name, result.results[0].metric)


def bias_variance(results: Mapping[Any, Any], ax: Axes = None, *, name: str = "complexity") -> Axes:
    """The parts of the error with their error bars, from {complexity: `bias_variance` result}."""
    ax = axes_or_new(ax)
    x = _places(ax, list(results))
    rows = [{"measured error": result.error, **result.parts()} for result in results.values()]
    for part in rows[0]:
        values, bars = zip(*(row[part] for row in rows))
        ax.errorbar(x, values, bars, fmt="o-", markersize=4, capsize=2, label=part)
    log_if_wide(ax, [part.value for row in rows for part in row.values()])
    return finished(ax, name, "squared error")


def scores(by_name: Mapping[Any, Any], ax: Axes = None, *, measure: str = "") -> Axes:
    """A bar for each name's mean score, with a dot for each run."""
    ax = axes_or_new(ax)
    for place, runs in enumerate(map(np.atleast_1d, by_name.values())):
        ax.barh(place, np.mean(runs), color=f"C{place}", alpha=0.6)
        ax.plot(runs, np.full(len(runs), place), "k.", markersize=4)
    ax.set_yticks(range(len(by_name)), list(map(literal, by_name)))
    ax.set_ylim(len(by_name) - 0.5, -0.5)
    return finished(ax, measure, "")
