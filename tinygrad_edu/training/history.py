"""What `fit` returns: the numbers that it measured, epoch by epoch."""

import html

_EDGE = 5  # a long history prints this many of its first and last epochs


class History(dict[str, list[float]]):
    """One list for each measure, with an entry for each finished epoch: `history["val_loss"]`."""

    steps = 0
    compiled_steps = 0  # of this call's steps, those that went through the compiler
    best_epoch: int | None = None  # counted from 1: the epoch whose weights `patience` keeps
    stopped_early = False

    @property
    def epochs(self) -> int:
        return len(self.get("loss", ()))

    def add(self, measures: dict[str, float]) -> None:
        for name, number in measures.items():
            self.setdefault(name, []).append(number)

    def _rows(self) -> list[list[str]]:
        epochs = range(1, self.epochs + 1)
        shown = {*epochs[:_EDGE], *epochs[-_EDGE:], self.best_epoch or self.epochs} - {0}
        rows, previous = [["epoch", *self]], 0
        for epoch in sorted(shown):
            if epoch > previous + 1:
                rows.append(["...", *[""] * len(self)])
            rows.append([str(epoch), *(f"{column[epoch - 1]:.4g}" for column in self.values())])
            previous = epoch
        return rows

    def _summary(self) -> str:
        stopped = ", stopped early" if self.stopped_early else ""
        best = f"; the best was epoch {self.best_epoch}" if self.best_epoch else ""
        return f"epochs: {self.epochs}, steps: {self.steps}{stopped}{best}"

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, self._summary()])

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in row)}</tr>"
            for i, row in enumerate(self._rows())
            for tag in ["td" if i else "th"]
        )
        return f"<table><caption>{self._summary()}</caption>{rows}</table>"
