"""The ops that NumPy has no word for, written for reading. `Explanation.source` copies them."""

import math
from typing import Any

import numpy as np


def relu(x: Any) -> Any:
    return np.maximum(x, 0)


def sigmoid(x: Any) -> Any:
    return np.exp(-np.logaddexp(0, -x))  # 1 / (1 + exp(-x)), without overflow


def softplus(x: Any) -> Any:
    return np.logaddexp(0, x)


def erf(x: Any) -> Any:
    return np.vectorize(math.erf, otypes=[float])(x)


def log_softmax(x: Any, axes: Any) -> Any:
    shifted = x - np.nan_to_num(np.max(x, axes, keepdims=True, initial=-np.inf))
    return shifted - np.log(np.maximum(np.sum(np.exp(shifted), axes, keepdims=True), 1))


def softmax(x: Any, axes: Any) -> Any:
    return np.exp(log_softmax(x, axes))


def one_hot(labels: Any, classes: Any, dtype: Any) -> Any:
    return (labels[:, None] == np.arange(classes)).astype(dtype)


def pick(x: Any, labels: Any) -> Any:
    return x[np.arange(len(labels)), labels]


def zeros_with(x: Any, at: Any, shape: Any) -> Any:
    out = np.zeros(shape, np.result_type(x))
    out[at] = x
    return out


def scatter_add(rows: Any, index: Any, count: Any) -> Any:
    out = np.zeros((count, *np.shape(rows)[np.ndim(index) :]), np.result_type(rows))
    np.add.at(out, index, rows)  # `out[index] += rows` would drop repeated indices
    return out


def put(x: Any, index: Any, rows: Any) -> Any:
    out = np.array(x)
    out[index] = rows
    return out


def as_slice(part: Any) -> Any:
    if not isinstance(part, range):
        return part
    return slice(part.start, part.stop if part.stop >= 0 else None, part.step)


def overwrite(x: Any, *parts_and_keys: Any) -> Any:
    *parts, keys = parts_and_keys
    out = np.array(x)
    for part, key in zip(parts, keys):
        out[tuple(as_slice(k) for k in key)] = part
    return out


def window_entries(shape: Any, kernel: Any, stride: Any, dilation: Any) -> Any:
    """For each entry (i, j) of a window: the key that takes that entry of every window."""
    for i, j in np.ndindex(*kernel):
        bottom = shape[2] - (kernel[0] - 1 - i) * dilation[0]
        right = shape[3] - (kernel[1] - 1 - j) * dilation[1]
        rows, columns = (
            slice(i * dilation[0], bottom, stride[0]),
            slice(j * dilation[1], right, stride[1]),
        )
        yield i, j, np.s_[..., rows, columns]


def framed(x: Any, padding: Any) -> Any:
    return np.pad(x, [(0, 0), (0, 0), (padding[0],) * 2, (padding[1],) * 2])


def grouped(x: Any, groups: Any, axis: Any) -> Any:
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def conv(x: Any, w: Any, stride: Any, padding: Any, dilation: Any, groups: Any) -> Any:
    x, filters, out = framed(x, padding), grouped(w, groups, 0), 0
    for i, j, key in window_entries(x.shape, w.shape[2:], stride, dilation):
        out += np.einsum("ngchw,goc->ngohw", grouped(x, groups, 1)[key], filters[..., i, j])
    return np.reshape(out, (len(x), len(w), *np.shape(out)[-2:]))


def conv_input_grad(
    g: Any, w: Any, stride: Any, padding: Any, dilation: Any, groups: Any, shape: Any
) -> Any:
    dx, filters = framed(np.zeros(shape, g.dtype), padding), grouped(w, groups, 0)
    for i, j, key in window_entries(dx.shape, w.shape[2:], stride, dilation):
        share = np.einsum("ngohw,goc->ngchw", grouped(g, groups, 1), filters[..., i, j])
        dx[key] += share.reshape(dx[key].shape)
    return dx[..., padding[0] : padding[0] + shape[2], padding[1] : padding[1] + shape[3]]


def conv_weight_grad(
    g: Any, x: Any, stride: Any, padding: Any, dilation: Any, groups: Any, shape: Any
) -> Any:
    x, dw = framed(x, padding), np.zeros(shape, g.dtype)
    for i, j, key in window_entries(x.shape, shape[2:], stride, dilation):
        share = np.einsum("ngohw,ngchw->goc", grouped(g, groups, 1), grouped(x, groups, 1)[key])
        dw[..., i, j] = share.reshape(shape[:2])
    return dw


def max_pool(x: Any, kernel: Any, stride: Any, dilation: Any) -> Any:
    return np.max([x[key] for _, _, key in window_entries(x.shape, kernel, stride, dilation)], 0)


def winners(x: Any, peaks: Any, kernel: Any, stride: Any, dilation: Any) -> Any:
    """For each entry of a window: its key, and where it wins. Of equal entries, the first does."""
    undecided = np.ones(peaks.shape, bool)
    for _, _, key in window_entries(x.shape, kernel, stride, dilation):
        wins = (x[key] == peaks) & undecided
        undecided &= ~wins
        yield key, wins


def to_winners(g: Any, x: Any, peaks: Any, *window: Any) -> Any:
    dx = np.zeros(x.shape, g.dtype)
    for key, wins in winners(x, peaks, *window):
        dx[key] += np.where(wins, g, 0)
    return dx


def from_winners(source: Any, x: Any, peaks: Any, *window: Any) -> Any:
    return sum(np.where(wins, source[key], 0) for key, wins in winners(x, peaks, *window))
