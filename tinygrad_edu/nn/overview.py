"""A table of a model's layers, with their output shapes and parameter counts."""

import html
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..engine.modes import no_grad
from ..engine.random import same_draws
from .module import Module

__all__ = ["summary"]


class Row(NamedTuple):
    name: str
    layer: str
    output: str
    parameters: int  # its own, without its children's


@dataclass(repr=False)
class Summary:
    rows: list[Row]
    total: int  # a tied weight counts once
    trainable: int

    def __repr__(self) -> str:
        table = [Row._fields, *((*row[:3], f"{row.parameters:,}") for row in self.rows)]
        columns = [(column, side) for column, side in zip(zip(*table), "<<<>") if any(column[1:])]
        padded = [[f"{c:{side}{max(map(len, cells))}}" for c in cells] for cells, side in columns]
        totals = f"{self.total:,} parameters, {self.trainable:,} trainable"
        return "\n".join([*map("  ".join, zip(*padded)), totals])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _shapes(output: Any) -> str:
    if isinstance(output, tuple | list):
        return ", ".join(filter(None, map(_shapes, output)))
    return str(getattr(output, "shape", ""))


def _output_shapes(model: Module, inputs: tuple[Any, ...]) -> dict[Module, str]:
    shapes: dict[Module, str] = {}

    def note(module: Module, inputs: Any, output: Any) -> None:
        shapes.setdefault(module, _shapes(output))

    with ExitStack() as undo, no_grad(), same_draws():
        for module in model.modules():
            undo.enter_context(module.register_forward_hook(note))
            undo.callback(setattr, module, "training", module.training)
        model.eval()(*inputs)
    return shapes


def summary(model: Module, *inputs: Any) -> Summary:
    """Each layer with its parameter count and, given example inputs, the shape of its output.

    The example runs in eval mode, so it changes nothing in the model.
    """
    shapes = _output_shapes(model, inputs) if inputs else {}
    rows = []
    for name, module in model.named_modules():
        own = sum(p.numel() for _, p in module.named_parameters(recurse=False))
        if own or next(module.children(), None) is None:
            layer = f"{type(module).__name__}({module.extra_repr()})"
            rows.append(Row(name, layer, shapes.get(module, ""), own))
    sizes = [(p.numel(), p.requires_grad) for p in model.parameters()]
    return Summary(rows, sum(n for n, _ in sizes), sum(n for n, trains in sizes if trains))
