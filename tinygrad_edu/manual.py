"""Backpropagation by hand, as the textbooks give it: plain NumPy, and no autograd.

Examples are rows, and there are m of them. A layer's `delta` is the gradient of each example's
own loss with respect to the layer's input z, so it is m times dJ/dz for the average loss J.
`l2` is lambda in the penalty lambda / (2m) * sum(w**2), which leaves the biases out.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

Arrays = Sequence[np.ndarray]
Order = Literal["C", "F"]


def sigmoid(z: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(-z)), without overflow."""
    return np.exp(-np.logaddexp(0, -z))


def with_ones(a: np.ndarray) -> np.ndarray:
    """Put the bias unit, a column of ones, in front."""
    return np.hstack([np.ones((len(a), 1), a.dtype), a])


# A network of sigmoids. Each theta is (units out, 1 + units in), with the biases in column 0.


def sigmoid_forward(thetas: Arrays, X: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each layer's input `z` and activation `a`. The activations start with X itself."""
    _check_layers(X, [(theta.shape[1] - 1, theta.shape[0]) for theta in thetas])
    zs, activations = [], [X]
    for theta in thetas:
        zs.append(with_ones(activations[-1]) @ theta.T)
        activations.append(sigmoid(zs[-1]))
    return zs, activations


def sigmoid_deltas(thetas: Arrays, activations: Arrays, Y: np.ndarray) -> list[np.ndarray]:
    """Each layer's error, from the first hidden layer to the output."""
    if Y.shape != activations[-1].shape:
        raise ValueError(
            f"Y needs one row for each example and one column for each output, which is shape "
            f"{activations[-1].shape}, but has shape {Y.shape}: np.eye(K)[labels] is one-hot"
        )
    # The sigmoid's derivative cancels against the cross-entropy's, which leaves a - y.
    deltas = [activations[-1] - Y]
    for theta, a in zip(thetas[:0:-1], activations[-2:0:-1]):
        # The bias unit has no inputs, so no error passes through column 0.
        deltas.insert(0, (deltas[0] @ theta[:, 1:]) * a * (1 - a))
    return deltas


def sigmoid_network(
    thetas: Arrays, X: np.ndarray, Y: np.ndarray, l2: float = 0.0
) -> tuple[float, list[np.ndarray]]:
    """The cost, and its gradient for each theta. Y is one-hot, or one column of 0 and 1.

    The cost is the binary cross-entropy, summed over the outputs and averaged over the examples.
    """
    thetas, X, Y = [np.asarray(theta) for theta in thetas], np.asarray(X), np.asarray(Y)
    zs, activations = sigmoid_forward(thetas, X)
    deltas = sigmoid_deltas(thetas, activations, Y)
    m, z = len(X), zs[-1]

    # -log(a) and -log(1 - a), from z so that they stay finite where a rounds to 0 or 1.
    cost = np.sum(Y * np.logaddexp(0, -z) + (1 - Y) * np.logaddexp(0, z)) / m
    gradients = []
    for theta, a, delta in zip(thetas, activations, deltas):
        accumulated = delta.T @ with_ones(a)  # Delta: the sum of one outer product per example
        gradient = accumulated / m
        gradient[:, 1:] += l2 / m * theta[:, 1:]
        cost += l2 / (2 * m) * np.sum(theta[:, 1:] ** 2)
        gradients.append(gradient)
    return float(cost), gradients


# A network of ReLUs with a softmax output. Each weight is (units out, units in), as in nn.Linear.


def relu_forward(weights: Arrays, biases: Arrays, X: np.ndarray) -> list[np.ndarray]:
    """X, each hidden layer's activation, and last the logits."""
    _check_layers(X, [weight.shape[::-1] for weight in weights])
    if [b.shape for b in biases] != (wanted := [weight.shape[:1] for weight in weights]):
        raise ValueError(f"the biases need shapes {wanted}, but have {[b.shape for b in biases]}")
    activations = [X]
    for weight, bias in zip(weights[:-1], biases):
        activations.append(np.maximum(activations[-1] @ weight.T + bias, 0))
    return [*activations, activations[-1] @ weights[-1].T + biases[-1]]


def relu_network(
    weights: Arrays, biases: Arrays, X: np.ndarray, labels: np.ndarray, l2: float = 0.0
) -> tuple[float, list[np.ndarray], list[np.ndarray]]:
    """The mean cross-entropy for integer labels, and its gradients for the weights and biases."""
    X, labels = np.asarray(X), np.asarray(labels)
    *activations, logits = relu_forward(weights, biases, X)
    m, classes = logits.shape
    if labels.shape != (m,) or not np.isin(labels, np.arange(classes)).all():
        raise ValueError(f"labels must be {m} class numbers from 0 to {classes - 1}, one per row")
    is_label = labels[:, None] == np.arange(classes)

    shifted = logits - logits.max(axis=1, keepdims=True)  # the same softmax, and no overflow
    log_p = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    cost = -log_p[is_label].mean() + l2 / (2 * m) * sum(np.sum(w**2) for w in weights)

    delta = np.exp(log_p) - is_label
    d_weights: list[np.ndarray] = []
    d_biases: list[np.ndarray] = []
    for weight, a in zip(weights[::-1], activations[::-1]):
        d_weights.insert(0, (delta.T @ a + l2 * weight) / m)
        d_biases.insert(0, delta.sum(axis=0) / m)
        if a is not X:
            delta = (delta @ weight) * (a > 0)  # a ReLU passes the error only where it was on
    return float(cost), d_weights, d_biases


def _check_layers(X: np.ndarray, sizes: Sequence[tuple[int, ...]]) -> None:
    """Each layer's (inputs, outputs) must follow on from the one before."""
    if X.ndim != 2 or not len(X) or not sizes:
        raise ValueError(
            f"a network needs at least one layer, and X as (examples, features), "
            f"but got {len(sizes)} layers and X of shape {X.shape}"
        )
    width = X.shape[1]
    for layer, (inputs, outputs) in enumerate(sizes, 1):
        if inputs != width:
            raise ValueError(
                f"layer {layer} has weights for {inputs} inputs, not counting the bias, "
                f"but is given {width}: each row of its matrix belongs to one output unit"
            )
        width = outputs


# Unrolling: optimisers and gradient checks want every parameter in one vector.


def unroll(arrays: Sequence[Any], order: Order = "C") -> np.ndarray:
    """One vector of all the entries: row by row, or with "F" column by column, as in Octave."""
    return np.concatenate([np.ravel(array, order) for array in arrays])


def roll(vector: Any, shapes: Sequence[tuple[int, ...]], order: Order = "C") -> list[Any]:
    """Undo `unroll`: cut the vector into arrays of these shapes. It may be a Value."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' (by rows) or 'F' (by columns), but got {order!r}")
    sizes = [math.prod(shape) for shape in shapes]
    if vector.shape != (sum(sizes),):
        raise ValueError(
            f"shapes {list(shapes)} need a vector of {sum(sizes)} entries, "
            f"but got shape {vector.shape}"
        )
    arrays, start = [], 0
    for shape, size in zip(shapes, sizes):
        part = vector[start : start + size]
        arrays.append(part.reshape(shape) if order == "C" else part.reshape(shape[::-1]).T)
        start += size
    return arrays
