"""The courses' own files, which are not ours to ship, and generated stand-ins for them."""

from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_edu import data, evaluation

Pair = tuple[np.ndarray, np.ndarray]
TEN_ROWS = [3, 11, 18, 26, 33, 41, 48, 56, 63, 71]  # of the 75 in Lee's file


def _picked(found: Any, names: Any, path: Path) -> list[np.ndarray]:
    if missing := [name for name in names if name not in found]:
        raise ValueError(f"{path} has no {', '.join(missing)}: it has {list(found)}")
    return [np.asarray(found[name]) for name in names]


def matrices(path: Path, *names: str) -> list[np.ndarray]:
    """From a .mat or .npz file."""
    return _picked((data.read_npz if path.suffix == ".npz" else data.read_mat)(path), names, path)


def two_features(path: Path) -> Pair:
    """A table such as ex2data2.txt: two columns of numbers, and then the label."""
    table = data.read_table(path)
    if table.shape[1] != 3:
        raise ValueError(f"{path} has {table.shape[1]} columns, not two features and a label")
    return table.iloc[:, :2].to_numpy(float), table.iloc[:, 2].to_numpy()


def creatures(path: Path | None, seed: int) -> Pair:
    """X has the columns species, cp, hp, weight and height; y is the cp after evolving."""
    if path:
        names = "species", "cp", "hp", "weight", "height", "cp_new"
        *columns, y = _picked(data.read_table(path), names, path)
        return np.column_stack([column.astype(object) for column in columns]), y
    random, kind = np.random.default_rng(seed), np.repeat(range(4), [39, 20, 10, 6])
    strength = random.permutation(np.linspace(0.03, 1, 75))
    cp = np.round(strength * np.array([400, 230, 230, 620])[kind])
    y = np.array([1.85, 1.1, 1.05, 2.0])[kind] * cp + 0.0008 * (kind == 3) * cp**2
    hp, weight, height = random.normal(1, 0.12, (3, 75))
    others = hp * (10 + 2.3 * cp**0.5), weight * (3 + kind), height * 0.3
    species = np.array(["bird", "grub", "worm", "fox"], dtype=object)[kind]
    return np.column_stack([species, cp, *others]), np.round(y + random.normal(0, 12, 75))


def lecture_split(X: np.ndarray, y: np.ndarray, ten: bool, seed: int) -> tuple[Pair, Pair]:
    """The lecture's rows of its 75: 60 to train on, or only ten, and ten to test on.

    Data of any other length is split 70/30.
    """
    if len(y) != 75:
        X_train, X_test, y_train, y_test = evaluation.train_test_split(X, y, seed=seed)
        return (X_train, y_train), (X_test, y_test)
    train = TEN_ROWS if ten else np.arange(75) % 5 != 4
    test = [9, 14, 19, 29, 34, 39, 54, 59, 69, 74]
    return (X[train], y[train]), (X[test], y[test])


def one_feature(path: Path | None, seed: int) -> Pair:
    """cp against cp_new, or any table with two columns."""
    if path is None:
        x = np.geomspace(20, 620, 75)
        y = x + 0.0027 * x**2 + np.random.default_rng(seed).normal(0, 30, 75)
    else:
        table = data.read_table(path)
        x, y = _picked(table, table.columns if table.shape[1] == 2 else ("cp", "cp_new"), path)
        x, y = x.astype(float), y.astype(float)
    return x[:, None], y


def average_error(y: np.ndarray, predicted: np.ndarray) -> float:
    """Lee's slides use sqrt(SSE) / n, which is neither the mean absolute error nor the RMSE."""
    return float(np.linalg.norm(y - predicted) / len(y))


def hourly_pm25(path: Path | None, seed: int) -> np.ndarray:
    """PM2.5 readings, with a row of consecutive hours for each month."""
    if path:
        table = data.read_table(path).to_numpy()
        days = table[table[:, 2] == "PM2.5", 3:] if table.shape[1] == 27 else table[:0]
        if len(days) < 60 or len(days) % 20:
            raise ValueError(f"{path} needs a PM2.5 row of 24 hours for 20 days in each month")
        return days.astype(float).reshape(-1, 20 * 24)
    random, hours = np.random.default_rng(seed), np.arange(480)
    weather = np.zeros((12, 480))
    for hour in hours[1:]:
        weather[:, hour] = 0.95 * weather[:, hour - 1] + random.normal(0, 2.5, 12)
    return 35 + weather + 8 * np.sin(2 * np.pi * hours / 24) + random.normal(0, 3, weather.shape)
