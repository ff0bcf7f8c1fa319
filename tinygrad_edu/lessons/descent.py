"""The best line by formula and by descent, on a convex loss and on one that is not (Lee)."""

from typing import Any

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import models
from tinygrad_edu.lessons import _course_data, _shared
from tinygrad_edu.views import plots


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv, file="pokemon.csv or ex1data1.txt")
    X, y = _course_data.one_feature(args.file, args.seed)
    if len(y) == 75:  # the lecture fits ten of its rows
        X, y = X[_course_data.TEN_ROWS], y[_course_data.TEN_ROWS]

    print("y = b + w x")
    lines = {s: models.LinearRegression(solver=s).fit(X, y) for s in ("exact", "gd", "adagrad")}
    for solver, line in lines.items():
        print(f"  {solver:8} b = {line.intercept_:9.3f}   w = {line.coef_[0]:.4f}")

    # The same by hand. Dividing x by its size turns a long, narrow valley into a bowl.
    size = np.sqrt(np.mean(X**2))

    def cost(theta: Any) -> tg.Value:
        return models.linear_cost(theta, X / size, y)

    start, paths = y.std() * np.array([-2.0, -1.0]), {}
    for method, lr in (("gd", 0.3), ("adagrad", y.std())):
        found = tg.minimize(cost, start, method, lr=lr, tol=1e-4, max_iter=50_000, keep_path=True)
        paths[method] = found.path
        print(f"  by hand, {method}: {found}")
    lr = 1 / (1 + size**2)  # any larger rate would overshoot in w, so b hardly moves
    raw = tg.minimize(lambda t: models.linear_cost(t, X, y), [0, 0], "gd", lr=lr, warn=False)
    print(f"  by hand, gd on raw x: {raw}")

    # A sine's loss has many valleys, so the start decides where descent ends.
    t = np.linspace(-3, 3, 40)

    def wavy_cost(theta: Any) -> Any:
        return ((np.sin(theta[0] + theta[1] * t) - np.sin(2 * t)) ** 2).mean()

    print("y = sin(b + w t), where the truth is b = 0 and w = 2")
    wavy_paths = {}
    for w in (1.2, 3.8):
        found = tg.minimize(wavy_cost, [1.0, w], "gd", lr=0.1, keep_path=True)
        wavy_paths[f"from w = {w}"] = found.path
        print(f"  from w = {w}: ends at w = {found.x[1]:.2f}, with a loss of {found.cost:.3f}")

    def draw(left: Any, middle: Any, right: Any) -> None:
        plots.fits(lines["exact"], X, y, left).set_title("the best line")
        plots.loss_contour(cost, paths, middle).set_title("convex (x is scaled)")
        plots.loss_contour(wavy_cost, wavy_paths, right, limits=((-2, 2), (0.5, 5)))
        right.set_title("not convex: the start decides")

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
