import os

import numpy as np
import pytest

from tinygrad_edu import data, evaluation, models, nn

distributed, joblib = pytest.importorskip("distributed"), pytest.importorskip("joblib")


@pytest.fixture(scope="module", params=["two processes", "two threads"])
def cluster(request):
    workers, threads = (2, 1) if request.param == "two processes" else (1, 2)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    local = distributed.LocalCluster(n_workers=workers, threads_per_worker=threads, **options)
    with local, distributed.Client(local):
        yield


def on_dask(function, *args, **options):
    with joblib.parallel_config(backend="dask"):
        return function(*args, n_jobs=-1, **options)


def test_folds_equal_the_serial_ones(cluster):
    def build():
        return nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Dropout(0.2), nn.Linear(8, 2))

    X, y = data.moons(80)
    options = {"folds": 4, "metric": evaluation.log_loss}
    found = on_dask(evaluation.cross_validate, build, X, y, **options)
    expected = evaluation.cross_validate(build, X, y, **options)
    np.testing.assert_array_equal(found.errors, expected.errors)


def test_selection_equals_the_serial_one(cluster):
    X, y = data.noisy_curve(40)
    candidates = [models.LinearRegression(degree) for degree in (1, 3, 9)]
    found, expected = (
        on_dask(evaluation.select, candidates, X, y),
        evaluation.select(candidates, X, y),
    )
    np.testing.assert_array_equal(found.model.predict(X), expected.model.predict(X))
    assert str(found) == str(expected)


def test_the_folds_run_on_the_workers(cluster):
    X, y = data.noisy_curve(20)
    line = models.LinearRegression()
    found = on_dask(evaluation.cross_validate, line, X, y, metric=lambda *_: os.getpid())
    assert set(found.errors) <= set(distributed.get_client().run(os.getpid).values())
