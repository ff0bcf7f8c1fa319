"""The training workloads: their sizes, and the weights and data that every framework starts from.

One step is zero_grad, forward, cross-entropy, backward and Adam in float32, with the loss read
back as a Python float. Weights have the names and layouts of a PyTorch `state_dict`.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

LEARNING_RATE = 1e-3
Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Workload:
    name: str
    kind: str
    batch: int
    # mlp, scalar and cnn: each layer's width or channels, from the input to the output.
    # gpt: symbols, width, MLP width. gru: inputs, width, classes.
    sizes: tuple[int, ...]
    length: int = 0  # of a sequence, or of an image's side
    blocks: int = 0
    heads: int = 0
    batches: int = 4  # the steps go round this many
    suite: str = "standard"

    @property
    def description(self) -> str:
        sizes = "-".join(map(str, self.sizes))
        shape = {
            "cnn": f" of {self.length}x{self.length}",
            "gpt": f" of {self.length} tokens, {self.blocks} blocks, {self.heads} heads",
            "gru": f" of {self.length} steps",
        }
        return f"{self.kind} {sizes}, batch {self.batch}{shape.get(self.kind, '')}"

    def layers(self) -> Shapes:
        """The shape of each layer's weight."""
        first, *inner, last = self.sizes
        if self.kind == "cnn":
            pairs = enumerate(pairwise([first, *inner]))
            features = inner[-1] * (self.length >> len(inner)) ** 2
            return {f"convs.{i}": (b, a, 3, 3) for i, (a, b) in pairs} | {"head": (last, features)}
        width = inner[0]
        if self.kind == "gru":
            return {"head": (last, width)}
        if self.kind == "gpt":
            block: Shapes = {"norm1": (width,), "qkv": (3 * width, width), "mix": (width, width)}
            block |= {"norm2": (width,), "up": (last, width), "down": (width, last)}
            blocks = {f"blocks.{i}.{k}": block[k] for i in range(self.blocks) for k in block}
            return blocks | {"norm": (width,), "head": (first, width)}
        return {f"layers.{i}": (b, a) for i, (a, b) in enumerate(pairwise(self.sizes))}

    def weights(self) -> dict[str, np.ndarray]:
        shapes: Shapes = {}
        for name, shape in self.layers().items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
        inputs, width = self.sizes[:2]
        if self.kind == "gpt":
            shapes |= {"tokens.weight": (inputs, width), "places.weight": (self.length, width)}
        if self.kind == "gru":
            for side, size in (("ih", inputs), ("hh", width)):
                shapes[f"gru.weight_{side}_l0"] = (3 * width, size)
                shapes[f"gru.bias_{side}_l0"] = (3 * width,)
        random, weights = np.random.default_rng(0), {}
        for name, shape in shapes.items():
            bound = math.prod(shape[1:] or (100,)) ** -0.5
            weights[name] = (2 * random.random(shape, np.float32) - 1) * bound
            if "norm" in name and name.endswith("weight"):
                weights[name] += 1
        return weights

    def data(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Batches of random inputs and labels. A sequence has a label for each step, in one row."""
        random, inputs = np.random.default_rng(1), self.sizes[0]
        side = {"cnn": (inputs, self.length, self.length), "gru": (self.length, inputs)}
        batches = []
        for _ in range(self.batches):
            if self.kind == "gpt":
                x: np.ndarray = random.integers(inputs, size=(self.batch, self.length))
            else:
                x = random.standard_normal((self.batch, *side.get(self.kind, [inputs])), np.float32)
            labels = self.batch * (self.length if self.kind in ("gpt", "gru") else 1)
            classes = inputs if self.kind == "gpt" else max(self.sizes[-1], 2)
            batches.append((x, random.integers(classes, size=labels)))
        return batches


WORKLOADS = [
    Workload("tiny", "mlp", 100, (2, 16, 16, 2)),
    Workload("digits", "mlp", 32, (64, 64, 10)),
    Workload("mnist", "mlp", 64, (784, 128, 10)),
    Workload("fullbatch", "mlp", 5000, (400, 25, 10), batches=1),
    Workload("wide", "mlp", 256, (784, 1024, 1024, 10)),
    Workload("cnn", "cnn", 64, (1, 16, 32, 10), 28),
    Workload("gpt", "gpt", 16, (65, 64, 256), 32, blocks=2, heads=4),
    Workload("gru", "gru", 16, (16, 64, 10), 32),
    Workload("scalar", "scalar", 100, (2, 16, 16, 1), batches=1),
    # The same kinds at awkward sizes, to show whether speed carries over.
    Workload("tiny-odd", "mlp", 77, (3, 13, 21, 9, 3), suite="untuned"),
    Workload("digits-odd", "mlp", 45, (57, 83, 7), suite="untuned"),
    Workload("mnist-odd", "mlp", 50, (619, 150, 70, 13), suite="untuned"),
    Workload("fullbatch-odd", "mlp", 3571, (311, 37, 6), batches=1, suite="untuned"),
    Workload("wide-odd", "mlp", 201, (901, 1111, 733, 17), suite="untuned"),
    Workload("cnn-odd", "cnn", 37, (3, 12, 20, 27, 7), 30, suite="untuned"),
    Workload("gpt-odd", "gpt", 9, (83, 60, 200), 45, blocks=3, heads=3, suite="untuned"),
    Workload("gru-odd", "gru", 23, (11, 50, 7), 41, suite="untuned"),
    Workload("scalar-odd", "scalar", 61, (3, 9, 14, 7, 1), batches=1, suite="untuned"),
]
