"""Starting weights. Each function fills a Value, or its `.data`, in place and returns it."""

import math
from typing import Any

import numpy as np
lazy from scipy.stats import truncnorm

from ..engine.value import Value
from ..functions.sampling import source


def constant_(tensor: Value, val: Any) -> Value:
    if isinstance(tensor, np.ndarray):  # as in `init.zeros_(layer.bias.data)`
        tensor[...] = val
    else:
        tensor.data = np.broadcast_to(val, tensor.shape)
    return tensor


def zeros_(tensor: Value) -> Value:
    return constant_(tensor, 0)


def ones_(tensor: Value) -> Value:
    return constant_(tensor, 1)


def uniform_(tensor: Value, a: float = 0.0, b: float = 1.0, generator: Any = None) -> Value:
    return constant_(tensor, source(generator).uniform(a, b, tensor.shape))


def normal_(tensor: Value, mean: float = 0.0, std: float = 1.0, generator: Any = None) -> Value:
    return constant_(tensor, source(generator).normal(mean, std, tensor.shape))


def trunc_normal_(
    tensor: Value,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Any = None,
) -> Value:
    """Normal draws, limited to those between a and b."""
    if not (a < b and std > 0):
        raise ValueError(f"trunc_normal_ needs a < b and std > 0, but got {a=}, {b=}, {std=}")
    low, high = (a - mean) / std, (b - mean) / std
    return constant_(
        tensor, truncnorm.rvs(low, high, mean, std, tensor.shape, random_state=source(generator))
    )


def eye_(tensor: Value) -> Value:
    if len(tensor.shape) != 2:
        raise ValueError(f"eye_ needs a matrix, but got shape {tensor.shape}")
    return constant_(tensor, np.eye(tensor.shape[0], tensor.shape[1]))


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for how much an activation shrinks its input."""
    slope = 0.01 if param is None else param
    linear = ["linear", "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d"]
    gains = dict.fromkeys([*linear, "sigmoid"], 1.0) | {"selu": 3 / 4}
    gains |= {"tanh": 5 / 3, "relu": math.sqrt(2), "leaky_relu": math.sqrt(2 / (1 + slope**2))}
    if nonlinearity not in gains:
        raise ValueError(f"calculate_gain: {nonlinearity!r} is not one of {sorted(gains)}")
    return gains[nonlinearity]


def _fans(tensor: Value) -> dict[str, int]:
    if len(tensor.shape) < 2:
        raise ValueError(f"this initialiser needs a weight with 2 or more axes, not {tensor.shape}")
    window = math.prod(tensor.shape[2:])
    return {"fan_in": max(tensor.shape[1] * window, 1), "fan_out": max(tensor.shape[0] * window, 1)}


def xavier_normal_(tensor: Value, gain: float = 1.0, generator: Any = None) -> Value:
    """Variance 2 / (fan_in + fan_out), which suits tanh and sigmoid."""
    return normal_(tensor, 0, gain * math.sqrt(2 / sum(_fans(tensor).values())), generator)


def xavier_uniform_(tensor: Value, gain: float = 1.0, generator: Any = None) -> Value:
    bound = gain * math.sqrt(6 / sum(_fans(tensor).values()))
    return uniform_(tensor, -bound, bound, generator)


def _kaiming_std(tensor: Value, a: float, mode: str, nonlinearity: str) -> float:
    if mode not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', but got {mode!r}")
    return calculate_gain(nonlinearity, a) / math.sqrt(_fans(tensor)[mode])


def kaiming_normal_(
    tensor: Value,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> Value:
    """Variance 2 / fan_in, which suits ReLU."""
    return normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def kaiming_uniform_(
    tensor: Value,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> Value:
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)


def orthogonal_(tensor: Value, gain: float = 1.0, generator: Any = None) -> Value:
    """Random rows or columns of length `gain` at right angles, which suits recurrent weights."""
    columns = _fans(tensor)["fan_in"]
    draws = source(generator).standard_normal(sorted((tensor.shape[0], columns), reverse=True))
    q, r = np.linalg.qr(draws)
    q *= gain * np.sign(np.diag(r))  # without the signs, QR would favour some directions
    return constant_(tensor, (q.T if tensor.shape[0] < columns else q).reshape(tensor.shape))
