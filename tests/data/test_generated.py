"""Generated sets, augmentation, and the road."""

import numpy as np
import pytest

from tinygrad_edu import data


def test_generated_sets():
    X, y = data.moons(101, noise=0)
    np.testing.assert_allclose(np.hypot(*(X - y[:, None] * [1, 0.5]).T), 1)
    assert np.bincount(data.spirals(90, classes=3)[1]).tolist() == [30, 30, 30]
    X, y = data.noisy_curve(5000, noise=0.2)
    assert np.std(y - data.true_curve(X)) == pytest.approx(0.2, rel=0.05)


def test_rotation_is_anticlockwise_and_keeps_the_labels():
    images = np.arange(2 * 3 * 5 * 5, dtype=np.uint8).reshape(2, 3, 5, 5)
    turned, y = data.with_rotations(images, ["a", "b"], 90)
    expected = [images, np.rot90(images, 1, (2, 3)), np.rot90(images, -1, (2, 3))]
    np.testing.assert_allclose(turned, np.concatenate(expected), atol=1e-4)
    assert "".join(y) == "ababab"
    with pytest.raises(ValueError, match="reshape"):
        data.rotate_images(np.ones((3, 64)), 15)


@pytest.mark.parametrize("noise", [None, np.arange(7)])
def test_noise_is_mixed_at_each_rows_own_level(noise):
    signals = np.sin(np.arange(50)) * [[1], [100]]
    mixed, y = data.with_noise(signals, [0, 1], 20, copies=1, noise=noise)
    added = np.linalg.norm(mixed[2:] - signals, axis=1)
    np.testing.assert_allclose(added, 0.1 * np.linalg.norm(signals, axis=1))
    assert np.array_equal(mixed[:2], signals) and y.tolist() == [0, 1, 0, 1]


def test_the_driver_keeps_the_lane_that_any_constant_steering_leaves():
    road = data.Road(3, length=150)
    drive = road.drive(gusts=0.01)
    assert drive.stayed_in_lane and drive.images.shape[1:] == (30, 32)
    for steering in np.linspace(-0.04, 0.04, 17):
        assert not road.drive(lambda image, steering=steering: steering).stayed_in_lane


def test_steering_targets_are_hills_that_decode_to_the_steering():
    np.testing.assert_allclose(data.steering_targets(0.1), np.exp(-(np.arange(30) ** 2) / 10))
    steering = np.linspace(-0.05, 0.05, 21)
    np.testing.assert_allclose(
        data.steering_of(data.steering_targets(steering)), steering, atol=3e-4
    )


def test_shifted_views_steer_towards_where_the_road_now_is():
    drive = data.Road(0, length=60).drive()
    views, steering = data.shifted_views(drive.images, drive.steering, copies=2)
    on_road = views[:, 12] > 0.5  # the row that shows the ground about 7 m ahead
    road_to_the_left = on_road @ (15.5 - np.arange(32)) / on_road.sum(axis=1)
    assert len(views) == 3 * len(drive.images) and steering.std() > 1.5 * drive.steering.std()
    assert np.corrcoef(road_to_the_left, steering)[0, 1] > 0.98
