import numpy as np
import pandas as pd
import pytest

from tests.support.tables import garden
from tinygrad_edu import tabular

QUICK = {"model": "linear", "l2": 1.0, "verbose": False}


def test_the_search_finds_a_curved_rule_and_predicts_in_the_targets_units():
    result = tabular.train(garden(), "Height", drop="size")
    assert {name.split()[0] for name in result.candidates} == {
        "linear,",
        "polynomial",
        "MLP",
        "average",
    }
    assert result.model.description.startswith("polynomial")
    assert result.score > 0.99 and result.scores["R squared"][1] <= 0
    new = garden(50, seed=1)
    np.testing.assert_allclose(result.model.predict(new)["prediction"], new["height"], atol=0.6)


def test_classes_come_back_as_their_labels_with_probabilities():
    model = tabular.train(garden(600), "size", drop="height", degree=2).model
    new = garden(100, seed=1).set_axis(range(500, 600))
    predicted = model.predict(new)
    assert list(predicted) == ["prediction"] + [
        f"probability_{s}" for s in ("medium", "small", "tall")
    ]
    assert (predicted["prediction"] == new["size"]).mean() > 0.85
    np.testing.assert_allclose(predicted.iloc[:, 1:].sum(axis=1), 1)
    assert (predicted.iloc[:, 1:].idxmax(axis=1) == "probability_" + predicted["prediction"]).all()


@pytest.mark.parametrize("labels", [(False, True), (-1, 7), (0.5, 1.5), ("01", "no")])
def test_labels_keep_their_type(labels, tmp_path):
    table = garden()[["water"]].assign(y=lambda t: np.where(t["water"] > 500, *labels[::-1]))
    tabular.train(table, "y", **QUICK).model.save(tmp_path / "model")
    predicted = tabular.load(tmp_path / "model").predict(pd.DataFrame({"water": [100, 900]}))
    assert [repr(label) for label in predicted["prediction"].tolist()] == list(map(repr, labels))


def test_nothing_is_learned_from_the_test_rows():
    table = garden().drop(columns="size")
    first = tabular.train(table, "height", **QUICK)
    table.loc[first.test.index, ["water", "height"]] *= 1000
    table.loc[first.test.index, "soil"] = "gravel"
    second = tabular.train(table, "height", **QUICK)
    assert second.model.preprocessor == first.model.preprocessor
    assert second.model.target == first.model.target
    np.testing.assert_array_equal(second.model.estimator.coef_, first.model.estimator.coef_)
    assert second.score < 0 < first.score


def test_the_seed_fixes_the_split_and_the_weights():
    runs = [
        tabular.train(garden(60), "height", drop="size", hidden=[4], l2=50, seed=seed).test
        for seed in (1, 1, 2)
    ]
    assert runs[0].equals(runs[1]) and not runs[0].index.equals(runs[2].index)


def test_a_spent_budget_ends_the_search_and_says_so():
    result = tabular.train(garden(), "height", budget=0)
    assert len(result.candidates) == 1 and "--budget" in result.notes[-1]


def test_rows_without_a_target_are_named_and_every_row_gets_a_prediction(tmp_path):
    table = garden(50).drop(columns="size")
    table.loc[3, "height"] = table.loc[7, "water"] = np.nan
    table.to_csv(tmp_path / "a.csv", index=False)
    result = tabular.train(tmp_path / "a.csv", "height", **QUICK)
    assert "left out line 5: the target is missing there" in result.notes
    assert result.training_rows + len(result.test) == 49
    assert result.model.predict(tmp_path / "a.csv")["prediction"].notna().sum() == 50


def test_a_file_and_a_dataframe_of_text_give_the_same_model(tmp_path):
    garden().to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    sources = [garden(), garden().astype(str), tmp_path / "a.csv"]
    first, *others = (tabular.train(source, "height", **QUICK).test for source in sources)
    for other in others:
        pd.testing.assert_frame_equal(other, first)


def test_a_column_that_gives_the_target_away_is_pointed_out():
    table = garden().assign(code=lambda t: t["size"].str[0], inches=lambda t: t["height"] / 2.54)
    assert "'code' alone gives" in str(tabular.train(table, "size", **QUICK).notes)
    assert "'inches' alone gives" in str(tabular.train(table, "height", **QUICK).notes)
    assert "alone gives" not in str(tabular.train(garden(), "height", **QUICK).notes)


def test_a_class_with_one_row_is_kept():
    table = garden(40)
    table.loc[5, "size"] = "giant"
    result = tabular.train(table, "size", **QUICK)
    assert "giant" in result.model.target.labels and "'giant'" in str(result.notes)


def test_without_a_header_the_target_may_be_left_out_but_no_other_column(tmp_path):
    table = garden()[["height", "water", "sun"]]
    for name, part in {"all": table, "inputs": table.iloc[:, 1:], "one": table.iloc[:, :1]}.items():
        part.to_csv(tmp_path / name, header=False, index=False)
    model = tabular.train(tmp_path / "all", "0", **QUICK).model
    assert model.predict(tmp_path / "inputs").equals(model.predict(tmp_path / "all"))
    with pytest.raises(tabular.TableError, match="no header"):
        model.predict(tmp_path / "one")


@pytest.mark.parametrize(
    ("table", "target", "options", "message"),
    [
        (garden(), "hieght", {}, "did you mean 'height'"),
        (garden().assign(size="tall"), "size", {}, "one class only, 'tall'"),
        (garden().assign(size=["odd"] + ["tall"] * 199), "size", {}, "only one class"),
        (garden().assign(size=np.nan), "size", {}, "no values"),
        (garden(9), "height", {}, "at least 10 rows"),
        (garden(), "remark", {}, "too many for classes"),
        (garden(), "sown", {}, "holds dates"),
        (garden(), "size", {"task": "regression"}, "is not a number"),
        (garden()[["remark", "size"]], "size", {}, "no column to learn from.*'remark'"),
        (garden(), "size", {"drop": "size"}, "--drop names 'size'"),
        (garden(), "size", {"model": "linear", "hidden": [4]}, "--hidden for --model mlp"),
    ],
)
def test_what_cannot_be_learned_is_refused(table, target, options, message):
    with pytest.raises(tabular.TableError, match=message):
        tabular.train(table, target, **options)


def test_a_categorical_column_of_numbers_is_classes_with_its_own_labels():
    table = garden()[["water"]].assign(
        y=lambda t: (t["water"] // 200).astype(int).astype("category")
    )
    assert tabular.train(table, "y", **QUICK).model.target.labels == [0, 1, 2, 3, 4]


def test_text_where_the_model_wants_a_number_or_a_date_is_refused():
    model = tabular.train(garden()[["water", "sown", "height"]], "height", **QUICK).model
    with pytest.raises(tabular.TableError, match="'lots' on row 1 is not a number"):
        model.predict(pd.DataFrame({"water": ["0800", "lots"], "sown": pd.NaT}))
    with pytest.raises(tabular.TableError, match="'45306' on row 0 is not a date"):
        model.predict(pd.DataFrame({"water": [800], "sown": [45306]}))
