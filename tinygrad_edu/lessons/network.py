"""The whole recipe: initialise, unroll, backprop by hand, check it, and minimise (Ng)."""

from typing import Any

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, evaluation, manual, models
from tinygrad_edu.lessons import _course_data, _shared
from tinygrad_edu.views import plots

HIDDEN, L2 = 25, 1.0


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, file="ex4data1.mat, or an .npz of X and y")
    X, y = _course_data.matrices(args.file, "X", "y") if args.file else data.load_digits()
    X, X_test, y, y_test = evaluation.train_test_split(X.astype(float), y.ravel(), seed=args.seed)
    classes = np.unique(y)
    Y = (y[:, None] == classes).astype(float)

    # 1. Small random weights, unrolled into one vector. Column 0 of each theta is the biases.
    random = np.random.default_rng(args.seed)
    shapes = [(HIDDEN, X.shape[1] + 1), (len(classes), HIDDEN + 1)]
    start = manual.unroll([random.uniform(-0.12, 0.12, shape) for shape in shapes])
    print(f"thetas of shapes {shapes} unroll to {len(start):,} numbers")

    # 2. Forward, and the cost.
    def cost(vector: Any) -> tg.Value:
        return models.network_cost(manual.roll(vector, shapes), X, Y, L2)

    # 3. Backprop, checked once. Finite differences are far too slow to train with.
    by_hand = manual.unroll(manual.sigmoid_network(manual.roll(start, shapes), X, Y, L2)[1])
    print(f"backprop by hand against autograd: {np.abs(by_hand - tg.grad(cost)(start)).max():.0e}")
    differences = []
    for i in random.choice(len(start), 20):
        nudge = 1e-4 * (np.arange(len(start)) == i)
        differences.append((cost(start + nudge) - cost(start - nudge)).item() / 2e-4 - by_hand[i])
    print(f"and against (J(t + e) - J(t - e)) / 2e, at 20 entries: {np.abs(differences).max():.0e}")

    # 4. Minimise.
    print("\nafter 50 iterations     cost   training   test accuracy")
    costs = {}
    for method, lr in (("gd", 1.0), ("cg", None), ("lbfgs", None)):
        found = tg.minimize(cost, start, method, lr=lr, max_iter=50, warn=False)
        thetas, costs[method] = manual.roll(found.x, shapes), found.costs
        seen, unseen = (
            classes[manual.sigmoid_forward(thetas, rows)[1][-1].argmax(axis=1)]
            for rows in (X, X_test)
        )
        accuracies = f"{np.mean(seen == y):10.1%} {np.mean(unseen == y_test):15.1%}"
        print(f"{method:20} {found.cost:7.3f} {accuracies}")

    def draw(left: Any, middle: Any, right: Any) -> None:
        plots.history(costs, left, measure="cost")
        side = round(X.shape[1] ** 0.5)
        weights = thetas[0][:, 1:]
        if side * side == X.shape[1]:  # Octave stores an image column by column
            weights = weights.reshape(-1, side, side, order="F" if args.file else "C")
        shape = weights.shape[1:] if weights.ndim == 3 else (1, X.shape[1])
        plots.hidden_weights(weights, middle, shape=shape).set_title("the hidden units' weights")
        plots.confusion_matrix(*evaluation.confusion_matrix(y_test, unseen), right)

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
