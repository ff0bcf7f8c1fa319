"""A learner's gradients at one point, beside autograd's and finite differences."""

import math
from collections.abc import Mapping

import numpy as np

from ..ops import dtype_of
from ..reading.graph import Graph
from ..reading.names import Names
from ..reading.sizes import finite_norm
from ..reading.text import listed
from .diagnosis.autograd import Autograd
from .differences import precision_of
from .evidence import Evidence
from .forms import Point
from .measuring import Measured, Meter, rounds_to_float32
from .problem import Problem, Traced


class Check:
    """`evidence` is there from the start if there is a graph, and otherwise after `measure()`."""

    def __init__(self, problem: Problem, point: Point, rtol: float | None) -> None:
        self.problem, self.point = problem, point
        traced = problem.trace(point)
        _, first = problem.by_hand(point)
        self.own_cost, self.by_hand = problem.by_hand(point)
        self.repeatable = same_numbers(first, self.by_hand)
        self.autograd = self._autograd(traced) if traced else None
        self.loss = self._steady_loss(traced)
        if not self.autograd:
            self._vet_plain_loss()
        precision = max(problem.precision, problem.loss_precision)
        self.rtol = rtol or max(1e-6, precision ** (2 / 3))
        self.noise = max(100 * precision, 1e-12)  # relative to the terms that a gradient adds up
        self.meter = Meter(problem, point, self.loss, self.rtol)
        self.measured: dict[str, Measured] = {}
        self.computed: Point = {}  # by autograd
        self.disputed: list[str] = []  # where finite differences contradict it
        self.ignores_guards = False
        if self.autograd:
            self._hold_to(self.autograd, precision)

    def _hold_to(self, autograd: Autograd, precision: float) -> None:
        """Set the learner's numbers against autograd's, allowing for the usual conventions."""
        zeros = {name: np.zeros_like(x) for name, x in self.point.items()}
        self.computed = zeros | autograd.gradients()
        sizes = dict.fromkeys(zeros, 0.0) | autograd.sensitivities()
        rounding = {name: self.noise * size for name, size in sizes.items()}
        self.evidence = autograd.allowing_kinks(self._against(self.computed, rounding), precision)
        if self.evidence.wrong and (bare := autograd.without_guards()):
            evidence = self._against(zeros | bare.gradients(), rounding)
            evidence = bare.allowing_kinks(evidence, precision)
            if len(evidence.wrong) <= len(self.evidence.wrong):
                self.autograd, self.evidence, self.ignores_guards = bare, evidence, True

    def _vet_plain_loss(self) -> None:
        """What a graph would have shown, found by calling the loss."""
        problem, point = self.problem, self.point
        if extra := [name for name in self.by_hand if name not in point]:
            raise ValueError(
                f"compare: manual has {listed(extra)}, but the parameters are {listed(point, 12)}, "
                "and loss_fn gives no graph in which to look for intermediates"
            )
        far = ({k: sign * (1 + abs(x)) for k, x in point.items()} for sign in (1, -1))
        if all(problem.loss_or_nan(other) == self.loss for other in far):
            raise self._unused()
        if rounds_to_float32(problem, point):
            problem.loss_precision = max(problem.loss_precision, precision_of([np.dtype("f4")]))

    def _unused(self) -> ValueError:
        return ValueError(
            f"compare: the loss does not depend on {listed(self.point, 4, 'or')}: compute it from "
            "loss_fn's arguments, or give it none and pass the very arrays or Values that it reads"
        )

    def _steady_loss(self, traced: Traced | None) -> float:
        first = traced.loss.item() if traced else self.problem.loss(self.point)
        if not math.isfinite(first):
            raise ValueError(
                f"compare: the loss is {first} here, so it has no gradient: "
                "`with tg.detect_anomaly():` finds the op that is to blame"
            )
        second = self.problem.loss(self.point)
        if not math.isclose(first, second, rel_tol=100 * self.problem.loss_precision):
            raise ValueError(
                f"compare: the loss changes between calls ({first!r}, then {second!r}): draw "
                "random numbers, such as a dropout mask, once outside loss_fn, and keep no state"
            )
        return first

    def _autograd(self, traced: Traced) -> Autograd:
        graph = Graph(traced.loss)
        names = Names(graph, traced.variables)
        nodes = {name: node for name, node in traced.leaves.items() if node in graph.uses}
        if not nodes:
            raise self._unused()
        try:
            nodes |= {name: names.find(name) for name in self.by_hand if name not in self.point}
        except ValueError as error:
            raise ValueError(
                f"compare: manual has a name that is no parameter, and {error}"
            ) from None
        coarsest = precision_of(map(dtype_of, graph.data.values()))
        self.problem.loss_precision = max(self.problem.loss_precision, coarsest)
        return Autograd(names, nodes)

    def _shaped_like(self, truth: Point) -> Point:
        """The learner's gradients, with axes of size 1 added or dropped as needed."""
        given = {name: x for name, x in self.by_hand.items() if name in truth}
        return {
            name: x.reshape(truth[name].shape)
            if x.squeeze().shape == truth[name].squeeze().shape
            else x
            for name, x in given.items()
        }

    def _against(self, truth: Point, rounding: Mapping[str, float]) -> Evidence:
        intermediates = truth.keys() - self.point.keys()
        return Evidence(self._shaped_like(truth), truth, self.rtol, rounding, intermediates)

    def measure(self) -> None:
        """Take the finite differences. Where they contradict autograd, they are the truth."""
        if self.autograd:
            self.measured = self.meter.measure_all(self.computed, alone=False)
            # On a kink, autograd follows a convention that no measurement can confirm.
            self.disputed = [] if self.autograd.kinks else self._audit().wrong
            if not self.disputed:
                return
        self.measured = self.meter.measure_all(self._shaped_like(self.point), alone=True)
        slopes = {name: found.slopes for name, found in self.measured.items()}
        # Near a minimum the gradient is small, but the terms that round in it are not.
        largest = max(0.05, *(finite_norm(x) for x in slopes.values()))
        rounding = {k: found.error + self.noise * largest for k, found in self.measured.items()}
        self.evidence = self._against(slopes, rounding)

    def _audit(self) -> Evidence:
        """Autograd against the measurements, which are the less exact, so with wide limits."""
        claims, slopes, rounding = {}, {}, {}
        for name, found in self.measured.items():
            finite = np.isfinite(self.computed[name])
            claims[name] = np.where(finite, self.computed[name], 0.0)
            slopes[name] = np.where(finite, found.slopes, np.nan)
            rounding[name] = 10 * found.error + self.evidence.rounding[name]
        return Evidence(claims, slopes, max(1e-5, 100 * self.problem.loss_precision**0.5), rounding)

    @property
    def trusted(self) -> Autograd | None:
        return None if self.disputed else self.autograd


def same_numbers(a: Point, b: Point) -> bool:
    return a.keys() == b.keys() and all(
        x.shape == b[name].shape and np.allclose(x, b[name], rtol=1e-9, atol=0, equal_nan=True)
        for name, x in a.items()
    )
