"""The report of `compare`."""

from dataclasses import dataclass, field

import numpy as np

from ..reading.sizes import entry_at
from ..reading.text import entry, listed, table
from .diagnosis.cause import Cause
from .differences import relative_error
from .evidence import Evidence


@dataclass
class Row:
    """One gradient, three ways. `numerical` is NaN where it was not measured."""

    name: str
    by_hand: np.ndarray
    autograd: np.ndarray | None
    numerical: np.ndarray
    truth: np.ndarray  # the one of those two that `by_hand` was held to
    ok: bool

    @property
    def error(self) -> float:
        """|by hand - truth| / (|by hand| + |truth|)."""
        if self.by_hand.shape != self.truth.shape:
            return np.nan
        known = np.isfinite(self.truth)
        return relative_error(self.by_hand[known], self.truth[known])

    @property
    def worst(self) -> tuple[int, ...] | None:
        """The entry that is furthest off. Of a right gradient, the largest measured one."""
        if self.by_hand.shape != self.truth.shape or not self.truth.size:
            return None
        gap = np.nan_to_num(abs(self.by_hand - self.truth), nan=np.inf)
        if self.ok:
            gap = np.nan_to_num(
                abs(self.numerical if np.isfinite(self.numerical).any() else self.truth), nan=-1
            )
        gap = np.where(np.isfinite(self.truth) | ~np.isfinite(self.by_hand), gap, -1)
        return entry_at(gap.argmax(), gap.shape)

    def cells(self) -> list[str]:
        verdict, shape = "ok" if self.ok else "WRONG", str(self.truth.shape)
        if (at := self.worst) is None:
            return [self.name, shape, "", f"shape {self.by_hand.shape}", "", "", "", verdict]
        measured = [
            None if x is None or np.isnan(x[at]) else x[at] for x in (self.autograd, self.numerical)
        ]
        numbers = ["-" if x is None else f"{x + 0.0: .6g}" for x in (self.by_hand[at], *measured)]
        return [self.name, shape, entry(at), *numbers, f"{self.error:.0e}", verdict]


def verdict_on(evidence: Evidence) -> str:
    """`W1 is wrong and W2 is right.`"""
    right = [name for name in evidence.by_hand if name not in evidence.wrong]
    groups = [(evidence.wrong, "wrong"), (right, "right")]
    said = (f"{listed(x, 6)} {'are' if x[1:] else 'is'} {word}" for x, word in groups if x)
    return (", and " if len(evidence.by_hand) > 2 else " and ").join(said) + "."


@dataclass(repr=False)
class Comparison:
    """What `compare` found. It is true if `ok`, and prints as a table with a diagnosis."""

    rows: dict[str, Row]
    verdict: str = "Your gradients are right."
    causes: list[Cause] = field(default_factory=list)  # the likeliest first
    last_right: str | None = None  # going backward, the last place where the gradient is right
    first_wrong: str | None = None
    between: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def wrong(self) -> list[str]:
        """The names of the gradients that are wrong."""
        return [name for name, row in self.rows.items() if not row.ok]

    @property
    def ok(self) -> bool:
        return not self.wrong

    def __bool__(self) -> bool:
        return self.ok

    def _diagnosis(self) -> list[str]:
        lines = [self.verdict]
        if self.last_right:
            via = f", by way of {listed(self.between, 6)}" * bool(self.between)
            lines.append(
                f"Going backward, the gradient is known to be right at {self.last_right}, and is "
                f"wrong when it gets to {self.first_wrong}{via}."
            )
        lines += [cause.sentence for cause in self.causes[:1]]
        lines += [f"They also match if {cause.clause}." for cause in self.causes[1:3]]
        if not self.ok and not self.causes:
            lines.append("No mistake that was tried gives your numbers, so no cause is named.")
        return lines

    def __repr__(self) -> str:
        rows = list(self.rows.values())
        shown = rows if len(rows) <= 30 else sorted(rows, key=lambda row: row.ok)[:30]
        head = [
            "gradient",
            "shape",
            "entry",
            " by hand",
            " autograd",
            " finite diff.",
            "rel. error",
            "",
        ]
        lines = table([head, *(row.cells() for row in shown)])
        if len(shown) < len(rows):
            lines.append(f"  ... and {len(rows) - len(shown)} more")
        prose = [*self._diagnosis(), *(f"Note: {note}" for note in self.notes)]
        # A sentence keeps to one line, so that it can be searched for and the terminal can wrap it.
        return "\n".join([*lines, "", *prose])
