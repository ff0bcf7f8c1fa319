"""The estimators in scikit-learn's tools, without scikit-learn, and as stored state."""

import json

import numpy as np
import pytest

from tests.support.processes import run_python
from tinygrad_edu import models

QUICK = {"hidden": 8, "compile": False, "tol": 0.02}


def check(model):
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    results = checks.check_estimator(model, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        models.LinearRegression(),
        models.LogisticRegression(),
        models.MLPClassifier(8, solver="lbfgs", max_iter=20),
        models.MLPRegressor(8, solver="lbfgs", max_iter=20),
    ],
    ids=repr,
)
def test_check_estimator(model):
    check(model)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        models.MLPClassifier(),
        models.MLPRegressor(),
        models.LinearRegression(2, 1.0),
        models.LinearRegression(solver="gd"),
        models.LogisticRegression(2, 1.0, output="sigmoid"),
    ],
    ids=repr,
)
def test_check_estimator_with_other_options(model):
    check(model)


def test_grid_search_over_a_pipeline():
    pytest.importorskip("sklearn")
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X = np.random.default_rng(0).normal(size=(40, 1))
    pipeline = make_pipeline(StandardScaler(), models.LinearRegression())
    search = GridSearchCV(pipeline, {"linearregression__degree": [1, 2]}).fit(X, X[:, 0] ** 2)
    assert search.best_params_ == {"linearregression__degree": 2}


def test_a_plain_install_fits_and_cross_validates():
    script = """
import numpy as np, tinygrad_edu as tg
X = np.arange(20.0)[:, None]
print(round(tg.evaluation.cross_validate(tg.models.LinearRegression(), X, 2 * X).mean, 9))
print(tg.models.MLPClassifier(random_state=0).fit(X, X[:, 0] > 9).predict([[0], [19]]))
tg.evaluation.cross_validate(tg.models.LinearRegression(), X, X, n_jobs=2)
"""
    done = run_python(script, plain=True)
    assert done.stdout.splitlines() == ["0.0", "[False  True]"]
    assert 'this needs joblib: run `pip install ".[data]"`' in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "model, labelled",
    [
        (models.LinearRegression(np.int64(3)), False),
        (models.CategoryRegression(2, category=0, shared=[2]), False),
        (models.MLPRegressor(**QUICK), False),
        (models.MeanRegressor(), False),
        (models.LogisticRegression(2, 1.0), True),
        (models.MLPClassifier((4, 4), compile=False, tol=0.1), True),
        (models.MajorityClassifier(), True),
    ],
    ids=repr,
)
def test_state_is_plain_data_and_rebuilds_the_model(model, labelled):
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(2, size=60), random.normal(size=(60, 2))])
    y = random.choice(["cat", "dog", "owl"], 60) if labelled else random.normal(size=60)
    text = json.dumps(models.to_state(model.fit(X, y)), default=np.ndarray.tolist)
    rebuilt = models.from_state(json.loads(text))
    np.testing.assert_array_equal(rebuilt.predict(X), model.predict(X))
    if labelled:
        np.testing.assert_array_equal(rebuilt.predict_proba(X), model.predict_proba(X))


def test_foreign_state_is_refused():
    with pytest.raises(ValueError, match="format 1.*kind 'os.system'"):
        models.from_state({"format": 1, "kind": "os.system"})
    with pytest.raises(ValueError, match="not fitted"):
        models.to_state(models.LinearRegression())
