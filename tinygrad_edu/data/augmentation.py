"""More training rows, made from those at hand. Augment after splitting, or copies of a test row
end up in training."""

from typing import Any

import numpy as np
import scipy.ndimage

Pair = tuple[np.ndarray, np.ndarray]


def _floats(array: Any) -> np.ndarray:
    array = np.asarray(array)
    return array.astype(np.result_type(array.dtype, np.float32), copy=False)


def rotate_images(images: Any, degrees: float) -> np.ndarray:
    """Turn images of shape (rows, ..., height, width) anticlockwise. Corners repeat the edge."""
    images = _floats(images)
    if images.ndim < 3:
        raise ValueError(
            f"images must have shape (rows, height, width), but got {images.shape}: "
            "for flat rows of 8x8 pixels, say, pass X.reshape(-1, 8, 8)"
        )
    return scipy.ndimage.rotate(images, degrees, (-2, -1), reshape=False, order=1, mode="nearest")


def mix_noise(signals: Any, snr_db: float, noise: Any = None, seed: int | None = 0) -> np.ndarray:
    """Add noise to each row of `signals`, at `snr_db` decibels below that row's own power.

    It is white, unless `noise` is a recording: each row then gets a stretch of that.
    """
    signals, random = _floats(signals), np.random.default_rng(seed)
    if noise is None:
        added = random.standard_normal(signals.shape)
    else:
        noise = _floats(noise)
        if noise.ndim != 1 or not noise.any():
            raise ValueError(f"noise must be one recording that is not silent, not {noise.shape}")
        starts = random.integers(len(noise), size=(*signals.shape[:-1], 1))
        added = noise.take(starts + np.arange(signals.shape[-1]), mode="wrap")
    signal_size, noise_size = (np.linalg.norm(x, axis=-1, keepdims=True) for x in (signals, added))
    gain = signal_size / np.where(noise_size > 0, noise_size, 1) * 10 ** (-snr_db / 20)
    return (signals + gain * added).astype(signals.dtype)


def _joined(versions: list[np.ndarray], y: Any) -> Pair:
    if len(versions[0]) != len(y):
        raise ValueError(f"there are {len(versions[0])} rows, but {len(y)} targets")
    return np.concatenate(versions), np.concatenate([y] * len(versions))


def with_rotations(images: Any, y: Any, degrees: float = 15) -> Pair:
    """The images, then a copy turned each way; and y to match."""
    return _joined([_floats(images), *(rotate_images(images, d) for d in (degrees, -degrees))], y)


def with_noise(
    signals: Any, y: Any, snr_db: float, copies: int = 2, noise: Any = None, seed: int | None = 0
) -> Pair:
    """The signals, then `copies` of them with other noise mixed in; and y to match."""
    seeds = np.random.default_rng(seed).integers(2**31, size=copies).tolist()
    return _joined([_floats(signals), *(mix_noise(signals, snr_db, noise, s) for s in seeds)], y)
