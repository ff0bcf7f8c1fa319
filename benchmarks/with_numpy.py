"""The MLPs on NumPy arrays, with gradients by hand, from autograd, or from MyGrad."""

from collections.abc import Callable
from itertools import count, cycle
from typing import Any

import numpy as np
lazy import autograd.numpy as anp
lazy import mygrad as mg
lazy from autograd import value_and_grad
lazy from autograd.tracer import getval
lazy from mygrad.nnet import relu, softmax_crossentropy

from tinygrad_edu.bench.workloads import LEARNING_RATE, Workload

Arrays = list[np.ndarray]  # each layer's weight, inputs by outputs, and then its bias
Gradients = Callable[[Arrays, np.ndarray, np.ndarray], tuple[Any, Arrays]]


def _with_adam(workload: Workload, loss_and_gradients: Gradients) -> Callable[[], float]:
    weights = [array.T.copy() for array in workload.weights().values()]
    moments = [(np.zeros_like(w), np.zeros_like(w)) for w in weights]
    batches, steps = cycle(workload.data()), count(1)

    def call() -> float:
        loss, gradients = loss_and_gradients(weights, *next(batches))
        step = next(steps)
        root = (1 - 0.999**step) ** 0.5
        rate = LEARNING_RATE * root / (1 - 0.9**step)
        for w, g, (m, v) in zip(weights, gradients, moments):
            m += 0.1 * (g - m)
            v += 0.001 * (g * g - v)
            w -= rate * m / (np.sqrt(v) + 1e-8 * root)
        return float(loss)

    return call


def _activations(weights: list[Any], x: Any, relu: Callable[[Any], Any]) -> list[Any]:
    """The input, each hidden layer, and the logits."""
    layers = [x]
    for w, b in zip(weights[:-2:2], weights[1::2]):
        layers.append(relu(layers[-1] @ w + b))
    return [*layers, layers[-1] @ weights[-2] + weights[-1]]


def by_hand(workload: Workload) -> Callable[[], float]:
    rows = np.arange(workload.batch)

    def backprop(weights: Arrays, x: np.ndarray, y: np.ndarray) -> tuple[Any, Arrays]:
        *inputs, logits = _activations(weights, x, lambda z: np.maximum(z, 0, out=z))
        delta = np.exp(logits - logits.max(1, keepdims=True))
        delta /= delta.sum(1, keepdims=True)
        loss = -np.log(delta[rows, y]).mean()
        delta[rows, y] -= 1
        delta /= len(y)
        gradients: Arrays = []
        for layer, w in zip(inputs[::-1], weights[-2::-2]):
            gradients[:0] = layer.T @ delta, delta.sum(0)
            if layer is not x:
                delta = (delta @ w.T) * (layer > 0)
        return loss, gradients

    return _with_adam(workload, backprop)


def autograd(workload: Workload) -> Callable[[], float]:
    rows = np.arange(workload.batch)

    def loss(weights: Arrays, x: np.ndarray, y: np.ndarray) -> Any:
        logits = _activations(list(weights), x, lambda z: z * (z > 0))[-1]
        logits = logits - getval(logits).max(1, keepdims=True)
        return anp.sum(anp.log(anp.sum(anp.exp(logits), 1)) - logits[rows, y]) / len(y)

    return _with_adam(workload, value_and_grad(loss))


def mygrad(workload: Workload) -> Callable[[], float]:
    mg.turn_memory_guarding_off()  # its documentation's advice for speed

    def backprop(weights: Arrays, x: np.ndarray, y: np.ndarray) -> tuple[Any, Arrays]:
        tensors = [mg.tensor(w, copy=False) for w in weights]
        loss = softmax_crossentropy(_activations(tensors, x, relu)[-1], y)
        loss.backward()
        return loss.item(), [tensor.grad for tensor in tensors]

    return _with_adam(workload, backprop)
