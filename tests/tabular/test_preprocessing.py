import numpy as np
import pandas as pd
import pytest

from tests.support.tables import garden
from tinygrad_edu import data
from tinygrad_edu.data.tables import Table, TableError, load_table
from tinygrad_edu.tabular.preprocessing import Preprocessor
from tinygrad_edu.tabular.target import infer_task


def table(**columns):
    return Table(pd.DataFrame(columns), [])


def kinds(frame, keep=()):
    features = Preprocessor.fit(Table(frame, []), keep).features
    return {feature.name: type(feature).__name__ for feature in features}


def test_numbers_are_scaled_by_the_training_rows_and_gaps_are_flagged():
    fitted = Preprocessor.fit(table(x=[10.0, 30.0, np.nan, np.inf]))
    new = table(x=[20.0, 40.0, np.nan])
    np.testing.assert_allclose(fitted.transform(new), [[0, -0.5], [2, -0.5], [0, 0.5]])
    assert new.notes == ["'x': 1 cell missing or infinite, replaced by the training mean (row 2)"]


def test_a_value_far_outside_the_training_range_is_reported():
    new = table(grams=[3000, 4.2, 6500])
    Preprocessor.fit(table(grams=[2700, 6300])).transform(new)
    (note,) = new.notes
    assert "1 cell far outside the training range of 2700 to 6300, such as 4.2" in note


def test_categories_match_however_they_are_spelled():
    fitted = Preprocessor.fit(table(kind=["Water", "Fire", "7", "Water"] * 3))
    known = fitted.transform(table(kind=["Water", "Fire", "7"]))
    respelled = table(kind=["water", "FIRE.", "7.0", "Ice"])
    np.testing.assert_array_equal(fitted.transform(respelled), [*known, [0, 0, 0]])
    assert "never saw, 'Ice'" in respelled.notes[0] and "row 3" in respelled.notes[0]


def test_categories_that_differ_only_in_case_stay_apart():
    fitted = Preprocessor.fit(table(gene=["AA", "Aa", "aa"] * 3))
    assert fitted.transform(table(gene=["aa", "AA", "Aa"])).argmax(axis=1).tolist() == [2, 0, 1]


def test_dates_let_a_linear_model_find_a_trend_a_season_and_a_weekend():
    days = pd.date_range("2020-01-01", periods=800)
    wanted = (
        np.arange(800) / 100
        + np.sin(2 * np.pi * np.arange(800) / 365.2425)
        + (days.day_of_week > 4)
    )
    inputs = Preprocessor.fit(table(day=days)).transform(table(day=days))
    design = np.column_stack([np.ones(800), inputs])
    np.testing.assert_allclose(design @ np.linalg.lstsq(design, wanted)[0], wanted, atol=1e-8)


def test_identifiers_free_text_and_constants_are_left_out_with_a_note():
    frame = garden().assign(farm="north", store_id=np.arange(200) % 5)
    frame.insert(0, "entry", np.arange(200))
    source = Table(frame.drop(columns=["height", "size"]), [])
    assert kinds(source.frame) == {
        "water": "Number",
        "sun": "Number",
        "soil": "Category",
        "sown": "Date",
        "store_id": "Category",
    }
    Preprocessor.fit(source)
    assert all(f"'{name}'" in str(source.notes) for name in ["entry", "plant_id", "remark", "farm"])
    assert kinds(frame, keep=["plant_id"])["plant_id"] == "Number"


def test_a_measurement_that_happens_to_count_up_is_used():
    assert "day" in kinds(pd.DataFrame({"day": np.arange(50), "rain": np.arange(50) % 7}))
    assert "dose" in kinds(pd.DataFrame({"dose": np.arange(50)}))


def test_a_mistyped_number_stops_training_rather_than_lose_the_column():
    with pytest.raises(TableError, match="'12O' on row 30 is not a number.*--missing '12O'"):
        Preprocessor.fit(load_table(pd.DataFrame({"x": [*map(str, range(30)), "12O"]})))


def test_grades_are_a_quantity_and_numbered_names_are_classes():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 5))
    grades = np.clip(np.round(5 + X[:, 0] + random.normal(size=600)), 3, 8)
    assert infer_task(pd.Series(grades, name="y"), X)[0] == "regression"
    assert infer_task(pd.Series(grades, name="class"), X)[0] == "classification"
    assert infer_task(pd.Series(X.argmax(axis=1), name="y"), X)[0] == "classification"
    pixels, digits = data.load_digits()
    assert infer_task(pd.Series(digits, name="y"), pixels)[0] == "classification"
