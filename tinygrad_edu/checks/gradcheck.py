"""`gradcheck`: does autograd's gradient match the slope that central differences measure?"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node
from .differences import FLOAT64_PRECISION, Line, along_entry, precision_of, sampled_entries
from .gradcheck_report import Entry, Finding, GradcheckReport, InputCheck
from .trial import Trial

# For each op with a kink: whether this use of it sits right on the kink.
_ON_KINK: dict[ops.Primitive | None, Callable[..., Any]] = {
    **dict.fromkeys((ops.relu, ops.absolute, ops.sign), lambda out, x: x == 0),
    **dict.fromkeys((ops.maximum, ops.minimum), lambda out, a, b: a == b),
    **dict.fromkeys(
        (ops.amax, ops.amin),
        lambda out, x, axes, keepdims: np.sum(x == ops.restore_axes(out, x, axes), axes) > 1,
    ),
}


class _Point:
    """Autograd's gradient at one point, and the means to measure each slope there."""

    def __init__(self, trial: Trial, point: Sequence[np.ndarray]) -> None:
        self.trial, self.point = trial, point
        self.outputs, self.slopes, self.graph = trial.differentiate(point)
        dtypes = {ops.dtype_of(node.output) for node in self.graph}
        self.precision = precision_of([*dtypes, self.outputs.dtype])
        self.live = trial.weights != 0
        self.sizes = abs(self.outputs * trial.weights)[self.live]

    def _line(self, i: int, entry: Entry) -> tuple[Line, float]:
        """How the result changes as an entry moves, and the slope that autograd claims for it."""
        moved = np.zeros(len(self.sizes), bool)

        def change(array: np.ndarray) -> float:
            if np.array_equal(array, x):
                return 0.0
            try:
                outputs = self.trial.outputs([*self.point[:i], array, *self.point[i + 1 :]])
                changes = (outputs.reshape(self.outputs.shape) - self.outputs)[self.live]
            except ValueError:  # the step left the function's domain, or changed its shape
                return math.nan
            # An output that never moves adds no rounding error, however large it is.
            moved[changes != 0] = True
            line.magnitude = float(self.sizes[moved].sum() if moved.any() else self.sizes.sum())
            return float(changes @ self.trial.weights[self.live])

        x = self.point[i]
        if entry is not None:
            line = along_entry(change, x, entry, precision=self.precision)
            return line, float(self.slopes[i][entry])
        direction = np.random.default_rng(0).normal(0, x.size**-0.5, x.shape)
        line = Line(lambda t: change(x + t * direction), float(abs(x).max()), self.precision)
        return line, float(np.sum(self.slopes[i] * direction))

    def measure(self, i: int, entry: Entry, rtol: float) -> Finding:
        line, claimed = self._line(i, entry)
        rtol = max(rtol, 10 * self.precision**0.5)
        left, right = line.sides()
        if math.isnan(left) != math.isnan(right):  # at the edge of the domain, one side must do
            inside = right if math.isnan(left) else left
            if math.isclose(claimed, inside, rel_tol=rtol + 10 * line.step):
                return Finding(entry, claimed, inside, True)
        if not abs(right - left) <= 1e-3 * abs(claimed) and line.has_kink():
            return Finding(entry, claimed, line.central(), False, (left, right))
        if math.isclose(claimed, line.central(), rel_tol=rtol):
            return Finding(entry, claimed, line.central(), True)
        # Before blaming autograd, make sure that the step was not at fault.
        estimates = line.estimates()
        for slope, _ in estimates:
            if claimed and math.isclose(claimed, slope, rel_tol=rtol):
                return Finding(entry, claimed, slope, True)
        slope, error = estimates[0] if estimates else (math.nan, 0.0)
        agrees = abs(claimed - slope) <= error + rtol * abs(slope)
        if agrees and abs(slope) <= error:
            slope = claimed  # rounding hides any difference
        blurred = agrees and error > max(0.01 * abs(claimed), 1000 * rtol)
        return Finding(entry, claimed, slope, agrees, blurred=blurred)


def _kinked_ops(graph: Sequence[Node]) -> list[str]:
    tested = (node for node in graph if node.op in _ON_KINK)
    return sorted({str(n.op) for n in tested if np.any(_ON_KINK[n.op](n.output, *n.inputs))})


@np.errstate(all="ignore")
def gradcheck(
    fn: Callable[..., Any], *inputs: Any, rtol: float = 1e-6, max_entries: int = 500
) -> GradcheckReport:
    """Check the gradient of `fn(*inputs)` against central differences, and return a report.

    It checks float arrays and numbers, tracked Values, and the parameters of a Module; other
    inputs are passed as they are. `fn` may instead take no arguments, and reach the Values itself.
    It works in float64, repeats the same random draws in every call, and changes no weight,
    buffer or `.grad`. An input with over `max_entries` entries is checked at a sample of them, and
    along one random direction, which moves them all.
    """
    trial = Trial(fn, inputs)
    here = _Point(trial, trial.point)
    if np.isnan(here.outputs).any() or (here.outputs.size and not here.live.any()):
        return GradcheckReport([], notes=["the function is not finite here, so it has no slope"])
    if not np.array_equal(here.outputs, trial.outputs(trial.point)):
        cause = "two calls gave different results: draw random numbers with tg.rand or tg.randn"
        return GradcheckReport([], notes=[cause])

    report = GradcheckReport([], _kinked_ops(here.graph))
    for i, (name, x) in enumerate(zip(trial.names, trial.point)):
        entries: list[Entry] = [*sampled_entries(x.shape, max_entries)]
        if len(entries) < x.size:
            entries.append(None)
        findings = [here.measure(i, entry, rtol) for entry in entries]
        nearby = None
        for found in findings:
            if found.agrees or math.isnan(found.autograd) or not (found.kink or report.kinked_ops):
                continue
            # A kink has no one slope, so judge the rule a little way off it.
            nearby = nearby or _Point(trial, _nudged(trial.point, i))
            second = nearby.measure(i, found.entry, rtol)
            found.agrees = second.agrees or bool(found.kink and math.isnan(second.numerical))
            found.kink = found.kink or (found.numerical, found.numerical)
            if not found.agrees:
                found.autograd, found.numerical = second.autograd, second.numerical
        report.inputs.append(InputCheck(name, x.shape, findings))

    if here.outputs.size > 1:
        report.notes.append(f"Slopes are of a random weighted sum of {here.outputs.size} outputs.")
    if here.precision > FLOAT64_PRECISION:
        report.notes.append("The function rounds to a smaller float, so the check was coarser.")
    if not here.graph and not report.ok:
        report.notes.append("The result has no graph: look for .detach(), .data or no_grad().")
    return report


def _nudged(point: Sequence[np.ndarray], i: int) -> list[np.ndarray]:
    shift = np.random.default_rng(1).uniform(1e-3, 2e-3, point[i].shape)
    return [*point[:i], np.asarray(point[i] + shift), *point[i + 1 :]]
