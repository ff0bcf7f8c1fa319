"""A graph's forward and backward passes, written out as plain NumPy by running its own rules."""

import inspect
import itertools
import keyword
import re
import unicodedata
from typing import Any

import numpy as np

from ..engine.graph import Node
from ..ops import Data, Primitive
from ..reading.graph import Edge, shares_of
from ..reading.names import Names
from ..reading.symbols import ATOM, Symbol, Text, Writer
from . import plain

_HELPERS = {name: f for name, f in vars(plain).items() if inspect.isfunction(f)}


class Source(Writer):
    numpy = "np."
    longest = 88

    def __init__(self, names: Names) -> None:
        self.names, self.graph = names, names.graph
        self.lines: list[str] = []
        self.arguments: dict[str, Data] = {}
        self.identifiers: dict[Any, str] = {}
        self.taken = {"np", "math", "backward", "range", "PRIMITIVES", *_HELPERS, *keyword.kwlist}
        self.values: dict[Node, Symbol] = {}
        self.operands: dict[Node, list[Any]] = {}
        self._forward()
        self.text = self._module(self._backward())

    def inputs(self) -> dict[str, Data]:
        return {name: np.array(data)[()] for name, data in self.arguments.items()}

    def _identifier(self, name: str, key: Any = None) -> str:
        """A variable for a user's name, which may be any text."""
        if (key := key or name) not in self.identifiers:
            letters = unicodedata.normalize("NFKC", name)
            stem = "".join(c if f"_{c}".isidentifier() else "_" for c in letters).strip("_")
            stem = stem if stem.isidentifier() else f"v{stem}"
            options = itertools.chain([stem], (f"{stem}_{i}" for i in itertools.count(2)))
            self.identifiers[key] = next(x for x in options if x not in self.taken)
            self.taken.add(self.identifiers[key])
        return self.identifiers[key]

    def _argument(self, name: str, data: Data) -> Symbol:
        self.arguments[self._identifier(name)] = data
        return self.symbol(data, self._identifier(name))

    def _assign(self, variable: str, result: Any) -> Symbol:
        self.lines.append(f"{variable} = {self.operand(result)}")
        return self.symbol(result.data if isinstance(result, Symbol) else result, variable)

    def _forward(self) -> None:
        graph, names = self.graph, self.names
        for node in graph.nodes:
            if not node.op:
                self.values[node] = self._argument(names[node], graph.data[node])
        self.lines.append("# Forward")
        for node in filter(lambda node: node.op, graph.nodes):
            operands = self.operands[node] = list(node.inputs)
            for slot, (parent, data) in enumerate(zip(node.parents, node.inputs)):
                if isinstance(parent, Node):
                    operands[slot] = self.values[parent]
                elif name := names.constant(node, slot):
                    operands[slot] = self._argument(name, data)
                else:
                    operands[slot] = self.symbol(data, self.literal(data))
            if node.op and node.op.listed:
                self.values[node] = self._assign(self._identifier(names[node]), node.op(*operands))
            else:
                self.values[node] = self._argument(names[node], node.output)
                self.lines.append(f"# {self.values[node].text} is from a custom op, so it is given")

    def _backward(self) -> dict[Node, Symbol]:
        graph = self.graph

        def assign(node: Node, result: Any) -> None:
            gradients[node] = self._assign(
                self._identifier(f"d{self.values[node].text}", node), result
            )

        gradients: dict[Node, Symbol] = {}
        self.lines += ["", "# Backward: dx is the gradient of the loss with respect to x"]
        assign(graph.root, np.ones_like(self.values[graph.root]))
        for node in reversed(graph.nodes):
            if node not in gradients:
                assign(node, np.zeros_like(self.values[node]))
            for slot, share in self._shares(node, gradients[node]).items():
                parent = Edge(node, slot).parent
                assign(parent, gradients[parent] + share if parent in gradients else share)
        return gradients

    def _shares(self, node: Node, g: Symbol) -> dict[int, Any]:
        if not node.op:
            return {}
        slots = [i for i in range(len(node.parents)) if self.graph.carries(Edge(node, i))]
        try:
            return shares_of(node, g, self.operands[node], self.values[node], slots)
        except (TypeError, AttributeError) as error:
            raise TypeError(
                f"the rule of {node.op} cannot be written out: use only operators and NumPy's "
                "functions in it, such as np.sum(g) for g.sum()"
            ) from error

    def _module(self, gradients: dict[Node, Symbol]) -> str:
        leaves = (node for node in self.graph.nodes if not node.op)
        pairs = ", ".join(f"{self.names[node]!r}: {gradients[node].text}" for node in leaves)
        body = [*self.lines, f"return {self.values[self.graph.root].text}, {{{pairs}}}"]
        indented = "\n".join(f"    {line}".rstrip() for line in body)
        parts = [f"def backward({', '.join(self.arguments)}):\n{indented}\n"]
        for part in parts:  # helpers may need other helpers
            used = (f for name, f in _HELPERS.items() if re.search(rf"(?<![\w.]){name}\(", part))
            parts += [text for text in map(_without_types, used) if text not in parts]
        imports = "import numpy as np\n"
        if any("math." in helper for helper in parts[1:]):
            imports = "import math\n" + imports
        if "PRIMITIVES[" in indented:
            imports += "from tinygrad_edu.ops import PRIMITIVES\n"
        return "\n\n".join([imports, *reversed(parts)])

    # How primitives are spelled

    def literal(self, x: Any) -> str:
        if isinstance(x, np.dtype):
            return f"np.{x.type.__name__}"
        if isinstance(x, np.ndarray | np.generic | float):
            text = re.sub(r"inf|nan", r"np.\g<0>", repr(np.asarray(x).tolist()))
            return f"np.array({text})" if np.ndim(x) else text
        return repr(x)

    def shorten(self, op: Primitive, text: str) -> Text:
        variable = self._identifier(f"part{len(self.lines)}", key=len(self.lines))
        self.lines.append(f"{variable} = {text}")
        return variable, ATOM

    def unspelled(self, op: Primitive, args: tuple[Any, ...]) -> Symbol:
        if op.name not in _HELPERS and op.expand:
            return op.expand(*args)
        function = op.name if op.name in _HELPERS else f"PRIMITIVES[{op.name!r}]"
        return self.result(op, args, self.call(function, *args))


def _without_types(function: Any) -> str:
    return re.sub(r": Any| -> Any", "", inspect.getsource(function))
