import numpy as np
import pytest

from tinygrad_edu import data, evaluation, models, nn

LINE = models.LinearRegression()
LOGISTIC = models.LogisticRegression(l2=0.1)


def test_splits_are_shuffled_disjoint_and_stratified():
    X, y = np.arange(100)[:, None], np.repeat(["a", "b"], [80, 20])
    X_train, X_test, _, y_test = evaluation.train_test_split(X, y)
    assert sorted([*X_train.ravel(), *X_test.ravel()]) == list(range(100))
    assert (len(X_test), np.sum(y_test == "b")) == (30, 6)
    assert np.array_equal(y[X_test.ravel()], y_test) and X_test.min() < 20
    parts = evaluation.train_validation_test_split(X, y, 0.1, 0.2)
    assert [(len(y), np.sum(y == "b")) for _, y in parts] == [(70, 14), (10, 2), (20, 4)]
    assert evaluation.train_test_split(X, y, shuffle=False)[1].min() == 70


def test_each_row_is_held_out_once():
    y = np.repeat([3, 1, 2], [10, 15, 6])
    folds = evaluation.fold_indices(y, 5)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(31))
    for train, held in folds:
        assert sorted([*train, *held]) == list(range(31))
        assert np.sum(y[held] == 3) == 2 and np.sum(y[held] == 1) == 3


def test_sorted_classes_are_no_trap():
    y = np.repeat([1, 2, 3], 10)
    assert evaluation.cross_validate(LOGISTIC, 10 * y[:, None], y, folds=3).mean == 0


def test_errors_equal_scikit_learns_on_the_same_folds():
    selection = pytest.importorskip("sklearn.model_selection")
    from sklearn.linear_model import Ridge

    X, y = data.noisy_curve(40)
    folds = evaluation.fold_indices(y, 4)
    theirs = -selection.cross_val_score(Ridge(2), X, y, cv=folds, scoring="neg_mean_squared_error")
    for model in (models.LinearRegression(l2=2), Ridge(2)):
        np.testing.assert_allclose(evaluation.cross_validate(model, X, y, folds=4).errors, theirs)
        assert not hasattr(model, "coef_")


def test_preprocessing_in_a_pipeline_does_not_leak():
    pytest.importorskip("sklearn")
    from sklearn.feature_selection import SelectKBest
    from sklearn.pipeline import make_pipeline

    X, y = np.random.default_rng(0).normal(size=(100, 3000)), np.arange(100) % 2
    assert evaluation.cross_validate(make_pipeline(SelectKBest(k=20), LOGISTIC), X, y).mean > 0.35


def test_parallel_folds_give_the_serial_results():
    pytest.importorskip("joblib")
    X, y = data.noisy_curve(40)
    model = models.MLPRegressor(4, tol=0.1, compile=False)
    serial, parallel = (evaluation.cross_validate(model, X, y, 3, n_jobs=n) for n in (1, 2))
    np.testing.assert_array_equal(serial.errors, parallel.errors)


def test_a_function_that_builds_a_module():
    X, y = data.moons(60)
    names = np.array(["up", "down"])[y]
    for last in ([nn.Linear], [nn.Linear, lambda *_: nn.Sigmoid()]):
        build = lambda last=last: nn.Sequential(*(layer(2, 1) for layer in last))  # noqa: E731
        result = evaluation.cross_validate(build, X, names, validation=0.5)
        assert result.metric == "misclassification" and result.mean < 0.3
    result = evaluation.cross_validate(lambda: nn.Linear(2, 1), X, X @ [1, -1], validation=0.5)
    assert result.metric == "mean squared error" and result.mean < 1e-3

    trained_once = nn.Linear(2, 2)
    with pytest.raises(TypeError, match="function that builds"):
        evaluation.cross_validate(trained_once, X, y)
    with pytest.raises(ValueError, match="new weights at every call"):
        evaluation.cross_validate(lambda: trained_once, X, y)
    with pytest.raises(ValueError, match="ends in a softmax"):
        evaluation.cross_validate(lambda: nn.Sequential(nn.Linear(2, 2), nn.Softmax(1)), X, y)
    with pytest.raises(ValueError, match="size of its last layer"):
        evaluation.cross_validate(lambda: nn.Linear(2, 5), X, y)


@pytest.mark.parametrize(
    "how", [{}, {"validation": 0.3}, {"metric": lambda y, p: 5 - np.abs(y - p).mean()}]
)
def test_select_refits_the_winner_on_all_rows(how):
    X, y = data.noisy_curve(60, noise=0.1)
    chosen = evaluation.select({d: models.LinearRegression(d) for d in (1, 3, 25)}, X, y, **how)
    assert chosen.best == 3 and "chosen" in repr(chosen)
    np.testing.assert_allclose(chosen.model.coef_, models.LinearRegression(3).fit(X, y).coef_)


def test_curves():
    X, y = data.noisy_curve(80)
    curve = evaluation.validation_curve(LINE, X, y, "degree", [1, 3, 30])
    assert curve.best == 3 and np.all(np.diff(curve.train) < 0)
    curve = evaluation.learning_curve(models.LinearRegression(3), X, y)
    gaps = curve.validation - curve.train
    assert curve.values[-1] == 64 and gaps[0] > 5 * gaps[-1] > 0


def test_a_sealed_test_set_hides_its_rows_and_warns_when_reused():
    X, y = data.noisy_curve(50)
    X_train, y_train, test = evaluation.seal(X, y)
    _, X_test, _, y_test = evaluation.train_test_split(X, y)
    model = models.LinearRegression(3, l2=5).fit(X_train, y_train)
    with pytest.raises(TypeError, match="sealed"):
        evaluation.select([LINE], test, y_test)
    assert test.error(model) == pytest.approx(np.mean((model.predict(X_test) - y_test) ** 2))
    with pytest.warns(evaluation.ReusedTestSetWarning, match="2 times"):
        test.error(model)


def test_bad_input():
    X, y = data.noisy_curve(6)
    with pytest.raises(ValueError, match="number of rows, 6, but got 7"):
        evaluation.cross_validate(LINE, X, y, folds=7)
    with pytest.raises(ValueError, match="same rows"):
        evaluation.cross_validate(LINE, X, y[1:])
    with pytest.raises(ValueError, match="NaN.*row 4"):
        evaluation.cross_validate(LINE, np.where(np.eye(6)[:, [4]], np.nan, X), y)
    with pytest.raises(ValueError, match="class 'b' has a single row"):
        evaluation.cross_validate(LOGISTIC, X, list("aaaaab"), folds=2)
    with pytest.warns(UserWarning, match="class 'c' has a single row"):
        evaluation.cross_validate(LOGISTIC, X, list("aaabbc"), folds=2)
    for seed in range(10):
        assert "c" in evaluation.train_test_split(X, list("aaabbc"), seed=seed)[2]
    with pytest.raises(TypeError, match="fold"):
        evaluation.cross_validate(LINE, X, y, fold=3)
    flat, column = (evaluation.cross_validate(LINE, X, t, folds=3) for t in (y, y[:, None]))
    np.testing.assert_array_equal(flat.errors, column.errors)


def test_metrics_equal_scikit_learns():
    theirs = pytest.importorskip("sklearn.metrics")
    random = np.random.default_rng(0)
    y, guess = random.normal(size=(2, 30))
    for name in ("mean_squared_error", "mean_absolute_error", "r2_score"):
        ours = getattr(evaluation, name)(y[:, None], guess)
        assert ours == pytest.approx(getattr(theirs, name)(y, guess))
    y, guess = random.choice(["a", "b", "c"], (2, 30))
    p = random.dirichlet([1, 1, 1], 30)
    assert evaluation.log_loss(y, p) == pytest.approx(theirs.log_loss(y, p))
    assert np.array_equal(
        evaluation.confusion_matrix(y, guess)[0], theirs.confusion_matrix(y, guess)
    )
    expected = theirs.precision_recall_fscore_support(y == "b", guess == "b", average="binary")
    assert evaluation.precision_recall_f1(y, guess, "b") == pytest.approx(expected[:3])
    with pytest.raises(ValueError, match="text"):
        evaluation.accuracy(y, np.zeros(30))
