"""The second suite: everything that is not a training step, small and large.

Each case is written once, for any library with PyTorch's interface. Its call returns what it
computed, so that the libraries can be compared before they are timed.
"""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .networks import build
from .workloads import WORKLOADS, Workload

Call = Callable[[], Any]


class Toolkit(NamedTuple):
    """A library, and those of its functions that each library spells in its own way."""

    lib: Any
    data: Any
    jacobian: Callable[..., Any]  # of (function, x)
    hessian: Callable[..., Any]
    gradcheck: Callable[..., bool]
    save: Callable[..., None]
    load: Callable[..., Any]
    jit: Callable[[Any], Any] = lambda function: function


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    prepare: Callable[[Toolkit], Call]
    kind: str = "jittable"  # or "plain", where jit has nothing to do
    suite: str = "operations"


def _positive(lib: Any, *shape: int, seed: int = 0, tracked: bool = False) -> Any:
    numbers = np.random.default_rng(seed).random(shape, np.float32) + 0.5
    return lib.tensor(numbers, requires_grad=tracked)


def _inference(workload: Workload, kit: Toolkit) -> Call:
    model, x = build(kit.lib, workload).eval(), kit.lib.tensor(workload.data()[0][0])
    return partial(kit.jit(kit.lib.no_grad()(model.forward)), x)


# Each is a function of the library, two n x n matrices, and n row numbers.
OPS: dict[str, Callable[..., Any]] = {
    "add": lambda lib, a, b, i: a + b,
    "add-row": lambda lib, a, b, i: a + b[0],
    "multiply": lambda lib, a, b, i: a * b,
    "divide": lambda lib, a, b, i: a / b,
    "square": lambda lib, a, b, i: a**2,
    "power": lambda lib, a, b, i: a**b,
    "maximum": lambda lib, a, b, i: lib.maximum(a, b),
    "where": lambda lib, a, b, i: lib.where(a > 1, a, b),
    "clamp": lambda lib, a, b, i: a.clamp(0.8, 1.2),
    **{
        name: lambda lib, a, b, i, name=name: getattr(a, name)()
        for name in ("abs", "exp", "log", "sqrt", "sin", "tanh", "sigmoid", "erf", "relu", "norm")
    },
    **{
        name: lambda lib, a, b, i, name=name: getattr(a, name)(1)
        for name in ("sum", "mean", "var", "amax", "cumsum", "logsumexp", "softmax", "log_softmax")
    },
    **{
        name: lambda lib, a, b, i, name=name: getattr(lib.nn.functional, name)(a - 1)
        for name in ("gelu", "silu", "softplus")
    },
    "max": lambda lib, a, b, i: a.max(1)[0],
    "sort": lambda lib, a, b, i: a.sort(dim=1, stable=True)[0],
    "matmul": lambda lib, a, b, i: a @ b,
    "batched-matmul": lambda lib, a, b, i: _heads(a) @ _heads(b).transpose(2, 3),
    "einsum": lambda lib, a, b, i: lib.einsum("ij,kj->ik", a, b),
    "transpose": lambda lib, a, b, i: a.T.reshape(-1),
    "cat": lambda lib, a, b, i: lib.cat([a, b], 1),
    "slice": lambda lib, a, b, i: a[1:, ::2],
    "index-rows": lambda lib, a, b, i: a[i],
    "index-pairs": lambda lib, a, b, i: a[i, i],
    "index-mask": lambda lib, a, b, i: a[b > 1],
    "gather": lambda lib, a, b, i: a.gather(1, i.expand(len(i), -1)),
    "embedding": lambda lib, a, b, i: lib.nn.functional.embedding(i, a),
    "layer_norm": lambda lib, a, b, i: lib.nn.functional.layer_norm(a, a.shape[1:], b[0], b[1]),
    "batch_norm": lambda lib, a, b, i: lib.nn.functional.batch_norm(a, None, None, training=True),
    "cross_entropy": lambda lib, a, b, i: lib.nn.functional.cross_entropy(a, i),
    "mse_loss": lambda lib, a, b, i: lib.nn.functional.mse_loss(a, b),
    "conv2d": lambda lib, a, b, i: lib.nn.functional.conv2d(_heads(a), _kernel(b), padding=1),
    "max_pool2d": lambda lib, a, b, i: lib.nn.functional.max_pool2d(_heads(a), 2),
    "avg_pool2d": lambda lib, a, b, i: lib.nn.functional.avg_pool2d(_heads(a), 2),
    "attention": lambda lib, a, b, i: lib.nn.functional.scaled_dot_product_attention(
        _heads(a), _heads(b), _heads(b), is_causal=True
    ),
}


def _heads(x: Any) -> Any:
    side = min(len(x) // 4, 32)
    return x.reshape(-1, 16, side, side)


def _kernel(x: Any) -> Any:
    return x[:16, :16, None, None].expand(16, 16, 3, 3)


def _forward_and_backward(op: Callable[..., Any], n: int, kit: Toolkit) -> Call:
    lib = kit.lib
    a, b = (_positive(lib, n, n, seed=seed, tracked=True) for seed in range(2))
    rows = lib.tensor(np.random.default_rng(0).integers(n, size=n))
    upstream = _positive(lib, *op(lib, a, b, rows).shape, seed=2)

    @kit.jit
    def step() -> Any:
        a.grad = b.grad = None
        out = op(lib, a, b, rows)
        out.backward(upstream)
        return out

    return lambda: (step(), a.grad, b.grad)


def _derivative(name: str, n: int, kit: Toolkit) -> Call:
    weight = (_positive(kit.lib, n, n).double() - 1) / n**0.5
    x = _positive(kit.lib, n).double().requires_grad_(name == "gradcheck")

    def layer(x: Any) -> Any:
        return (weight @ x).tanh()

    function = layer if name == "jacobian" else lambda x: (layer(x) ** 2).sum()
    return partial(getattr(kit, name), function, x)


def _loader(from_list: bool, rows: int, kit: Toolkit) -> Call:
    x, y = _positive(kit.lib, rows, 100), kit.lib.arange(rows)
    dataset = list(zip(x.numpy(), range(rows))) if from_list else kit.data.TensorDataset(x, y)
    loader = kit.data.DataLoader(dataset, batch_size=64, shuffle=True)
    return lambda: sum(len(labels) for _, labels in loader)


def _file(name: str, n: int, kit: Toolkit) -> Call:
    state, path = {str(i): _positive(kit.lib, n, n) for i in range(10)}, Path("state").absolute()
    kit.save(state, path)
    return partial(kit.save, state, path) if name == "save" else lambda: [*kit.load(path).values()]


def _import(kit: Toolkit) -> Call:
    return partial(subprocess.check_call, [sys.executable, "-c", f"import {kit.lib.__name__}"])


def _sized(name: str, about: str, prepare: Callable[..., Call], *sizes: int) -> list[Operation]:
    kind = "jittable" if name in OPS else "plain"
    return [Operation(f"{name}/{n}", about.format(n=n), partial(prepare, n), kind) for n in sizes]


OPERATIONS = [
    Operation(f"infer-{w.name}/{batch}", sized.description, partial(_inference, sized))
    for w in WORKLOADS
    if w.name in ("digits", "mnist", "cnn", "gpt", "gru")
    for batch in (1, 1000)
    for sized in [replace(w, batch=batch, batches=1)]
]
for _name, _op in OPS.items():
    _about = "forward and backward, {n} x {n}"
    OPERATIONS += _sized(_name, _about, partial(_forward_and_backward, _op), 16, 1024)
for _name in ("jacobian", "hessian", "gradcheck"):
    OPERATIONS += _sized(_name, "a tanh layer of {n}", partial(_derivative, _name), 10, 300)
for _name, _from_list in (("loader", False), ("loader-list", True)):
    _about = "a shuffled epoch of {n} rows, in batches of 64"
    OPERATIONS += _sized(_name, _about, partial(_loader, _from_list), 500, 50_000)
for _name in ("save", "load"):
    OPERATIONS += _sized(_name, "ten {n} x {n} matrices", partial(_file, _name), 16, 1024)
OPERATIONS.append(Operation("import", "a new process that imports the library", _import, "plain"))
