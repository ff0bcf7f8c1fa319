"""Check a network's gradients, then train it to read handwritten digits."""

import argparse
import time

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import compiler, data, nn, optim


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tinygrad-edu demo digits", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="for the split, weights and shuffling")
    parser.add_argument("--epochs", type=int, default=60)
    args = parser.parse_args(argv)
    tg.manual_seed(args.seed)

    X, y = data.load_digits()
    train, test = np.split(np.random.default_rng(args.seed).permutation(len(X)), [len(X) * 7 // 10])
    print(f"{len(X):,} images of 8x8 pixels: {len(train):,} to train on, {len(test)} held out\n")

    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, 10))
    few = train[:8]
    report = tg.gradcheck(
        lambda model: F.cross_entropy(model(X[few]), y[few]), model, max_entries=100
    )
    print(report, end="\n\n", flush=True)
    if not report.ok:
        return 1

    start = time.perf_counter()
    history = tg.fit(
        model,
        X[train],
        y[train],
        loss=F.cross_entropy,
        optimizer=optim.Adam(model.parameters(), lr=3e-3),
        epochs=args.epochs,
        compile=compiler.available(),
    )
    how = "compiled" if history.compiled_steps else "eager"
    print(f"trained for {history.steps:,} {how} steps in {time.perf_counter() - start:.1f} s")
    print(f"training loss: {history['loss'][0]:.3f} at first, {history['loss'][-1]:.3f} at the end")

    predicted = model(X[test]).numpy().argmax(axis=1)
    print(f"test accuracy: {np.mean(predicted == y[test]):.1%}")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
