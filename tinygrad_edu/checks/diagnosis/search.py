"""Plant each likely mistake in the backward pass, and keep those that give the same numbers."""

import itertools
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...engine.graph import Node
from ...ops import Data
from ...reading.graph import parents_of
from ...reading.names import Names
from ...reading.sizes import norm
from ...reading.text import listed
from ..evidence import Evidence
from . import factors, wrong_outputs, wrong_products, wrong_slopes, wrong_sums
from .anatomy import Anatomy, rearranged
from .cause import Cause, near, scaled, together
from .replay import Edit, Place, node_at, replay
from .suspect import Suspect

Gradients = dict[str, Data]
# These kinds can often say what another kind says, but less well, so they are tried last.
_CATCH_ALLS = {"other derivative": 1, "wrong array": 2}


class OutOfTime(Exception):
    """The graph is too large to try everything."""


class Finding(NamedTuple):
    cause: Cause
    edits: list[Edit]


@dataclass
class Search:
    anatomy: Anatomy
    names: Names
    nodes: Mapping[str, Node]  # of each gradient in the evidence, if the loss depends on it
    evidence: Evidence
    deadline: float  # in this thread's CPU time
    planted: Sequence[Edit] = ()  # what the evidence's truth includes already

    def gradients(self, edits: Iterable[Edit]) -> Gradients:
        if time.thread_time() > self.deadline:
            raise OutOfTime
        found = replay(self.anatomy.graph, [*self.planted, *edits])
        truth = self.evidence.truth
        return {k: found[self.nodes[k]] if k in self.nodes else truth[k] for k in truth}

    def matches(self, gradients: Gradients) -> bool:
        names = [*self.evidence.wrong, *self.evidence.by_hand]
        return all(self.evidence.reproduces(name, gradients[name]) for name in dict.fromkeys(names))

    # Which places are worth a try

    @cached_property
    def _bits(self) -> dict[str, int]:
        return {name: 1 << i for i, name in enumerate(self.evidence.by_hand)}

    @cached_property
    def _reach(self) -> dict[Node, int]:
        """For each node, the checked gradients that its own goes into, as a set of bits."""
        reach: dict[Node, int] = defaultdict(int)
        for name, bit in self._bits.items():
            if name in self.nodes:
                reach[self.nodes[name]] |= bit
        for node in self.anatomy.graph.nodes:
            for parent in parents_of(node):
                reach[node] |= reach[parent]
        return reach

    @cached_property
    def _wrong_and_right(self) -> tuple[int, ...]:
        groups = (self.evidence.wrong, self.evidence.witnesses)
        return tuple(sum(self._bits[name] for name in names) for names in groups)

    def _worth_trying(self, places: Iterable[Place], likely: bool) -> bool:
        """A mistake must reach every wrong gradient. A likely one reaches no right one."""
        wrong, right = self._wrong_and_right
        reach = 0
        for place in places:
            reach |= self._reach[node_at(place)]
        return reach & wrong == wrong and likely == (not reach & right)

    def _groups(self, places: Sequence[Place], likely: bool) -> Iterator[list[int]]:
        """The subsets of like places where one line of code may have gone wrong, by position."""
        reaches = [self._reach[node_at(place)] for place in places]
        layers: dict[int, list[int]] = defaultdict(list)  # a layer's steps or examples
        for i, reach in enumerate(reaches):
            layers[reach].append(i)
        wrong, right = self._wrong_and_right
        behind = [i for i, reach in enumerate(reaches) if not reach & right]
        within = [i for i, reach in enumerate(reaches) if not reach & ~wrong]
        outputs = {error.node for error in self.anatomy.output_errors}
        hidden = [i for i, place in enumerate(places) if node_at(place) not in outputs]
        groups = (*layers.values(), behind, within, hidden, range(len(places)))
        for group in dict.fromkeys(map(tuple, groups)):
            if len(group) > 1 and self._worth_trying((places[i] for i in group), likely):
                yield list(group)

    # Fitting the one free number of a mistake

    def _step(self, names: list[str], before: Gradients, now: Gradients) -> tuple[float, float]:
        """How far to go on from `now`, in steps like the last; and the error at `now`."""
        evidence, along, square, error = self.evidence, 0.0, 0.0, 0.0
        for name in names:
            known, mine = evidence.known(name), evidence.by_hand[name]
            size = max(norm(mine), evidence.distance(name, evidence.truth[name], 0))
            gap, move = (
                np.where(known, x, 0) / size for x in (mine - now[name], now[name] - before[name])
            )
            along, square, error = (
                along + np.vdot(gap, move),
                square + np.vdot(move, move),
                error + np.vdot(gap, gap),
            )
        return float(along / square) if square > 1e-28 else np.nan, float(error)

    def fit(self, edits: list[Edit]) -> float | None:
        """The t that gives the learner's numbers. One edit is linear in t, so one step finds it.
        Several in a row are not, and take the secant method."""
        wrong = [n for n in self._ordered_wrong if n not in self.evidence.intermediates]
        wrong = wrong or self._ordered_wrong
        (t0, before), t1 = (0.0, dict(self.evidence.truth)), 0.125
        now, previous = self.gradients(e._replace(t=t1) for e in edits), np.inf
        for turn in range(15):
            step, error = self._step(wrong[:1] if edits[1:] and not turn else wrong, before, now)
            if not np.isfinite(step) or (turn > 2 and error > 0.8 * previous):
                return None
            t0, t1, previous = t1, t1 + step * (t1 - t0), error
            if not edits[1:]:
                return (
                    t1
                    if self.matches({k: x + step * (x - before[k]) for k, x in now.items()})
                    else None
                )
            before, now = now, self.gradients(e._replace(t=t1) for e in edits)
            if self.matches(now):
                return t1
            if abs(step) < 1e-3:
                return None
        return None

    @cached_property
    def _ordered_wrong(self) -> list[str]:
        return nearest_first(self.anatomy, self.nodes, self.evidence.wrong)

    # The searches

    @cached_property
    def _families(self) -> list[list[Suspect]]:
        by_hand = {
            self.nodes[name]: x
            for name, x in self.evidence.by_hand.items()
            if name in self.nodes and x.shape == self.evidence.truth[name].shape
        }
        families: dict[Hashable, list[Suspect]] = defaultdict(list)
        for suspect in itertools.chain(  # where several fit, the earlier is the likelier
            wrong_outputs.suspects(self.anatomy),
            wrong_slopes.suspects(self.anatomy),
            wrong_sums.suspects(self.anatomy),
            wrong_products.suspects(self.anatomy, by_hand),
        ):
            families[suspect.words, suspect.variant].append(suspect)
        return sorted(families.values(), key=lambda family: _CATCH_ALLS.get(family[0].kind, 0))

    def _wrong_rules(self, likely: bool) -> Iterator[Finding]:
        kinds: set[str] = set()
        for family in self._families:
            places = [suspect.place for suspect in family]
            singles = [[i] for i, place in enumerate(places) if self._worth_trying([place], likely)]
            for group in [*singles, *self._groups(places, likely)]:
                if family[0].kind not in kinds and (found := self._try([family[i] for i in group])):
                    kinds |= {found.cause.kind, *_CATCH_ALLS}
                    yield found

    def _try(self, group: list[Suspect]) -> Finding | None:
        edits, t = [Edit(s.place, s.change) for s in group], None
        if "{t}" in group[0].words:
            t = self.fit(edits) if self.evidence.pins_down(1) else None
            if t is None or t <= 0:
                return None
        elif not self.matches(self.gradients(edits)):
            return None
        fields = {}
        for key in group[0].fields:
            items = [suspect.fields[key] for suspect in group]
            nodes = self.names.several(item for item in items if isinstance(item, Node))
            fields[key] = listed([nodes] * bool(nodes) + [x for x in items if isinstance(x, str)])
        clause = group[0].words.format(**fields, t=f"{t or 0:.4g}")
        where = [fields[key] for key in ("at", "x") if key in fields]
        return Finding(
            Cause(group[0].kind, clause, where, t), [e._replace(t=t or 0) for e in edits]
        )

    def _wrong_factors(self, likely: bool) -> Iterator[Finding]:
        spans: list[tuple[float, list[Place]]] = []
        for place in factors.single_places(self.anatomy):
            worth = self._worth_trying([place], likely)
            if worth and (t := self.fit([Edit(place, factors.times)])) is not None:
                same = [
                    span for other, span in spans if near(1 + t, 1 + other) or abs(t - other) < 1e-9
                ]
                same[0].append(place) if same else spans.append((t, [place]))
        found = [f for t, span in spans if (f := self._factor(span, t, anywhere=True))]
        yield from found
        tried = set()
        for family in factors.families(self.anatomy) if not found else ():
            for group in self._groups(family, likely):
                if (places := tuple(family[i] for i in group)) not in tried:
                    tried.add(places)
                    t = self.fit([Edit(place, factors.times) for place in places])
                    if t is not None and (finding := self._factor(places, t, anywhere=False)):
                        yield finding
                        return

    def _factor(self, places: Sequence[Place], t: float, anywhere: bool) -> Finding | None:
        evidence = self.evidence
        wrong = listed(n for n in evidence.wrong if n not in evidence.intermediates)
        cause, familiar = factors.describe(self.anatomy, self.names, places, 1 + t, wrong, anywhere)
        if not (familiar or evidence.pins_down(1)):
            return None
        return Finding(
            cause, [Edit(p, factors.times, t) for p in (places[:1] if anywhere else places)]
        )

    def single_mistakes(self) -> Iterator[Finding]:
        for likely in (True, False):
            found = False
            for search in (self._wrong_rules, self._wrong_factors):
                for finding in search(likely):
                    found = True
                    yield finding
            if found:
                return

    def two_factors(self) -> Cause | None:
        """One factor on the data term, and another on the penalty."""
        evidence, m = self.evidence, self.anatomy.examples
        if not self.anatomy.penalties or not evidence.pins_down(2):
            return None
        data = self.gradients(
            Edit(e, factors.times, -1) for e in factors.penalty_edges(self.anatomy)
        )
        names = [name for name in evidence.wrong if name not in evidence.intermediates]
        if not names:
            return None
        d, total, mine = (
            np.concatenate([np.asarray(arrays[name])[evidence.known(name)] for name in names])
            for arrays in (data, evidence.truth, evidence.by_hand)
        )
        a, b = map(float, np.linalg.lstsq(np.stack([d, total - d], axis=1), mine)[0])
        if not self.matches({k: a * x + b * (evidence.truth[k] - x) for k, x in data.items()}):
            return None
        return together(
            Cause("factor", f"the data term {scaled(a, m)[0]}"),
            Cause("penalty", f"the penalty's gradient {factors.penalty_words(b, m)}"),
        )

    def two_mistakes(self) -> Cause | None:
        """Explain the wrong gradient that is nearest the loss, and then what is left over."""
        evidence = self.evidence
        if not (others := self._ordered_wrong[1:]):
            return None
        options = []
        for finding in replace(self, evidence=evidence.without(others)).single_mistakes():
            rest = replace(evidence, truth=_arrays(self.gradients(finding.edits)))
            options.append((len(rest.wrong), finding, rest))
        for _, first, rest in sorted(options, key=lambda option: option[0])[:3]:
            search = replace(self, evidence=rest, planted=[*self.planted, *first.edits])
            for second in search.single_mistakes() if rest.wrong else ():
                return together(first.cause, second.cause)
        return None


def _arrays(gradients: Gradients) -> dict[str, np.ndarray]:
    return {name: np.asarray(g, np.float64) for name, g in gradients.items()}


def nearest_first(anatomy: Anatomy, nodes: Mapping[str, Node], names: Iterable[str]) -> list[str]:
    """These gradients, in the order in which the backward pass gets to them."""

    first_use: dict[Node | None, float] = {}
    for edge in sorted(anatomy.weight_edges, key=lambda edge: edge.node.order):
        first_use |= dict.fromkeys(rearranged(edge.parent), edge.node.order + 0.5)

    def order(name: str) -> float:
        node = nodes.get(name)
        return first_use.get(node, node.order if node else np.inf)

    return sorted(names, key=order)
