"""Fitting a large graph into a few boxes: fold its modules, and then cut what is left."""

from dataclasses import dataclass

from ..engine.graph import Node
from ..reading.graph import parents_of
from ..reading.modules import Call
from ..reading.names import Names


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


def _calls_at(calls: list[Call], depth: int) -> list[Call]:
    """The calls at this depth, and those above it that have none inside."""
    depths = _depths(calls)
    return [
        call
        for call, own, following in zip(calls, depths, [*depths[1:], 0])
        if own == depth or (own < depth and following <= own)
    ]


def _folded(names: Names, calls: list[Call]) -> list[Box]:
    """One box for each of these calls, with its parameters, and one for every other node."""
    graph, calls = names.graph, list(calls)
    box_of: dict[Node, Box] = {}
    for node in reversed(graph.nodes):
        while calls and calls[-1].start <= node.order:
            calls.pop()
        users = [box_of[user] for user in graph.users(node)]
        if calls and node is calls[-1].result:
            box = Box(node, [], names.module(calls[-1].module))
        elif calls and node.op and node.order > calls[-1].result.order:
            box = box_of[calls[-1].result]
        elif node in names.parameters and users and all(b is users[0] and b.module for b in users):
            box = users[0]
        else:
            box = Box(node, [])
        box_of[node] = box
        box.members.append(node)
    return [box_of[node] for node in graph.nodes if box_of[node].node is node]


def _nearest_the_loss(boxes: list[Box], count: int) -> list[Box]:
    box_of = {node: box for box in boxes for node in box.members}
    queue, found = [boxes[-1]], {boxes[-1].node}
    for box in queue:
        for parent in (box_of[parent] for node in box.members for parent in parents_of(node)):
            if len(found) < count and parent.node not in found:
                found.add(parent.node)
                queue.append(parent)
    return [box for box in boxes if box.node in found]


def boxes_for(names: Names, limit: int) -> tuple[list[Box], str]:
    """At most `limit` boxes, oldest first, and a note on what they leave out."""
    boxes, depths = _folded(names, []), _depths(names.calls)
    # Folding the whole model into one box would show nothing.
    shallowest = 1 if depths.count(0) == 1 and max(depths) > 0 else 0
    for depth in range(max(depths, default=-1), shallowest - 1, -1):
        if len(boxes) > limit:
            boxes = _folded(names, _calls_at(names.calls, depth))
    notes = []
    if any(box.module for box in boxes):
        notes.append("Each green box is a whole module.")
    if len(boxes) > limit:
        notes.append(f"Only the {limit} of {len(boxes):,} nodes nearest the loss are shown.")
        boxes = _nearest_the_loss(boxes, limit)
    return boxes, " ".join([*notes, "Raise max_nodes to see more."]) if notes else ""
