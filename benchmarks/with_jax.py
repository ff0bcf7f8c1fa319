"""JAX: the whole step jitted, buffers donated, channels-last images, and `scan` for recurrence."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from tinygrad_edu.bench.workloads import LEARNING_RATE, Workload

Weights = dict[str, jax.Array]

# Each step's loss is read at once, so handing the step to another thread would only cost time.
jax.config.update("jax_cpu_enable_async_dispatch", False)


def linear(w: Weights, name: str, x: jax.Array) -> jax.Array:
    return x @ w[f"{name}.weight"] + w[f"{name}.bias"]


def norm(w: Weights, name: str, x: jax.Array) -> jax.Array:
    return jax.nn.standardize(x, epsilon=1e-5) * w[f"{name}.weight"] + w[f"{name}.bias"]


def mlp(workload: Workload, w: Weights, x: jax.Array) -> jax.Array:
    *hidden, last = workload.layers()
    for name in hidden:
        x = jax.nn.relu(linear(w, name, x))
    return linear(w, last, x)


def cnn(workload: Workload, w: Weights, x: jax.Array) -> jax.Array:
    for name in list(workload.layers())[:-1]:
        layout = ("NHWC", "HWIO", "NHWC")
        x = jax.lax.conv_general_dilated(x, w[f"{name}.weight"], (1, 1), "SAME", None, None, layout)
        x, side = jax.nn.relu(x + w[f"{name}.bias"]), x.shape[1] // 2
        # Pooling by a reshape: the gradient of `reduce_window` is slow on a CPU.
        x = x[:, : 2 * side, : 2 * side].reshape(len(x), side, 2, side, 2, -1).max((2, 4))
    return linear(w, "head", x.transpose(0, 3, 1, 2).reshape(len(x), -1))


def gpt(workload: Workload, w: Weights, x: jax.Array) -> jax.Array:
    batch, length = x.shape
    x = (w["tokens.weight"][x] + w["places.weight"]).reshape(batch * length, -1)
    for block in (f"blocks.{i}" for i in range(workload.blocks)):
        qkv = linear(w, f"{block}.qkv", norm(w, f"{block}.norm1", x))
        q, k, v = qkv.reshape(batch, length, 3, workload.heads, -1).transpose(2, 0, 3, 1, 4)
        scores = q @ k.swapaxes(2, 3) / q.shape[3] ** 0.5
        attended = jax.nn.softmax(jnp.where(np.tri(length, dtype=bool), scores, -jnp.inf)) @ v
        x = x + linear(w, f"{block}.mix", attended.swapaxes(1, 2).reshape(x.shape))
        up = linear(w, f"{block}.up", norm(w, f"{block}.norm2", x))
        x = x + linear(w, f"{block}.down", jax.nn.gelu(up, approximate=False))
    return linear(w, "head", norm(w, "norm", x))


def gru(workload: Workload, w: Weights, x: jax.Array) -> jax.Array:
    def cell(h: jax.Array, from_input: jax.Array) -> tuple[jax.Array, jax.Array]:
        xr, xz, xn = jnp.split(from_input, 3, 1)
        hr, hz, hn = jnp.split(h @ w["gru.weight_hh_l0"] + w["gru.bias_hh_l0"], 3, 1)
        new = jnp.tanh(xn + jax.nn.sigmoid(xr + hr) * hn)
        h = new + jax.nn.sigmoid(xz + hz) * (h - new)
        return h, h

    width = workload.sizes[1]
    from_inputs = x.swapaxes(0, 1) @ w["gru.weight_ih_l0"] + w["gru.bias_ih_l0"]
    _, states = jax.lax.scan(cell, jnp.zeros((len(x), width)), from_inputs)
    return linear(w, "head", states.swapaxes(0, 1).reshape(-1, width))


def _channels_last(array: np.ndarray, order: tuple[int, ...]) -> jax.Array:
    return jnp.array(array.transpose(order) if array.ndim == 4 else array)


def trainer(workload: Workload) -> Callable[[Any, Any], float]:
    """A function that trains on one batch, with images channels-last, and returns its loss."""
    network = {"mlp": mlp, "cnn": cnn, "gpt": gpt, "gru": gru}[workload.kind]
    weights = {}
    for name, array in workload.weights().items():  # Flax's layouts: inputs before outputs
        is_product = array.ndim == 2 and not name.startswith(("tokens", "places"))
        weights[name] = _channels_last(array.T if is_product else array, (2, 3, 1, 0))
    adam = optax.adam(LEARNING_RATE)
    # A flat list passes in and out of a jitted function faster than nested dicts do.
    state, tree = jax.tree.flatten((weights, adam.init(weights)))

    def loss_of(w: Weights, x: jax.Array, y: jax.Array) -> jax.Array:
        return optax.softmax_cross_entropy_with_integer_labels(network(workload, w, x), y).mean()

    @partial(jax.jit, donate_argnums=0)
    def step(state: list[jax.Array], x: jax.Array, y: jax.Array) -> Any:
        w, moments = tree.unflatten(state)
        loss, gradients = jax.value_and_grad(loss_of)(w, x, y)
        updates, moments = adam.update(gradients, moments)
        return jax.tree.leaves((optax.apply_updates(w, updates), moments)), loss

    def train(x: Any, y: Any) -> float:
        nonlocal state
        state, loss = step(state, x, y)
        return float(loss)

    return train


def prepare(workload: Workload) -> Callable[[], float]:
    train = trainer(workload)
    batches = cycle([(_channels_last(x, (0, 2, 3, 1)), jnp.array(y)) for x, y in workload.data()])
    return lambda: train(*next(batches))
