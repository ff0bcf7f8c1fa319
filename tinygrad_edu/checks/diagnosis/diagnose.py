"""The order in which causes are looked for: one mistake before two, and the plainest first."""

from collections.abc import Iterator

import numpy as np

from ..evidence import Arrays, Evidence
from .autograd import Autograd
from .cause import Cause, scaled, together
from .fits import fits
from .mix_ups import mix_ups
from .search import OutOfTime

_VAGUE = ("permuted", "factor", "penalty")  # the graph can say these better
SECONDS = 3.0  # of CPU time, for each search of the graph


class Diagnosis:
    def __init__(self, evidence: Evidence, point: Arrays, autograd: Autograd | None) -> None:
        self.point, self.autograd = point, autograd
        self.m = autograd.anatomy.examples if autograd else None
        self.cut_short = False
        self.causes: list[Cause] = []
        if all(np.isfinite(evidence.by_hand[name]).all() for name in evidence.wrong):
            with np.errstate(all="ignore"):
                self.causes = self._single(evidence) or list(self._pairs(evidence))[:1]

    def _searchable(self, evidence: Evidence) -> Autograd | None:
        shaped = all(evidence.by_hand[n].shape == evidence.truth[n].shape for n in evidence.wrong)
        return self.autograd if shaped and not self.cut_short else None

    def _single(self, evidence: Evidence) -> list[Cause]:
        plain = [cause for cause in mix_ups(evidence) if cause.where == evidence.wrong]
        plain += fits(evidence, self.point, self.m)
        vague = [cause for cause in plain if cause.kind in _VAGUE]
        causes = [cause for cause in plain if cause not in vague]
        if autograd := self._searchable(evidence):
            try:
                for cause in autograd.causes(evidence, SECONDS):
                    if not any(cause.repeats(other) for other in causes):
                        causes.append(cause)
            except OutOfTime:
                self.cut_short = True
        return sorted(causes, key=lambda cause: self._far_fetched(cause, causes)) or vague

    def _far_fetched(self, cause: Cause, causes: list[Cause]) -> bool:
        """Whether it fits thanks to a free number, which another cause accounts for."""
        others = [other for other in causes if other is not cause]
        if cause.kind == "not zeroed":
            return cause.factor != 2 and any(other.kind != "factor" for other in others)
        familiar = (scaled(other.factor, self.m)[1] for other in others if other.factor is not None)
        return cause.kind == "updated early" and any(familiar)

    def _pairs(self, evidence: Evidence) -> Iterator[Cause]:
        if autograd := self._searchable(evidence):
            try:
                if cause := autograd.pair_of_causes(evidence, SECONDS):
                    yield cause
                    return
            except OutOfTime:
                self.cut_short = True
        # What the arrays show of some gradients, and any one cause for the others.
        partial = mix_ups(evidence)
        for name in evidence.wrong:
            alone = evidence.without([other for other in evidence.wrong if other != name])
            partial += [c for c in fits(alone, self.point, self.m) if c.kind != "factor"]
        for first in partial[:3]:
            if (rest := evidence.without(first.where)).wrong:
                for second in self._single(rest):
                    yield together(first, second)
                    return
