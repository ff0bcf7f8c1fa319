"""A convolutional network on Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017).

Get the data with `apt install dataset-fashion-mnist`, or put the four .gz files from
https://github.com/zalandoresearch/fashion-mnist in a folder and pass --data.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn, optim
from tinygrad_edu.data import DataLoader, TensorDataset, random_split, read_idx
from tinygrad_edu.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR


def read_part(folder: Path, part: str) -> TensorDataset:
    images = read_idx(folder / f"{part}-images-idx3-ubyte.gz")[:, None].astype(np.float32)
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz").astype(np.int64)
    return TensorDataset((images - 73) / 90, labels)  # the training pixels' mean and spread


def main(argv: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--validate", action="store_true", help="score a sixth of the training set")
    args = parser.parse_args(argv)
    if not args.data.is_dir():
        parser.error(f"there is no folder {args.data}: --help says where to get the data")
    tg.manual_seed(args.seed)

    train = read_part(args.data, "train")
    if args.validate:  # for choosing settings, which the test set must have no part in
        train, held_out = random_split(train, [5 / 6, 1 / 6])
    else:
        held_out = read_part(args.data, "t10k")
    batches = DataLoader(train, batch_size=100, shuffle=True)

    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Dropout(0.3)),
        nn.Linear(128, 10),
    )
    optimizer = optim.AdamW(model.parameters(), lr=4e-3, weight_decay=0.05)
    steps = args.epochs * len(batches)
    warm_up = steps // 10 + 1
    phases = [LinearLR(optimizer, 0.1, 1, warm_up), CosineAnnealingLR(optimizer, steps - warm_up)]
    schedule = SequentialLR(optimizer, phases, [warm_up])

    @tg.jit
    def step(x: Value, y: Value) -> Value:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    start = time.perf_counter()
    for epoch in range(1, args.epochs + 1):
        losses = []
        for x, y in batches:
            losses.append(step(x, y).item())
            schedule.step()
        print(f"epoch {epoch}: loss {np.mean(losses):.3f}, {time.perf_counter() - start:.0f} s")

    model.eval()
    with tg.no_grad():
        right = sum((model(x).argmax(1) == y).sum().item() for x, y in DataLoader(held_out, 100))
    print(f"{'validation' if args.validate else 'test'} accuracy: {right / len(held_out):.2%}")
    return right / len(held_out)


if __name__ == "__main__":
    main()
