"""Backprop by hand beside autograd, and then a planted mistake is diagnosed (Ng)."""

import argparse

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data

M, L2 = 20, 1.0  # a few examples are enough to check a gradient


def sigmoid(z: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-z))


def sigmoid_gradient(z: np.ndarray) -> np.ndarray:
    return sigmoid(z) * (1 - sigmoid(z))


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tinygrad-edu demo backprop", description=__doc__)
    parser.add_argument("--draw", metavar="FILE", help="save the graph: .html, .svg, .png or .dot")
    args = parser.parse_args(argv)

    pixels, labels = data.load_digits()
    X, Y = pixels[:M].astype(float), np.eye(10)[labels[:M]]
    random = np.random.default_rng(0)
    shapes = {"W1": (64, 8), "b1": (8,), "W2": (8, 10), "b2": (10,)}
    params = {name: random.uniform(-0.5, 0.5, shape) for name, shape in shapes.items()}

    # Plain NumPy. Given Values in place of arrays, it builds a graph.
    def cost(W1: np.ndarray, b1: np.ndarray, W2: np.ndarray, b2: np.ndarray) -> np.ndarray:
        z2 = X @ W1 + b1
        a2 = sigmoid(z2)
        z3 = a2 @ W2 + b2
        a3 = sigmoid(z3)
        penalty = L2 / 2 * (np.sum(W1**2) + np.sum(W2**2))
        return (penalty - np.sum(Y * np.log(a3) + (1 - Y) * np.log(1 - a3))) / M

    def by_hand(slip: bool) -> dict[str, np.ndarray]:
        W1, b1, W2, b2 = params.values()
        z2 = X @ W1 + b1
        a2 = sigmoid(z2)
        delta3 = sigmoid(a2 @ W2 + b2) - Y
        delta2 = (delta3 @ W2.T) * sigmoid_gradient(a2 if slip else z2)
        return {
            "W1": (X.T @ delta2 + L2 * W1) / M,
            "b1": delta2.sum(axis=0) / M,
            "W2": (a2.T @ delta3 + L2 * W2) / M,
            "b2": delta3.sum(axis=0) / M,
        }

    print(f"A 64-8-10 network of sigmoids, on {M} digits. Backprop by hand:\n")
    print(right := tg.compare(cost, params, by_hand(slip=False)))
    print("\nThe same code, with sigmoid_gradient(a2) for sigmoid_gradient(z2):\n")
    print(wrong := tg.compare(cost, params, by_hand(slip=True)))

    if args.draw:
        values = {name: tg.Value(array, name=name) for name, array in params.items()}
        tg.draw(cost(**values), args.draw)  # type: ignore[arg-type]
    return 0 if right.ok and wrong.causes else 1


if __name__ == "__main__":
    main()
