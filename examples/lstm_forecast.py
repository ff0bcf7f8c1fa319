"""An LSTM that forecasts the next number of a series, against repeating the last one."""

import argparse

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn, optim

WINDOW = 24


class Forecaster(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(1, 32, batch_first=True), nn.Linear(32, 1)

    def forward(self, past: Value) -> Value:
        states, _ = self.lstm(past.unsqueeze(2))
        return past[:, -1] + self.head(states[:, -1]).squeeze(1)  # it learns the change


def two_cycles(length: int = 2000) -> np.ndarray:
    t, noise = np.arange(length), np.random.default_rng(0).normal(0, 0.05, length)
    return np.sin(2 * np.pi * t / 24) + 0.5 * np.sin(2 * np.pi * t / 7) + noise


def main(argv: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="one number a line (default: two noisy cycles)")
    parser.add_argument("--epochs", type=int, default=20)
    args = parser.parse_args(argv)
    tg.manual_seed(0)

    series = np.loadtxt(args.file, encoding="utf-8-sig") if args.file else two_cycles()
    if series.ndim != 1 or len(series) < 4 * WINDOW:
        parser.error(f"the file needs one number a line, and {4 * WINDOW} lines or more")
    # The test is the future: neither the weights nor the scaling may see it.
    cut = len(series) * 4 // 5
    mean, spread = series[:cut].mean(), series[:cut].std()
    scaled = ((series - mean) / spread).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(scaled, WINDOW + 1)
    train, test = windows[: cut - WINDOW], windows[cut - WINDOW :]

    model = Forecaster()
    optimizer = optim.Adam(model.parameters(), lr=1e-2)
    tg.fit(model, train[:, :-1], train[:, -1], F.mse_loss, optimizer, args.epochs)

    error, naive = (
        spread * np.abs(forecast - test[:, -1]).mean()
        for forecast in (model(tg.tensor(test[:, :-1])).numpy(), test[:, -2])
    )
    print(f"mean error on the last fifth: {error:.3g}; repeating the last number: {naive:.3g}")
    return error / naive


if __name__ == "__main__":
    main()
