"""The report of `gradcheck`."""

import math
from dataclasses import dataclass, field

from ..reading.text import entry, table
from .differences import relative_error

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
        return self.name + entry(found.entry)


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
        return "\n".join([f"gradcheck {verdict}", *table(rows), *details, *self.notes])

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
