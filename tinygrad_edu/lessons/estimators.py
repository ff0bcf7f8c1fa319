"""By simulation: the sample mean is unbiased, and the sample variance runs low (Lee)."""

from typing import Any

import numpy as np

from tinygrad_edu.lessons import _shared

MU, SIGMA, SAMPLES = 3.0, 2.0, 20_000


def main(argv: list[str] | None = None) -> None:
    args = _shared.options(__file__, __doc__, argv)
    random = np.random.default_rng(args.seed)
    samples = {n: random.normal(MU, SIGMA, (SAMPLES, n)) for n in (2, 3, 5, 10, 20, 50)}

    print(f"{SAMPLES:,} samples of N points each, with mu = {MU} and sigma^2 = {SIGMA**2}\n")
    print(" N    E[m]   Var[m]   sigma^2/N   E[s^2]   (N-1)/N sigma^2")
    for n, points in samples.items():
        m, s2 = points.mean(axis=1), points.var(axis=1)
        mean_part = f"{m.mean():7.3f} {m.var():8.3f} {SIGMA**2 / n:11.3f}"
        print(f"{n:2} {mean_part} {s2.mean():8.3f} {(n - 1) / n * SIGMA**2:17.3f}")

    def draw(left: Any, right: Any) -> None:
        for n in (2, 10, 50):
            left.hist(samples[n].mean(axis=1), 60, density=True, alpha=0.6, label=f"N = {n}")
        left.axvline(MU, color="k", linestyle="--", label="mu")
        left.set(xlabel="the sample mean m", ylabel="density")
        sizes = np.arange(2, 51)
        right.plot(sizes, (sizes - 1) / sizes * SIGMA**2, label="(N-1)/N sigma^2")
        measured = [points.var(axis=1).mean() for points in samples.values()]
        right.plot(list(samples), measured, "o", label="measured")
        right.axhline(SIGMA**2, color="k", linestyle="--", label="sigma^2")
        right.set(xlabel="N", ylabel="the mean sample variance", ylim=(0, 1.1 * SIGMA**2))
        left.legend()
        right.legend()

    _shared.save_figure(args.figure, draw)


if __name__ == "__main__":
    main()
