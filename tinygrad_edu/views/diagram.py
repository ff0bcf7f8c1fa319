"""A graph as boxes and arrows, in Graphviz's DOT. A large one is folded by module, or cut."""

import html
from dataclasses import dataclass

from ..engine.graph import Node
from ..reading.graph import constants_of, edges_of
from ..reading.names import Call, Names
from ..reading.text import number, preview

# The page finds the values and the gradients by these colours.
VALUE, GRADIENT = "#1d4ed8", "#b91c1c"


@dataclass
class Box:
    node: Node  # whose value and gradient it shows
    members: list[Node]
    module: str = ""


def _depths(calls: list[Call]) -> list[int]:
    """How many other calls each one is inside."""
    depths, open_calls = [], list[Call]()
    for call in calls:
        while open_calls and open_calls[-1].result.order > call.start:
            open_calls.pop()
        depths.append(len(open_calls))
        open_calls.append(call)
    return depths


def _folded(names: Names, depth: int | None) -> list[Box]:
    """One box for each call at this depth, or innermost call above it. None folds nothing."""
    graph, depths = names.graph, _depths(names.calls)
    calls = [
        call
        for call, own, following in zip(names.calls, depths, [*depths[1:], 0])
        if depth is not None and (own == depth or (own < depth and following <= own))
    ]
    box_of: dict[Node, Box] = {}
    for node in reversed(graph.nodes):
        while calls and calls[-1].start <= node.order:
            calls.pop()
        users = {box_of[user].node for user, _ in graph.uses[node]}
        if calls and node is calls[-1].result:
            box = Box(node, [], names.module(calls[-1].module))
        elif calls and node.op and node.order > calls[-1].result.order:
            box = box_of[calls[-1].result]
        elif (
            not node.op
            and len(users) == 1
            and box_of[next(iter(users))].module
            and names.is_parameter(node)
        ):
            box = box_of[users.pop()]
        else:
            box = Box(node, [])
        box_of[node] = box
        box.members.append(node)
    return [box_of[node] for node in graph.nodes if box_of[node].node is node]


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
        depths = _depths(names.calls)
        # Folding the whole model into one box would show nothing.
        shallowest = int(depths.count(0) == 1 and max(depths) > 0)
        for depth in [None, *range(max(depths, default=-1), shallowest - 1, -1)]:
            self.boxes = _folded(names, depth)
            if len(self.boxes) <= max_nodes:
                break
        notes = ["Each green box is a whole module."] * any(box.module for box in self.boxes)
        if (count := len(self.boxes)) > max_nodes:
            self.boxes = self._nearest_the_loss(max_nodes)
            notes.append(f"Only the {max_nodes} of {count:,} nodes nearest the loss are shown.")
        self.note = " ".join([*notes, "Raise max_nodes to see more."]) if notes else ""
        self.index = {node: i for i, box in enumerate(self.boxes) for node in box.members}

    def _nearest_the_loss(self, count: int) -> list[Box]:
        box_of = {node: box for box in self.boxes for node in box.members}
        found = {self.graph.root: None}
        queue = [box_of[self.graph.root]]
        for box in queue:
            for edge in (edge for node in box.members for edge in edges_of(node)):
                if len(found) < count and (parent := box_of[edge.parent]).node not in found:
                    found[parent.node] = None
                    queue.append(parent)
        return [box for box in self.boxes if box.node in found]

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

    def _arrows(self) -> list[str]:
        graph, lines, constants = self.graph, list[str](), dict[str, int]()
        for i, box in enumerate(self.boxes):
            arrows = []
            for node in box.members:
                for edge in filter(graph.carries, edges_of(node)):
                    if (j := self.index.get(edge.parent, i)) != i:
                        share = graph.flow.shares[edge]
                        # Where several shares add up, show each.
                        shown = not graph.shape(edge.parent) and graph.uses[edge.parent][1:]
                        label = f'label=" {number(share)} "' if shown else 'label=""'
                        arrows.append(f'n{j} -> n{i} [class="into{i}", {label}]')
                for slot, data in constants_of(node).items() if not box.module else ():
                    if name := self.names.constant(node, slot):
                        if name not in constants:
                            label = _label(f"<b>{_text(name)}</b>", _text(preview(data, 2)))
                            lines.append(
                                f'c{len(constants)} [style="rounded,dashed", label={label}]'
                            )
                        k = constants.setdefault(name, len(constants))
                        arrows.append(f"c{k} -> n{i} [style=dashed]")
            lines += dict.fromkeys(arrows) if box.module else arrows
        return lines

    def dot(self) -> str:
        font = 'fontname="Helvetica", fontsize=11'
        direction = "TB" if self.upright else "LR"
        lines = [
            f'graph [rankdir={direction}, ranksep=0.3, nodesep=0.25, {font}, label="{self.note}"]',
            f'node [shape=box, style="rounded,filled", color="#64748b", margin=0.07, {font}]',
            f'edge [color="#64748b", arrowsize=0.7, fontcolor="{GRADIENT}", {font}]',
            *(self._box(i, box) for i, box in enumerate(self.boxes)),
            *self._arrows(),
        ]
        return "digraph backprop {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"
