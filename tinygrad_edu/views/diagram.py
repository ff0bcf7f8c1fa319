"""A graph as boxes and arrows, in Graphviz's DOT."""

import html
from collections.abc import Iterator

from ..reading.graph import constants_of, edges_of
from ..reading.names import Names
from ..reading.text import number, preview
from .folding import Box, boxes_for

# The page finds the values and the gradients by these colours.
VALUE, GRADIENT = "#1d4ed8", "#b91c1c"


def _text(text: str, longest: int = 48) -> str:
    """A user's text, safe inside an HTML-like label."""
    text = text if len(text) <= longest else text[: longest - 3] + "..."
    printable = "".join(c if c.isprintable() else " " for c in text)
    return html.escape(printable).replace("\\", "\\\\") or " "  # Graphviz would expand \N and \G


def _label(*rows: str) -> str:
    cells = "".join(f'<tr><td align="left">{row}</td></tr>' for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'


def _coloured(colour: str, text: str) -> str:
    return f'<font color="{colour}">{_text(text)}</font>'


class Diagram:
    def __init__(self, names: Names, max_nodes: int) -> None:
        self.names, self.graph = names, names.graph
        self.boxes, self.note = boxes_for(names, max_nodes)
        self.index = {node: i for i, box in enumerate(self.boxes) for node in box.members}

    @property
    def upright(self) -> bool:
        """A long chain fits a page better from top to bottom."""
        depth = dict.fromkeys(range(len(self.boxes)), 1)
        for i, box in enumerate(self.boxes):
            parents = (self.index.get(e.parent, i) for n in box.members for e in edges_of(n))
            depth[i] += max((depth[j] for j in parents if j != i), default=0)
        wide_boxes = any(self.graph.shape(box.node) for box in self.boxes)
        return max(depth.values()) > (3 if wide_boxes else 6)

    def _box(self, i: int, box: Box) -> str:
        node, names = box.node, self.names
        title = f"<b>{_text(box.module or names[node])}</b>"
        if node.op and not box.module:
            title += _text(f" = {names.formula(node)}")
        value = _coloured(VALUE, f"value {preview(self.graph.data[node], 2)}")
        gradient = _coloured(GRADIENT, f"grad {preview(self.graph.flow.gradients[node], 2)}")
        fill = "#dcfce7" if box.module else "#ffffff" if node.op else "#fef9c3"
        return f'n{i} [id="n{i}", fillcolor="{fill}", label={_label(title, value, gradient)}]'

    def _arrows(self, i: int, box: Box) -> Iterator[str]:
        graph = self.graph
        edges = [edge for node in box.members for edge in edges_of(node) if graph.carries(edge)]
        outside = [edge for edge in edges if self.index.get(edge.parent, i) != i]
        if box.module:  # one arrow for each input, however often the module uses it
            outside = list({edge.parent: edge for edge in outside}.values())
        for edge in outside:
            # Where several shares add up to one number, show each.
            adds_up = len(graph.uses[edge.parent]) > 1 and not graph.shape(edge.parent)
            label = f" {number(graph.flow.shares[edge])} " if adds_up and not box.module else ""
            yield f'n{self.index[edge.parent]} -> n{i} [class="into{i}", label="{label}"]'

    def _constants(self) -> Iterator[str]:
        """A dashed box for each constant array, and its arrows."""
        drawn: dict[str, int] = {}
        nodes = {i: box.node for i, box in enumerate(self.boxes) if not box.module}
        for i, node in nodes.items():
            for slot, data in constants_of(node).items():
                if not (name := self.names.constant(node, slot)):
                    continue
                if name not in drawn:
                    drawn[name] = len(drawn)
                    label = _label(f"<b>{_text(name)}</b>", _text(preview(data, 2)))
                    yield f'c{drawn[name]} [style="rounded,dashed", label={label}]'
                yield f"c{drawn[name]} -> n{i} [style=dashed]"

    def dot(self) -> str:
        font = 'fontname="Helvetica", fontsize=11'
        direction = "TB" if self.upright else "LR"
        lines = [
            f'graph [rankdir={direction}, ranksep=0.3, nodesep=0.25, {font}, label="{self.note}"]',
            f'node [shape=box, style="rounded,filled", color="#64748b", margin=0.07, {font}]',
            f'edge [color="#64748b", arrowsize=0.7, fontcolor="{GRADIENT}", {font}]',
            *(self._box(i, box) for i, box in enumerate(self.boxes)),
            *(arrow for i, box in enumerate(self.boxes) for arrow in self._arrows(i, box)),
            *self._constants(),
        ]
        return "digraph backprop {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"
