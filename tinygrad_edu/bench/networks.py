"""The workloads' networks and steps. `lib` is tinygrad_edu, or any library with its interface."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

from .workloads import LEARNING_RATE, Workload

Step = Callable[..., Any]


def build(lib: Any, workload: Workload) -> Any:
    """The workload's network, with its starting weights."""
    nn, F, shapes = lib.nn, lib.nn.functional, workload.layers()
    inputs, width = workload.sizes[:2]

    def linear(name: str) -> Any:
        return nn.Linear(*shapes[name][::-1])

    class MLP(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.layers = nn.ModuleList(map(linear, shapes))

        def forward(self, x: Any) -> Any:
            *hidden, last = self.layers
            for layer in hidden:
                x = layer(x).relu()
            return last(x)

    class CNN(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            channels = zip(workload.sizes, workload.sizes[1:-1])
            self.convs = nn.ModuleList(nn.Conv2d(a, b, 3, padding=1) for a, b in channels)
            self.head = linear("head")

        def forward(self, x: Any) -> Any:
            for conv in self.convs:
                x = F.max_pool2d(conv(x).relu(), 2)
            return self.head(x.flatten(1))

    class Block(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
            self.qkv, self.mix, self.up, self.down = (
                linear(f"blocks.0.{name}") for name in ("qkv", "mix", "up", "down")
            )

        def forward(self, x: Any) -> Any:
            parts = self.qkv(self.norm1(x)).split(width, dim=2)
            q, k, v = (p.reshape(*x.shape[:2], workload.heads, -1).transpose(1, 2) for p in parts)
            attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + self.mix(attended.transpose(1, 2).reshape(x.shape))
            return x + self.down(F.gelu(self.up(self.norm2(x))))

    class GPT(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.tokens = nn.Embedding(inputs, width)
            self.places = nn.Embedding(workload.length, width)
            self.blocks = nn.Sequential(*(Block() for _ in range(workload.blocks)))
            self.norm, self.head = nn.LayerNorm(width), linear("head")

        def forward(self, x: Any) -> Any:
            x = self.blocks(self.tokens(x) + self.places.weight)
            return self.head(self.norm(x)).flatten(0, 1)

    class GRU(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.gru, self.head = nn.GRU(inputs, width, batch_first=True), linear("head")

        def forward(self, x: Any) -> Any:
            return self.head(self.gru(x)[0]).flatten(0, 1)

    model: Any = {"mlp": MLP, "cnn": CNN, "gpt": GPT, "gru": GRU}[workload.kind]()
    model.load_state_dict({name: lib.tensor(w) for name, w in workload.weights().items()})
    return model


def training_step(lib: Any, model: Any, optimizer: Any) -> Step:
    cross_entropy = lib.nn.functional.cross_entropy

    def step(x: Any, y: Any) -> Any:
        optimizer.zero_grad()
        loss = cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return step


def fed(step: Step, batches: list[Any]) -> Callable[[], float]:
    """A call that runs `step` on the next batch, and reads the loss."""
    turns = cycle(batches)
    return lambda: step(*next(turns)).item()


def scalar_step(Value: Any, workload: Workload) -> Step:
    """A network of one Value for each number, with squared error and SGD by hand."""
    weights = workload.weights()
    layers = [
        [
            ([Value(w) for w in row], Value(bias))
            for row, bias in zip(*(weights[f"{name}.{p}"].tolist() for p in ("weight", "bias")))
        ]
        for name in workload.layers()
    ]
    parameters = [p for layer in layers for row, bias in layer for p in (*row, bias)]
    ((inputs, targets),) = workload.data()
    points = [([Value(x) for x in row], float(y)) for row, y in zip(inputs.tolist(), targets)]

    def predict(xs: list[Any]) -> Any:
        for layer in layers:
            sums = [sum((w * x for w, x in zip(row, xs)), bias) for row, bias in layer]
            xs = sums if layer is layers[-1] else [total.relu() for total in sums]
        return xs[0]

    def step() -> Any:
        for p in parameters:
            p.grad = 0
        loss: Any = sum((predict(xs) - y) ** 2 for xs, y in points) / len(points)
        loss.backward()
        for p in parameters:
            p.data -= 10 * LEARNING_RATE * p.grad
        return loss

    return step
