import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tests.support.tables import garden
from tinygrad_edu import tabular
from tinygrad_edu.tabular.averaging import average_of

# Written by version 1 from `garden` rows. They are never regenerated: each release must open them.
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("name", ["polynomial_v1", "mlp_v1"])
def test_a_version_1_file_still_predicts_what_it_did(name):
    predicted = tabular.load(FIXTURES / f"{name}.safetensors").predict(FIXTURES / "new_plants.csv")
    pd.testing.assert_frame_equal(predicted, pd.read_csv(FIXTURES / f"{name}.csv"), rtol=1e-9)


def test_a_missing_column_is_named_with_the_likely_one():
    model = tabular.load(FIXTURES / "mlp_v1.safetensors")
    with pytest.raises(tabular.TableError, match="lacks 'water'.*is 'watter' meant"):
        model.predict(garden(5).rename(columns={"water": "watter"}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.update(version=2), "version '2'.*newer"),
        (lambda state: state.pop("format"), "not a table model"),
        (lambda state: state["features"].pop(), "damaged"),
        (lambda state: state["features"][0].update(kind="os.system"), "damaged"),
        (lambda state: state["target"]["labels"].pop(), "damaged"),
        (
            lambda state: state["estimators"][0]["fitted"]["network_"]["0.bias"].fill(np.nan),
            "damaged",
        ),
    ],
)
def test_a_newer_foreign_or_damaged_file_is_refused(change, message, tmp_path):
    state = tg.load(FIXTURES / "mlp_v1.safetensors")
    change(state)
    tg.save(state, tmp_path / "model")
    with pytest.raises(ValueError, match=message):
        tabular.load(tmp_path / "model")


def test_an_average_is_stored_whole(tmp_path):
    model = tabular.load(FIXTURES / "mlp_v1.safetensors")
    other = copy.deepcopy(model.estimator)
    other.network_[-1].bias.data += np.array([4, 0, 0], np.float32)
    alone = model.predict(garden(5)).iloc[:, 1:].to_numpy()
    model.estimator = average_of([model.estimator, other])
    model.save(tmp_path / "model")
    averaged = tabular.load(tmp_path / "model").predict(garden(5)).iloc[:, 1:].to_numpy()
    odds = alone * np.exp([2, 0, 0])
    np.testing.assert_allclose(averaged, odds / odds.sum(axis=1, keepdims=True), rtol=1e-5)
