"""The bias-variance decomposition, and the advice."""

import numpy as np
import pytest

from tinygrad_edu import data, evaluation, models

GRID = np.linspace(-1, 1, 40)[:, None]


@pytest.mark.parametrize("degree", [1, 3, 7])
def test_the_parts_are_those_of_theory_and_add_up(degree):
    model = models.LinearRegression(degree)
    found = evaluation.bias_variance(model, GRID, truth=data.true_curve, noise=0.3, rounds=200)
    truth = data.true_curve(GRID)
    bias_squared = np.mean((model.fit(GRID, truth).predict(GRID) - truth) ** 2)
    variance = 0.09 * (degree + 1) / len(GRID)
    for estimate, exact in [
        (found.bias_squared, bias_squared),
        (found.variance, variance),
        (found.error, bias_squared + variance + 0.09),
        (found.error, sum(part.value for part in found.parts().values())),
    ]:
        assert abs(estimate.value - exact) < 3 * estimate.standard_error < 0.02


def test_without_the_truth_bias_and_noise_are_one_part():
    found = evaluation.bias_variance(models.LinearRegression(5), *data.noisy_curve(400), rounds=30)
    assert list(found.parts()) == ["bias^2 + noise", "variance"]
    assert abs(found.bias_squared.value - 0.09) < 3 * found.bias_squared.standard_error
    with pytest.raises(ValueError, match="needs a regressor"):
        evaluation.bias_variance(models.LogisticRegression(), *data.moons())
    with pytest.raises(ValueError, match="both truth and noise"):
        evaluation.bias_variance(models.LinearRegression(), GRID, truth=data.true_curve)


def linear(seed, rows, columns, used):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, X[:, :used].sum(axis=1) + random.normal(0, 0.5, rows)


def hidden_cause(seed):
    X, y = linear(seed, 200, 4, 4)
    return X[:, :2], y


def labelled(X, y):
    return X, y > 0


Linear, Logistic = models.LinearRegression, models.LogisticRegression
BIAS, VARIANCE = "high bias", "high variance"
# Each: the model, its data for a seed, the diagnosis, and a remedy that the advice must hold.
PROBLEMS = {
    "line": (Linear(), lambda s: data.noisy_curve(60, seed=s), BIAS, "polynomial features"),
    "penalty": (Linear(l2=500), lambda s: linear(s, 100, 3, 3), BIAS, "lower lambda"),
    "missing": (Linear(), hidden_cause, BIAS, "more features"),
    "moons": (Logistic(l2=0.01), lambda s: data.moons(seed=s), BIAS, "polynomial features"),
    "wiggly": (Linear(12), lambda s: data.noisy_curve(20, seed=s), VARIANCE, "higher lambda"),
    "junk": (Linear(), lambda s: linear(s, 50, 30, 2), VARIANCE, "fewer features"),
    "few": (Logistic(l2=0.01), lambda s: labelled(*linear(s, 60, 30, 30)), VARIANCE, "more data"),
    "right": (Linear(), lambda s: linear(s, 200, 5, 5), "good fit", None),
}


@pytest.mark.parametrize("seeds", [3, pytest.param(50, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", PROBLEMS)
def test_advice_is_right_for_nine_seeds_in_ten(name, seeds):
    model, sample, diagnosis, remedy = PROBLEMS[name]
    given = [evaluation.advise(model, *sample(seed)) for seed in range(seeds)]
    right = [a.diagnosis == diagnosis and (remedy in a.remedies or not remedy) for a in given]
    assert np.mean(right) >= 0.9


def test_a_target_error_tells_noise_from_bias():
    X, y = hidden_cause(0)
    assert "noise" in evaluation.advise(Linear(), X, y).evidence
    assert evaluation.advise(Linear(), X, y, target_error=3).diagnosis == "good fit"
    assert evaluation.advise(Linear(), X, y, target_error=0.25).remedies == ["more features"]


def test_advice_on_scikit_learns_models():
    Ridge = pytest.importorskip("sklearn.linear_model").Ridge
    advice = evaluation.advise(Ridge(1e-3), *data.noisy_curve(60), folds=3)
    assert advice.remedies[0] == "polynomial features"
    advice = evaluation.advise(Ridge(1e3), *linear(0, 60, 3, 3), folds=3)
    assert "Try lower lambda: with alpha=1," in repr(advice)
