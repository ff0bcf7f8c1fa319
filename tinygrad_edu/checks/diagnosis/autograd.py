"""What the graph of a loss says about a hand-written gradient: where it goes wrong, and why."""

import copy
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...engine.value import Value, apply
from ...ops import Data
from ...reading.activations import Activation, slope_of
from ...reading.graph import edges_of, op_of
from ...reading.names import Names, RebuiltNames
from ...reading.sizes import finite_norm, typical
from ..evidence import Arrays, Evidence
from .anatomy import Anatomy
from .cause import Cause
from .replay import BLUR, Edit, blurred, replay
from .search import Search, nearest_first
from .suspect import becomes
from .wrong_slopes import with_slope


class Autograd:
    """A graph, and the nodes of the gradients that the learner computed."""

    def __init__(self, names: Names, nodes: Mapping[str, Node]) -> None:
        self.graph, self.names, self.nodes = names.graph, names, nodes
        self.anatomy = Anatomy(self.graph, names.activations)
        self.kinks: list[tuple[Activation, Data, Data]] = []  # where, and the slopes
        self.conventions: list[Edit] = []

    def gradients(self, edits: Sequence[Edit] = ()) -> dict[str, np.ndarray]:
        found = replay(self.graph, edits)
        return {name: np.asarray(found[node], np.float64) for name, node in self.nodes.items()}

    def sensitivities(self) -> dict[str, float]:
        """How far each gradient moves for each unit of relative rounding error on the way.

        This exceeds its size where terms cancel: at a minimum, or in a bias before a batch norm.
        """
        random = np.random.default_rng(0)

        def noise(size: Data) -> Data:
            return BLUR * size * random.choice([-1.0, 1.0], np.shape(size))

        # `a - y` and `1 - a` are off by a rounding of `a`, however small they are.
        edits = [
            Edit(error.node, becomes(partial(np.add, noise(error.weight * error.prediction))))
            for error in self.anatomy.output_errors
        ] + [
            Edit(a.source, with_slope(a, 0.0, noise(self.graph.data[a.result])))
            for a in self.anatomy.activations
            if a.function.name in ("sigmoid", "tanh")
        ]
        shaken = self.gradients(edits)
        coarse, sizes = blurred(self.graph), {}
        for name, g in self.gradients().items():
            gaps = (coarse[self.nodes[name]] - g) / BLUR, (shaken[name] - g) / BLUR
            sizes[name] = sum(map(finite_norm, gaps))
        return sizes

    def allowing_kinks(self, evidence: Evidence, precision: float) -> Evidence:
        """A ReLU has no one slope at 0, so go along with the one that the learner chose."""
        kinks = self.kinks
        for activation in self.anatomy.activations:
            if "ReLU" in activation.function.name:
                z = self.graph.data[activation.source]
                if np.any(at_kink := abs(z) <= 8 * precision * typical(z)):
                    kinks.append((activation, at_kink, slope_of(self.graph, activation)))
        best = evidence
        for share in (0.0, 1.0, 0.5) if kinks and evidence.wrong else ():
            edits = []
            for activation, at_kink, right in kinks:
                leak = activation.function.slope(-1.0)
                slope = np.where(at_kink, leak + share * (1 - leak), right)
                edits.append(Edit(activation.source, with_slope(activation, right, slope)))
            other = replace(evidence, truth={**evidence.truth, **self.gradients(edits)})
            if len(other.wrong) < len(best.wrong):
                best, self.conventions = other, edits
        return best

    def without_guards(self) -> Autograd | None:
        """The same loss with `log(p)` for each `log(p + 1e-8)`, if it has any and stays finite."""
        guards = self.anatomy.guards

        def run(node: Node, arguments: list[Any]) -> Value:
            if node in guards:
                return apply(ops.identity, arguments[edges_of(node)[0].slot])
            return apply(op_of(node), *arguments)

        if not guards:
            return None
        bare = self._rebuilt(run)
        return bare if np.isfinite(bare.graph.data[bare.graph.root]).all() else None

    def _rebuilt(self, run: Callable[[Node, list[Any]], Value]) -> Autograd:
        graph, new = self.graph.rebuilt(run)
        nodes = {name: new[node] for name, node in self.nodes.items()}
        return Autograd(RebuiltNames(graph, self.names, new), nodes)

    def blocks(self, evidence: Evidence, point: Arrays) -> tuple[Autograd, Evidence, Arrays]:
        """The same case, with an unrolled vector told apart into the matrices that it holds."""
        name = next(iter(point))
        shape, leaf = point[name].shape, self.nodes.get(name)
        if not leaf or len(point) > 1 or len(shape) != 1 or evidence.by_hand[name].shape != shape:
            return self, evidence, point
        found = self.anatomy.blocks_of(leaf, self.names.given)
        blocks = {self.names.describe(node): node for node in found}
        if not blocks:
            return self, evidence, point

        def split(arrays: Arrays) -> dict[str, np.ndarray]:
            whole = {leaf: arrays[name]}
            parts = {k: self.graph.rerun(whole, until=node)[node] for k, node in blocks.items()}
            return parts | {k: x for k, x in arrays.items() if k != name}

        other = copy.copy(self)
        other.nodes = {**self.nodes, **blocks}
        rounding = {**evidence.rounding, **dict.fromkeys(blocks, evidence.rounding[name])}
        parts = replace(
            evidence,
            by_hand=split(evidence.by_hand),
            truth=split(evidence.truth),
            rounding=rounding,
        )
        return (other, parts, split(point)) if parts.wrong else (self, evidence, point)

    def boundary(self, evidence: Evidence) -> tuple[str | None, str, list[str]]:
        """Going backward: the last node that is surely right, the first gradient that is wrong,
        and the named nodes between the two."""
        graph, names = self.graph, self.names
        first = nearest_first(self.anatomy, self.nodes, evidence.wrong)[0]
        if first not in self.nodes:
            return None, first, []
        # A right gradient vouches for every node that it came through.
        witnesses = (self.nodes[name] for name in evidence.witnesses if name in self.nodes)
        vouched = {graph.root, *graph.after(witnesses)}
        aside = self.anatomy.penalty_side | self.anatomy.weights.keys()
        path = [node for node in graph.after([self.nodes[first]])[1:] if node not in aside]
        doubtful = [node for node in path if node not in vouched]
        last = next((node for node in path if node in vouched), graph.root)
        # Move on to a node that the learner would know, past a bias or the insides of a layer.
        while last not in names.given:
            user = graph.uses[last][0].node
            if user.op not in (ops.add, ops.reshape) and "..." not in names.describe(last):
                break
            last = user
        between = [names.stems[node] for node in doubtful[::-1] if node in names.stems]
        return names.stems.get(last) or names.describe(last), first, list(dict.fromkeys(between))

    def _search(self, evidence: Evidence, deadline: float) -> Search:
        return Search(self.anatomy, self.names, self.nodes, evidence, deadline, self.conventions)

    def causes(self, evidence: Evidence, seconds: float) -> Iterator[Cause]:
        """Causes in the graph as it is, or else inside its fused ops, such as a batch norm."""
        deadline, found = time.thread_time() + seconds, False
        for finding in self._search(evidence, deadline).single_mistakes():
            found = True
            yield finding.cause
        if not found and any(_has_parts(node.op) for node in self.graph.nodes):
            for finding in self._rebuilt(_in_parts)._search(evidence, deadline).single_mistakes():
                yield finding.cause

    def pair_of_causes(self, evidence: Evidence, seconds: float) -> Cause | None:
        search = self._search(evidence, time.thread_time() + seconds)
        return search.two_factors() or search.two_mistakes()


def _in_parts(node: Node, arguments: list[Any]) -> Value:
    op = op_of(node)
    return op.expand(*arguments) if op.expand and _has_parts(op) else apply(op, *arguments)


def _has_parts(op: ops.Primitive | None) -> bool:
    """The searches see into a product, a mean, an activation or a loss without taking it apart."""
    whole = (
        ops.linear,
        ops.mean,
        ops.identity,
        ops.cross_entropy,
        ops.logistic_loss,
        ops.sigmoid_loss,
    )
    return bool(op and op.expand and not op.elementwise and op not in whole)
