"""A winding road, a camera and a car: enough to repeat ALVINN (Pomerleau, 1989).

Lengths are in metres. Offsets and steering are positive to the left; steering is the curvature of
the car's path, in 1/m.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.ndimage

ROWS, COLUMNS, DIRECTIONS = 30, 32, 30
HALF_WIDTH = 2.0  # of the road
LANE = 1.0  # the car has left its lane once its middle is this far from the road's
SHARPEST = 0.1  # the steering that the outermost output stands for
LOOK_AHEAD = 7.0  # the driver aims at the middle of the road, this far ahead
STEP, SPACING = 1.0, 0.25  # between two looks at the road, and between two of its points

# Where on the ground each pixel looks: the top row is farthest, and spans the most.
_AHEAD = 1 / np.linspace(1 / 20, 1 / 3.5, ROWS)
_PIXEL_WIDTH = _AHEAD * 2.0 / COLUMNS
_LEFT = _PIXEL_WIDTH[:, None] * ((COLUMNS - 1) / 2 - np.arange(COLUMNS))


@dataclass(repr=False)
class Drive:
    """One entry for each step, until the road ended or the car left its lane."""

    road: Road
    path: np.ndarray
    offsets: np.ndarray
    images: np.ndarray
    steering: np.ndarray

    @property
    def stayed_in_lane(self) -> bool:
        return bool(np.abs(self.offsets).max() <= LANE)

    @property
    def distance(self) -> float:
        return min(len(self.path) * STEP, self.road.length)

    def __repr__(self) -> str:
        ending = "stayed in its lane for" if self.stayed_in_lane else "left its lane after"
        return f"the car {ending} {self.distance:.0f} m"


class Road:
    """A random winding road. Points on the ground are complex numbers, x + iy."""

    def __init__(self, seed: int = 0, length: float = 300) -> None:
        self.seed, self.length = seed, length
        random = np.random.default_rng([seed, 0])
        along = np.arange(0, length + 60, SPACING)[:, None]
        periods, phases = random.uniform([70, 130], [110, 220]), random.uniform(0, 2 * np.pi, 2)
        curvature = 0.016 * np.sin(2 * np.pi * along / periods + phases).sum(axis=1)
        self.directions = np.exp(1j * np.cumsum(curvature) * SPACING)
        self.middle = np.cumsum(self.directions) * SPACING

    def outline(self) -> np.ndarray:
        """(x, y) along the left edge, and back along the right one."""
        end, across = int(self.length / SPACING), 1j * HALF_WIDTH * self.directions
        points = np.append((self.middle + across)[:end], (self.middle - across)[:end][::-1])
        return np.column_stack([points.real, points.imag])

    def drive(self, steer: Callable[[np.ndarray], Any] | None = None, gusts: float = 0) -> Drive:
        """Drive in closed loop, steering by `steer(image)`, or by a good driver if that is None.

        `gusts` is the standard deviation of a random turn at each step, in radians.
        """
        random = np.random.default_rng([self.seed, 1])
        position, heading, nearest = self.middle[0], self.directions[0], 0
        steps: list[Any] = []
        while nearest * SPACING < self.length:
            # The road ahead as the car sees it: real is forwards, imaginary is to the left.
            ahead = (self.middle[nearest : nearest + int(30 / SPACING)] - position) / heading
            image = _photograph(np.interp(_AHEAD, ahead.real, ahead.imag), random)
            aim = np.interp(LOOK_AHEAD, ahead.real, ahead.imag)
            steering = _towards(aim) if steer is None else np.asarray(steer(image)).item()
            if not np.isfinite(steering):
                raise ValueError(f"steer(image) gave {steering} at step {len(steps)}")
            offset = ((position - self.middle[nearest]) / self.directions[nearest]).imag
            steps.append(((position.real, position.imag), offset, image, steering))
            if abs(offset) > LANE:
                break
            turn = np.clip(steering, -SHARPEST, SHARPEST) * STEP + random.normal(0, gusts)
            position += STEP * heading * np.exp(0.5j * turn)
            heading *= np.exp(1j * turn)
            nearest += int(np.argmin(np.abs(self.middle[nearest : nearest + 20] - position)))
        return Drive(self, *map(np.array, zip(*steps)))


def _photograph(middle: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A light road on dark ground, given where its middle is in each row."""
    inside = (HALF_WIDTH - np.abs(_LEFT - middle[:, None])) / _PIXEL_WIDTH[:, None]
    on_road = np.clip(inside + 0.5, 0, 1)
    return (0.25 + 0.5 * on_road + random.normal(0, 0.05, on_road.shape)).astype(np.float32)


def _towards(aim: Any) -> Any:
    """The steering whose arc passes `aim` metres to the left, LOOK_AHEAD metres on."""
    return 2 * aim / LOOK_AHEAD**2


def shifted_views(
    images: np.ndarray, steering: np.ndarray, copies: int = 4, seed: int | None = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The recording, then copies warped as if the car had strayed, with steering that recovers.

    A good driver never shows how to get back to the middle. These views do, with no more driving.
    """
    random, count = np.random.default_rng(seed), len(images)
    views, corrected = [images], [steering]
    for _ in range(copies):
        offset, angle = random.uniform(-0.8, 0.8, count), random.uniform(-0.12, 0.12, count)
        pixels = (offset[:, None] + angle[:, None] * _AHEAD) / _PIXEL_WIDTH
        source = np.indices(images.shape, dtype=np.float32)
        source[2] -= pixels[:, :, None]
        views.append(scipy.ndimage.map_coordinates(images, source, order=1, mode="nearest"))
        corrected.append(steering - _towards(offset + angle * LOOK_AHEAD))
    return np.concatenate(views), np.concatenate(corrected)


def steering_targets(steering: Any) -> np.ndarray:
    """For each steering, a hill exp(-(i - d)^2 / 10) over the 30 outputs. Output 0 is hard left."""
    d = np.interp(-np.asarray(steering), [-SHARPEST, SHARPEST], [0, DIRECTIONS - 1])
    return np.exp(-((np.arange(DIRECTIONS) - np.expand_dims(d, -1)) ** 2) / 10)


def steering_of(outputs: Any) -> Any:
    """Undo `steering_targets`: the centre of mass of the hill round the highest output."""
    outputs, places = np.asarray(outputs), np.arange(DIRECTIONS)
    hill = outputs * (np.abs(places - outputs.argmax(axis=-1, keepdims=True)) <= 6)
    return np.interp(hill @ places / hill.sum(axis=-1), [0, DIRECTIONS - 1], [SHARPEST, -SHARPEST])
