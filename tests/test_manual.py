import numpy as np
import pytest
from scipy.io import loadmat

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.backprop import debug_network, sigmoid_cost, sines
from tinygrad_edu import manual


@pytest.mark.parametrize("l2", [0, 3])
def test_three_ways_agree_on_the_debug_network(l2):
    thetas, X, Y = debug_network()
    by_hand = manual.unroll(manual.sigmoid_network(thetas, X, Y, l2)[1])
    autograd = manual.unroll(tg.grad(sigmoid_cost)(thetas, X, Y, l2))

    def cost(vector):
        return manual.sigmoid_network(manual.roll(vector, [(5, 4), (3, 6)]), X, Y, l2)[0]

    start = manual.unroll(thetas)
    nudged = np.array([cost(start + e) - cost(start - e) for e in 1e-4 * np.eye(38)]) / 2e-4
    for a, b in [(by_hand, autograd), (by_hand, nudged), (autograd, nudged)]:
        assert np.linalg.norm(a - b) / np.linalg.norm(a + b) < 1e-9


@pytest.mark.parametrize(("l2", "published"), [(0, 0.287629), (1, 0.383770), (3, 0.576051)])
def test_published_costs_on_the_digits(shared_data, l2, published):
    digits = np.load(shared_data / "ng/ex4digits.npz")
    weights = loadmat(shared_data / "ng/ex4weights.mat")
    thetas, Y = [weights["Theta1"], weights["Theta2"]], np.eye(10)[digits["y"].ravel() - 1]
    cost, gradients = manual.sigmoid_network(thetas, digits["X"], Y, l2)
    autograd, expected = tg.value_and_grad(sigmoid_cost)(thetas, digits["X"], Y, l2)
    assert round(cost, 6) == round(autograd, 6) == published
    np.testing.assert_allclose(manual.unroll(gradients), manual.unroll(expected), atol=1e-14)


@pytest.mark.parametrize("widths", [(3, 1), (2, 4, 3, 5, 2)])
def test_any_depth(widths):
    rng = np.random.default_rng(0)
    thetas = [rng.normal(size=(out, 1 + n)) for n, out in zip(widths, widths[1:])]
    X, Y = rng.normal(size=(6, widths[0])), rng.integers(0, 2, (6, widths[-1]))
    cost, gradients = manual.sigmoid_network(thetas, X, Y, 0.7)
    expected_cost, expected = tg.value_and_grad(sigmoid_cost)(thetas, X, Y, 0.7)
    assert cost == pytest.approx(expected_cost)
    np.testing.assert_allclose(manual.unroll(gradients), manual.unroll(expected), atol=1e-12)
    deltas = manual.sigmoid_deltas(thetas, manual.sigmoid_forward(thetas, X)[1], Y)
    for delta, gradient in zip(deltas, expected, strict=True):
        np.testing.assert_allclose(delta.mean(axis=0), gradient[:, 0])


def test_a_saturated_output_has_a_finite_cost():
    cost, (gradient,) = manual.sigmoid_network([[[0.0, 800.0]]], [[1.0], [-1.0]], [[0], [1]])
    assert cost == 800
    assert gradient.tolist() == [[0, 1]]


def test_relu_network_matches_autograd():
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=shape) for shape in [(5, 3), (5, 5), (4, 5)]]
    biases = [rng.normal(size=len(w)) for w in weights]
    X, labels = rng.normal(size=(7, 3)), rng.integers(0, 4, 7)

    def loss(weights, biases):
        a = X
        for w, b in zip(weights, biases):
            z = F.linear(a, w, b)
            a = z.relu()
        return F.cross_entropy(z, labels) + 0.3 / 14 * sum((w**2).sum() for w in weights)

    cost, d_weights, d_biases = manual.relu_network(weights, biases, X, labels, 0.3)
    expected_cost, expected = tg.value_and_grad(loss, (0, 1))(weights, biases)
    assert cost == pytest.approx(expected_cost)
    np.testing.assert_allclose(
        manual.unroll(d_weights + d_biases), manual.unroll(expected[0] + expected[1]), atol=1e-12
    )


@pytest.mark.parametrize(("order", "second"), [("C", 1), ("F", 11)])
def test_unrolling_there_and_back(order, second):
    shapes = [(10, 11), (10, 11), (1, 11)]
    arrays = [np.arange(rows * 11.0).reshape(rows, 11) + rows for rows, _ in shapes]
    vector = manual.unroll(arrays, order)
    assert vector.shape == (231,)
    assert vector[1] - vector[0] == second
    for source in (vector, tg.tensor(vector)):
        for back, array in zip(manual.roll(source, shapes, order), arrays, strict=True):
            np.testing.assert_array_equal(np.asarray(back), array)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: manual.sigmoid_network([sines(2, 3)], sines(4, 3), sines(4, 2)), "for 2 inputs"),
        (lambda: manual.sigmoid_network([sines(1, 4)], sines(4, 3), np.ones(4)), r"\(4, 1\)"),
        (lambda: manual.sigmoid_network([sines(1, 4)], np.ones(3), np.ones(1)), "examples"),
        (lambda: manual.relu_network([sines(2, 3)], [np.ones(2)], sines(1, 3), [2]), "0 to 1"),
        (lambda: manual.relu_network([sines(2, 3)], [np.ones(3)], sines(1, 3), [0]), "biases"),
        (lambda: manual.roll(np.ones(7), [(2, 3)]), "6 entries"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
