"""What to call each node: its `name`, its place in a Module, or the user's variable for it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node
from ..engine.value import Value
from ..nn import Module
from ..ops import dtype_of, shape_of
from .activations import Activation, activations
from .graph import Graph, edges_of, op_of, parents_of
from .modules import module_calls, module_paths
from .symbols import WRITER, Symbol, Writer
from .text import listed, number
from .variables import Variables

_LONGEST = 40  # characters in a description


class Names:
    """A different name for every node. Repeats are numbered in order: `h#1`, `h#2`."""

    def __init__(self, graph: Graph, variables: Variables) -> None:
        self.graph, self.variables = graph, variables
        self.calls = module_calls(graph)
        self.paths = module_paths(self.calls)
        self.parameters = {
            parameter._node: (f"{module.path}.{key}".lstrip("."), key)
            for module in self.paths.values()
            for key, parameter in module.module._own_parameters()
        }
        self.stems = self._stems()
        counts, seen = Counter(self.stems.values()), Counter[str]()
        self.given: dict[Node, str] = {}
        for node, stem in self.stems.items():
            seen[stem] += 1
            self.given[node] = stem if counts[stem] == 1 else f"{stem}#{seen[stem]}"
        self._taken = {*self.given.values()}
        spare = (name for i in itertools.count(1) if (name := f"v{i}") not in self._taken)
        self._names = {node: self.given.get(node) or next(spare) for node in graph.nodes}
        self._repeats = Counter[str]()
        self._constants: dict[tuple[Any, ...], list[tuple[Any, str]]] = {}

    def _stems(self) -> dict[Node, str]:
        nodes = self.graph.nodes
        variables = {n: self.variables.nodes[n] for n in nodes if n in self.variables.nodes}
        counts = Counter(variables.values())
        # From the weakest claim to the strongest.
        stems: dict[Any, str] = {self.graph.root: "loss", **variables}
        for call in self.calls:
            if path := self.paths[id(call.module)].path:
                stems[call.result] = f"{path}.output"
        stems |= {node: name for node, name in variables.items() if counts[name] == 1}
        stems |= {node: str(node.name) for node in nodes if node.name}
        for node, (dotted, key) in self.parameters.items():
            if node and node.name in (None, key):
                stems[node] = dotted
        return {node: stems[node] for node in nodes if node in stems}

    def __getitem__(self, node: Node) -> str:
        """The node's name, or one made up: v1, v2 and so on."""
        return self._names[node]

    def find(self, name: str) -> Node:
        """The node of this name."""
        for table in (self._names, self.variables.nodes):
            found = [node for node in self.graph.nodes if table.get(node) in (name, f"layer{name}")]
            if len(found) == 1:
                return found[0]
        if repeats := [self[node] for node, stem in self.stems.items() if stem == name]:
            raise ValueError(f"{name!r} names several Values: choose {listed(repeats, 4, 'or')}")
        raise ValueError(
            f"the loss was not computed from anything called {name!r}: "
            f"the names are {listed(self.given.values(), 20)}"
        )

    def module(self, module: Module) -> str:
        """`encoder.0: Linear`."""
        return f"{self.paths[id(module)].path}: {type(module).__name__}".removeprefix(": ")

    def constant(self, node: Node, slot: int) -> str | None:
        """The name of an operand that is not tracked. A bare number has none."""
        data, name = node.inputs[slot], node.parents[slot]
        if not shape_of(data) and not name:
            return None
        known = self._constants.setdefault((name, shape_of(data), dtype_of(data)), [])
        for other, label in known[-32:]:  # the same array again is likely to be a recent one
            if other is data or np.array_equal(other, data):
                return label
        kind = {"b": "mask", "f": "data"}.get(dtype_of(data).kind, "index")
        if kind == "data" and np.all(data == 1):
            kind = "ones"
        label = stem = str(name or self._variable_holding(data) or kind)
        while label in self._taken:
            self._repeats[stem] += 1
            label = f"{stem}#{self._repeats[stem] + 1}"
        self._taken.add(label)
        known.append((data, label))
        return label

    def _variable_holding(self, data: np.ndarray) -> str | None:
        for name, x in self.variables.arrays.items():
            array = x._array() if isinstance(x, Value) else x
            for label, form in ((name, array), (f"{name}.T", np.transpose(array))):
                if form.shape == data.shape and form.dtype.kind in "fiub":
                    rounded = form.astype(data.dtype) if data.dtype.kind == "f" else form
                    if np.array_equal(rounded, data):
                        return label
        return None

    def operands(self, node: Node, writer: Writer) -> list[Any]:
        """The node's inputs as Symbols that bear their names, and then its settings."""
        symbols = list(node.inputs)
        for slot, parent in enumerate(node.parents):
            name = self[parent] if isinstance(parent, Node) else self.constant(node, slot)
            symbols[slot] = writer.symbol(symbols[slot], name or number(symbols[slot]))
        return symbols

    def formula(self, node: Node) -> str:
        """How the node was computed from its operands: `a1 @ W2`."""
        return WRITER.apply(op_of(node), tuple(self.operands(node, WRITER))).text

    @cached_property
    def activations(self) -> list[Activation]:
        return activations(self.graph)

    def describe(self, node: Node) -> str:
        """The node's own name, or else, briefly, how it was computed from nodes that have one."""
        for depth in (4, 3, 2, 1):
            if len(text := self._described(node, depth).text) <= _LONGEST:
                return text
        return self.given.get(node) or f"{node.op}(...)"

    def _described(self, node: Node, depth: int) -> Symbol:
        if node in self.given or not node.op:
            return WRITER.symbol(self.graph.data[node], self[node])
        if not depth:
            return WRITER.symbol(node.output, "...")
        if node.op is ops.reshape:  # most are the library's doing, and none changes the numbers
            inner = self._described(parents_of(node)[0], depth)
            return Symbol(node.output, WRITER.same(inner), WRITER)
        for activation in self.activations:
            if activation.known and activation.result is node:
                source = self._described(activation.source, depth - 1)
                if activation.function.mirrored:
                    source = -source
                return WRITER.symbol(node.output, f"{activation.function.name}({source.text})")
        operands = self.operands(node, WRITER)
        for edge in edges_of(node):
            operands[edge.slot] = self._described(edge.parent, depth - 1)
        return WRITER.apply(node.op, tuple(operands))

    def several(self, nodes: Iterable[Node]) -> str:
        """A list of nodes, in which the turns of a loop are named just once."""
        chosen = dict.fromkeys(sorted(nodes, key=lambda node: -node.order))
        partly_chosen = {stem for node, stem in self.stems.items() if node not in chosen}
        alike: dict[Hashable, list[Node]] = defaultdict(list)
        for node in chosen:
            alike[self.variables.sites.get(node) or node].append(node)
        words = []
        for group in list(alike.values())[:30]:
            stems = {self.stems.get(node) for node in group}
            if len(stems) == 1 and (stem := stems.pop()) and stem not in partly_chosen:
                words.append(stem)  # every value that this variable held
            elif len(group) > 3:
                words.append(f"{self.describe(group[0])} (and {len(group) - 1} more like it)")
            else:
                words += map(self.describe, group)
        return listed(words, 5) if len(alike) <= 30 else f"{words[0]} and {len(chosen) - 1} more"


class RebuiltNames(Names):
    """The names of one graph, carried over to another that was rebuilt from it."""

    def __init__(self, graph: Graph, original: Names, new: Mapping[Node, Node]) -> None:
        super().__init__(graph, original.variables)
        self.original = original
        self.old = {node: old for old, node in new.items()}
        self.given = {new[node]: name for node, name in original.given.items()}
        self.stems = {new[node]: stem for node, stem in original.stems.items()}
        self._names |= self.given

    def describe(self, node: Node) -> str:
        if node in self.old:
            return self.original.describe(self.old[node])
        outer = next(n for n in self.graph.after([node]) if n in self.old)
        return f"the `{node.op}` inside {self.original.describe(self.old[outer])}"
