"""Starting weights. Each function fills a Value, or its `.data`, in place and returns it."""

import math
from typing import Any

import numpy as np

from ..engine.random import generator
from ..engine.value import Value


def constant_(x: Value, val: Any) -> Value:
    if isinstance(x, np.ndarray):  # as in `init.zeros_(layer.bias.data)`
        x[...] = val
    else:
        x.data = np.broadcast_to(val, x.shape)
    return x


def zeros_(x: Value) -> Value:
    return constant_(x, 0)


def ones_(x: Value) -> Value:
    return constant_(x, 1)


def uniform_(x: Value, a: float = 0.0, b: float = 1.0) -> Value:
    return constant_(x, generator().uniform(a, b, x.shape))


def normal_(x: Value, mean: float = 0.0, std: float = 1.0) -> Value:
    return constant_(x, generator().normal(mean, std, x.shape))


def trunc_normal_(
    x: Value, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Value:
    """Normal draws, limited to those between a and b."""
    from scipy.stats import truncnorm  # slow to import, so only when it is used

    if not (a < b and std > 0):
        raise ValueError(f"trunc_normal_ needs a < b and std > 0, but got {a=}, {b=}, {std=}")
    low, high = (a - mean) / std, (b - mean) / std
    return constant_(x, truncnorm.rvs(low, high, mean, std, x.shape, random_state=generator()))


def eye_(x: Value) -> Value:
    if len(x.shape) != 2:
        raise ValueError(f"eye_ needs a matrix, but got shape {x.shape}")
    return constant_(x, np.eye(x.shape[0], x.shape[1]))


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for how much an activation shrinks its input."""
    slope = 0.01 if param is None else param
    linear = ["linear", "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d"]
    gains = dict.fromkeys([*linear, "sigmoid"], 1.0) | {"selu": 3 / 4}
    gains |= {"tanh": 5 / 3, "relu": math.sqrt(2), "leaky_relu": math.sqrt(2 / (1 + slope**2))}
    if nonlinearity not in gains:
        raise ValueError(f"calculate_gain: {nonlinearity!r} is not one of {sorted(gains)}")
    return gains[nonlinearity]


def _fans(x: Value) -> dict[str, int]:
    if len(x.shape) < 2:
        raise ValueError(f"this initialiser needs a weight with 2 or more axes, not {x.shape}")
    window = math.prod(x.shape[2:])
    return {"fan_in": max(x.shape[1] * window, 1), "fan_out": max(x.shape[0] * window, 1)}


def xavier_normal_(x: Value, gain: float = 1.0) -> Value:
    """Variance 2 / (fan_in + fan_out), which suits tanh and sigmoid."""
    return normal_(x, 0, gain * math.sqrt(2 / sum(_fans(x).values())))


def xavier_uniform_(x: Value, gain: float = 1.0) -> Value:
    bound = gain * math.sqrt(6 / sum(_fans(x).values()))
    return uniform_(x, -bound, bound)


def _kaiming_std(x: Value, a: float, mode: str, nonlinearity: str) -> float:
    if mode not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', but got {mode!r}")
    return calculate_gain(nonlinearity, a) / math.sqrt(_fans(x)[mode])


def kaiming_normal_(
    x: Value, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Value:
    """Variance 2 / fan_in, which suits ReLU."""
    return normal_(x, 0, _kaiming_std(x, a, mode, nonlinearity))


def kaiming_uniform_(
    x: Value, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Value:
    bound = math.sqrt(3) * _kaiming_std(x, a, mode, nonlinearity)
    return uniform_(x, -bound, bound)


def orthogonal_(x: Value, gain: float = 1.0) -> Value:
    """Random rows or columns of length `gain` at right angles, which suits recurrent weights."""
    columns = _fans(x)["fan_in"]
    draws = generator().standard_normal(sorted((x.shape[0], columns), reverse=True))
    q, r = np.linalg.qr(draws)
    q *= gain * np.sign(np.diag(r))  # without the signs, QR would favour some directions
    return constant_(x, (q.T if x.shape[0] < columns else q).reshape(x.shape))
