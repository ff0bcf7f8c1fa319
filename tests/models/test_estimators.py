import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import data, models

Linear, Logistic = models.LinearRegression, models.LogisticRegression


@pytest.mark.parametrize("shape", [(50, 3), (8, 20), (20, 600), (11_000, 4)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_ridge_equals_scikit_learns(shape, fit_intercept):
    Ridge = pytest.importorskip("sklearn.linear_model").Ridge
    random = np.random.default_rng(0)
    X, y = random.normal(5, 2, shape), random.normal(size=(shape[0], 2))
    ours = Linear(l2=3, fit_intercept=fit_intercept).fit(X, y)
    theirs = Ridge(3, fit_intercept=fit_intercept).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-10)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-10)


@pytest.mark.parametrize("classes", [2, 4, 60])  # the last is too large for Newton's method
def test_logistic_equals_scikit_learns(classes):
    theirs = pytest.importorskip("sklearn.linear_model").LogisticRegression
    X, y = data.spirals(200, classes, turns=0.3, noise=0.3)
    X = X * [1, 100] + 50
    theirs = theirs(alpha=2, solver="newton-cholesky", tol=1e-12).fit(X, y + 1)
    ours = Logistic(l2=2, tol=1e-8).fit(X, y + 1)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"l2": 0.5}, {"interactions": False}])
def test_coefficients_are_in_the_users_units(options):
    X, y = data.spirals(100)
    model = Linear(3, **options).fit(X * 3 + 2, y)
    terms = models.polynomial_features(X, 3, model.interactions)
    np.testing.assert_allclose(terms @ model.coef_ + model.intercept_, model.predict(X), rtol=1e-8)


def test_training_error_falls_with_the_degree_far_from_the_origin():
    X, y = data.noisy_curve(60)
    scores = [Linear(d).fit(X * 10 + 2000, y).score(X * 10 + 2000, y) for d in range(22)]
    assert np.all(np.diff(scores) > 0)


@pytest.mark.parametrize("solver", ["gd", "adagrad"])
def test_descent_agrees_with_the_closed_form(solver):
    X, y = data.noisy_curve()
    exact, descent = (Linear(2, 5.0, solver=s).fit(X * 1e3, y * 1e6) for s in ("exact", solver))
    np.testing.assert_allclose(descent.coef_, exact.coef_, rtol=1e-5)
    with pytest.warns(tg.ConvergenceWarning, match="max_iter"):
        assert not Linear(5, solver=solver, max_iter=3).fit(X, y).converged_


@pytest.mark.parametrize("l2", [0, 1])
def test_constant_and_repeated_columns_change_nothing(l2):
    X, y = data.moons(50)
    padded = np.column_stack([X, np.full(50, 0.1)])
    for kind in (Linear, Logistic):
        plain, model = kind(l2=l2).fit(X, y), kind(l2=l2).fit(padded, y)
        np.testing.assert_allclose(np.ravel(model.coef_), [*np.ravel(plain.coef_), 0], atol=1e-6)
    twice = np.column_stack([X, X[:, 0] * 1.8 + 32])
    np.testing.assert_allclose(Linear().fit(twice, y).predict(twice), Linear().fit(X, y).predict(X))


def test_more_coefficients_than_rows_and_separable_classes_are_reported():
    X, y = data.noisy_curve(4)
    with pytest.warns(UserWarning, match="more coefficients than rows"):
        np.testing.assert_allclose(Linear(9).fit(X, y).predict(X), y)
    with pytest.warns(tg.ConvergenceWarning, match="separable"):
        assert Logistic().fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) == 1


def test_one_line_for_each_category():
    pd = pytest.importorskip("pandas")
    X = pd.DataFrame({"x": np.arange(8.0), "kind": list("abababab"), "z": np.arange(8.0) ** 2})
    y = np.where(X.kind == "a", 1 + 2 * X.x, 5 - X.x) + 3 * X.z
    model = models.CategoryRegression(category="kind", shared=["z"]).fit(X, y)
    found = [*model.intercept_, *model.coef_.ravel(), *model.shared_coef_]
    np.testing.assert_allclose(found, [1, 5, 2, -1, 3])
    np.testing.assert_allclose(model.predict(X[["z", "kind", "x"]]), y)
    with pytest.raises(ValueError, match="category 'c' was not"):
        model.predict(X.assign(kind="c"))
    with pytest.raises(ValueError, match=r"lacks the columns \['z'\]"):
        model.predict(X[["x", "kind"]])


@pytest.mark.parametrize("options", [{}, {"activation": "sigmoid", "output": "sigmoid", "l2": 0}])
def test_mlp_converges_by_default_whatever_the_units(options):
    X, y = data.spirals(150, turns=0.5)
    X, names = X * [1e6, 1e-3] + [1e9, 0], np.array(["x", "y", "z"])[y]
    model = models.MLPClassifier(**options, tol=0.005, compile=False).fit(X, names)
    assert model.converged_ and model.score(X, names) > 0.95
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_adam_minimises_the_stated_cost_compiled_or_not():
    X, y = data.spirals(64)
    best = Linear(l2=30).fit(X, y).predict(X)
    for compile in (False, None):
        line = models.MLPRegressor((), l2=30, standardize=False, tol=0, compile=compile)
        line.set_params(lr=0.02, early_stopping=False)
        np.testing.assert_allclose(line.fit(X, y).predict(X), best, atol=1e-3)


def test_mlp_regressor_is_repeatable_and_says_when_it_stops_short():
    X, y = data.noisy_curve(100, noise=0.02)
    model = models.MLPRegressor(early_stopping=True, random_state=1, tol=0.01, compile=False)
    assert model.fit(X, 1e5 * y).score(X, 1e5 * y) > 0.98
    with pytest.warns(tg.ConvergenceWarning, match="still falling"):
        first, second = (model.set_params(max_iter=1).fit(X, y).predict(X) for _ in range(2))
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    "model, X, y, cause",
    [
        (Linear(), [[1], [np.nan]], [1, 2], "NaN.*row 1, column 0"),
        (Linear(), [1, 2], [1, 2], r"reshape\(-1, 1\)"),
        (Linear(), [["a"], ["b"]], [1, 2], "encode categories"),
        (Linear(), np.array([["2020"], ["NaT"]], "datetime64[Y]"), [1, 2], "holds dates"),
        (Linear(), [[1], [2]], [1], "2 rows, but y has shape"),
        (Linear(1.5), [[1], [2]], [1, 2], "degree must be a whole number"),
        (Linear(l2=-1), [[1], [2]], [1, 2], "l2 must be 0 or more"),
        (Linear(lr=1), [[1], [2]], [1, 2], "lr must be None"),
        (Linear(9), np.eye(50), np.ones(50), "the limits are 10,000"),
        (Logistic(), [[1], [2]], ["a", "a"], "only one class"),
        (Logistic(), [[1], [2]], ["a", None], "missing labels"),
        (Logistic(), [[1], [2]], [0.5, 1], "use a regressor"),
        (Logistic(), np.ones((3000, 1)), np.arange(3000), "3,000 classes"),
        (models.MLPClassifier(solver="cg", lr=1), [[1], [2]], [0, 1], "only Adam"),
        (models.MLPClassifier(0), [[1], [2]], [0, 1], "hidden must be"),
    ],
)
def test_bad_input_names_its_cause(model, X, y, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y)
