"""`gradcheck`: does autograd's gradient match the slope that central differences measure?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node
from .differences import FLOAT64_PRECISION, Line, along_entry, relative_error, sampled_entries
from .trial import Trial

Entry = tuple[int, ...] | None  # None: all the entries at once, along a random direction


@dataclass
class Finding:
    """The two slopes at one entry of one input."""

    entry: Entry
    autograd: float
    numerical: float
    agrees: bool
    kink: tuple[float, float] | None = None  # the slopes to its left and right
    blurred: bool = False  # it agrees only because the measurement is so uncertain


@dataclass
class InputCheck:
    name: str
    shape: tuple[int, ...]
    findings: list[Finding]

    @property
    def mismatches(self) -> list[Finding]:
        wrong = [found for found in self.findings if not found.agrees]
        return sorted(wrong, key=lambda f: (f.entry is None, -abs(f.autograd - f.numerical)))

    @property
    def kinks(self) -> list[Finding]:
        return [found for found in self.findings if found.kink and found.agrees]

    @property
    def error(self) -> float:
        """The relative error over the entries that were checked, kinks aside."""
        smooth = [f for f in self.findings if not (f.kink and f.agrees)]
        return relative_error([f.autograd for f in smooth], [f.numerical for f in smooth])

    def place(self, found: Finding) -> str:
        if found.entry is None:
            return f"{self.name}, along a random direction"
        return f"{self.name}{list(found.entry) or ''}"


@dataclass(repr=False)
class GradcheckReport:
    """What `gradcheck` found. It is true if `ok`, and prints as a table."""

    inputs: list[InputCheck]
    kinked_ops: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def wrong(self) -> list[str]:
        """The names of the inputs whose gradient is wrong."""
        return [check.name for check in self.inputs if check.mismatches]

    @property
    def ok(self) -> bool:
        return bool(self.inputs) and not self.wrong

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if not self.inputs:
            return " ".join(["gradcheck FAILED:", *self.notes])
        verdict = "passed: autograd matches central differences"
        if not self.ok:
            verdict = f"FAILED: autograd and central differences differ for {', '.join(self.wrong)}"
        rows = [("input", "shape", "entries", "relative error", "")]
        details = []
        for check in self.inputs:
            count, size = sum(f.entry is not None for f in check.findings), math.prod(check.shape)
            entries = str(size) if count == size else f"{count} of {size}"
            result = "WRONG" if check.mismatches else "ok"
            rows.append((check.name, str(check.shape), entries, f"{check.error:.1e}", result))
            details += self._details(check)
        widths = [max(map(len, column)) for column in zip(*rows)]
        table = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([f"gradcheck {verdict}", *table, *details, *self.notes])

    def _details(self, check: InputCheck) -> list[str]:
        lines = [
            f"{check.place(found)}: autograd gives {found.autograd:.8g}, "
            f"but the measured slope is {found.numerical:.8g}"
            for found in check.mismatches[:3]
        ]
        if len(check.mismatches) > 3:
            lines.append(f"... and {len(check.mismatches) - 3} more in {check.name}")
        if blurred := [found for found in check.findings if found.blurred]:
            lines.append(
                f"{len(blurred)} of the slopes in {check.name} went unchecked, such as "
                f"{check.place(blurred[0])}: they are lost in the rounding of so large a result."
            )
        if kinks := check.kinks:
            left, right = kinks[0].kink or (0, 0)
            of = f" (of {' or '.join(self.kinked_ops)})" if self.kinked_ops else ""
            more = f", like {len(kinks) - 1} more in {check.name}" if kinks[1:] else ""
            lines.append(
                f"{check.place(kinks[0])} is at a kink{of}{more}: the slope is {left:.3g} to the "
                f"left and {right:.3g} to the right, and autograd takes {kinks[0].autograd:.3g}. "
                "That is no error."
            )
        return lines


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
        floats = [dtype for dtype in (*dtypes, self.outputs.dtype) if dtype.kind == "f"]
        self.precision = max(float(np.finfo(dtype).eps) for dtype in floats)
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
        findings = [here.measure(i, e, rtol) for e in entries + [None] * (len(entries) < x.size)]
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
