"""Which Modules made a graph's nodes, and what each is called within its model."""

from typing import NamedTuple

from ..engine.graph import Node
from ..nn import Module
from .graph import Graph


class Call(NamedTuple):
    """One call of a Module. It made the nodes whose order is below `start`, up to `result`."""

    module: Module
    start: int
    result: Node


class Placed(NamedTuple):
    path: str  # such as `encoder.0`
    module: Module


def module_calls(graph: Graph) -> list[Call]:
    """The calls in the order they began, so each comes before those inside it."""
    calls = []
    for node in graph.nodes:
        link = node.modules
        while link:
            reference, start, link = link
            if (module := reference()) is not None:
                calls.append(Call(module, start, node))
    return sorted(calls, key=lambda call: -call.start)


def module_paths(calls: list[Call]) -> dict[int, Placed]:
    """Each module's dotted name, by id. An outermost one has none, unless there are several."""
    paths: dict[int, Placed] = {}

    def place(root: Module, prefix: str) -> None:
        for path, module in root.named_modules():
            path = f"{prefix}.{path}".strip(".")
            # In a formula, `1 - 1.output` would read as a number.
            paths[id(module)] = Placed(f"layer{path}" if path[:1].isdigit() else path, module)

    models = []
    for module, _, _ in calls:
        if id(module) not in paths:
            place(module, "")
            if next(module.parameters(), None) is not None:
                models.append(module)
    if len(models) > 1:
        for i, model in enumerate(models, 1):
            place(model, f"{type(model).__name__}{i}")
    return paths
