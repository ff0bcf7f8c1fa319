"""`draw`: a graph with its values and gradients, as a picture or as a page to step through."""

import json
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from ..atomic import FilePath, atomic_write
from ..engine.value import Value
from ..extras import require
from ..reading.graph import Graph
from ..reading.names import Names
from ..reading.text import listed, preview
from ..reading.variables import Variables
from .diagram import GRADIENT, VALUE, Diagram
from .folding import Box
from .steps import d, step_at


class Drawing:
    """A notebook shows it as a picture."""

    def __init__(self, diagram: Diagram) -> None:
        self._diagram = diagram
        self.dot = diagram.dot()

    def _rendered(self, format: str, options: str = "") -> bytes:
        graph = require("pygraphviz", "plot").AGraph(string=self.dot)
        return graph.draw(format=format, prog="dot", args=options)

    def svg(self) -> str:
        text = self._rendered("svg").decode()
        return text[text.index("<svg") :]

    _repr_svg_ = svg

    def html(self) -> str:
        """One page with nothing to fetch. It steps forward through the graph, and then back."""
        diagram = self._diagram
        boxes = list(enumerate(diagram.boxes))
        steps = [self._step(i, box, "forward") for i, box in boxes if box.node.op]
        steps += [self._step(i, box, "backward") for i, box in reversed(boxes)]
        page = resources.files(__package__).joinpath("stepper.html").read_text(encoding="utf-8")
        return Template(page).substitute(
            svg=self.svg(),
            steps=json.dumps(steps).replace("<", "\\u003c"),  # so that no name can end the script
            layout="upright" if diagram.upright else "wide",
            value=VALUE,
            gradient=GRADIENT,
        )

    def _step(self, i: int, box: Box, direction: str) -> dict[str, Any]:
        names = self._diagram.names
        step = step_at(names, box.node)
        heading, lines = step.heading, [*step.arrives, *step.sends]
        if box.module:
            heading = f"{box.module} gives {step.name} = {preview(step.value)}"
            gradients, leaves = names.graph.flow.gradients, [n for n in box.members if not n.op]
            lines = [*step.arrives, *(f"{d(names[n])} = {preview(gradients[n])}" for n in leaves)]
        text = "\n".join(lines) if direction == "backward" else ""
        return {"box": i, "direction": direction, "heading": heading, "text": text}

    def save(self, path: FilePath) -> None:
        suffix = Path(path).suffix.lower()
        formats = {
            ".svg": lambda: self.svg().encode(),
            ".png": lambda: self._rendered("png", "-Gdpi=144"),
            ".dot": lambda: self.dot.encode(),
            ".html": lambda: self.html().encode(),
        }
        if suffix not in formats:
            raise ValueError(f"draw: {str(path)!r} must end in {listed(formats, joint='or')}")
        content = formats[suffix]()
        with atomic_write(path) as draft:
            draft.write_bytes(content)

    def __repr__(self) -> str:
        return f"Drawing({len(self._diagram.boxes)} boxes)"


def draw(loss: Value, path: FilePath | None = None, *, max_nodes: int = 60) -> Drawing:
    """Draw the graph behind a scalar `loss`, with each node's name, value and gradient.

    `path` ends in .svg, .png, .dot, or .html for a page that steps through both passes. A graph
    of more than `max_nodes` has its modules folded into boxes, and is then cut if it must be.
    """
    if not 1 <= max_nodes <= 2000:
        raise ValueError(f"draw: max_nodes must be from 1 to 2000, but got {max_nodes}")
    drawing = Drawing(Diagram(Names(Graph(loss), Variables.of_caller()), max_nodes))
    if path is not None:
        drawing.save(path)
    return drawing
