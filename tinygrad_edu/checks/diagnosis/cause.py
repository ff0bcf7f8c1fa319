"""A cause, and the words for a wrong factor."""

import math
from dataclasses import dataclass, field


@dataclass(repr=False)
class Cause:
    """A mistake that would give exactly the learner's numbers. It prints as a sentence."""

    kind: str
    clause: str  # what follows "Your numbers match if"
    where: list[str] = field(default_factory=list)
    factor: float | None = None
    verdict: str = ""  # which gradients are wrong, and which right

    @property
    def sentence(self) -> str:
        if self.kind == "two mistakes":
            return f"Your numbers are consistent with two mistakes at once: {self.clause}."
        return f"Your numbers match if {self.clause}."

    def repeats(self, other: Cause) -> bool:
        if self.factor is not None and other.factor is not None and self.kind == "factor":
            return other.kind != "not zeroed" and near(self.factor, other.factor)
        return self.kind == other.kind

    def __repr__(self) -> str:
        return f"{self.verdict} {self.sentence}".lstrip()


def together(first: Cause, second: Cause) -> Cause:
    clause = f"(1) {first.clause}; (2) {second.clause}"
    return Cause("two mistakes", clause, first.where + second.where)


def near(c: float, target: float) -> bool:
    return math.isclose(c, target, rel_tol=1e-4, abs_tol=0 if target else 1e-6)


def scaled(c: float, m: int | None) -> tuple[str, bool]:
    """What a factor c does to a gradient, and whether it is one that slips are known to give."""
    words = {-1: "has the wrong sign", 0: "is left out", 2: "is doubled", 0.5: "is halved"}
    if m and m > 1:
        words[m] = f"is not divided by m = {m}: the 1/m is missing"
        words[1 / m] = f"is divided by m = {m} once too often"
    for target, said in words.items():
        if near(c, target):
            return said, True
    if 0 < c < 2 / 3 and near(1 / c, round(1 / c)):
        return f"is divided by {round(1 / c)}", False
    return f"is multiplied by {c:.4g}", False
