import io

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import data, evaluation, models, nn
from tinygrad_edu.views import plots


@pytest.fixture
def ax():
    figure = pytest.importorskip("matplotlib.figure").Figure((2, 2), dpi=40)
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="raw")  # bad labels and limits only fail here


def test_history_shows_training_and_validation(ax):
    history = tg.fit(nn.Linear(2, 2), *data.moons(40), epochs=3, validation=0.25, progress=False)
    assert plots.history(history, ax) is ax
    drawn = {line.get_label(): list(line.get_ydata()) for line in ax.lines}
    assert drawn == {"training": history["loss"], "validation": history["val_loss"]}


@pytest.mark.parametrize("kind", ["estimator", "logits", "sigmoid"])
def test_decision_boundary_is_where_the_class_changes(ax, kind):
    X = np.array([[-1.0, -1], [-1, 1], [1, -1], [1, 1]])
    y = ["$\\left", "$\\left", "$\\right$", "$\\right$"]
    layer = nn.Linear(2, 1)
    layer.load_state_dict({"weight": [[1, 0]], "bias": [0]})
    model = {
        "estimator": models.LogisticRegression(l2=1).fit(X, y),
        "logits": layer,
        "sigmoid": nn.Sequential(layer, nn.Sigmoid()),
    }[kind]
    regions = plots.decision_boundary(model, X, y, ax).images[0].get_array()
    assert not regions[:, :125].any() and regions[:, 125:].all()


def test_curves_take_a_lambda_of_zero_and_values_that_are_not_numbers(ax):
    X, y = data.noisy_curve()
    curve = evaluation.validation_curve(models.LinearRegression(), X, y, "l2", [0, 0.01, 10])
    assert plots.curve(curve, ax).get_xscale() == "symlog"
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), curve.validation)
    ax.clear()
    curve.values = [(4,), (4, 4), None]
    assert plots.curve(curve, ax).get_xticklabels()[1].get_text() == "(4, 4)"


def test_fan_and_parts_without_a_true_function(ax):
    found = evaluation.bias_variance(models.LinearRegression(), *data.noisy_curve(), rounds=5)
    assert len(plots.fan(found, ax).lines) == 5 + 2
    ax.clear()
    assert "bias^2 + noise" in plots.bias_variance({1: found}, ax).get_legend_handles_labels()[1]


def test_loss_contour_ends_at_the_minimum(ax):
    def cost(t):
        return ((t - np.array([1, 2])) ** 2).sum()

    path = tg.minimize(cost, [0, 0], keep_path=True).path
    np.testing.assert_allclose(plots.loss_contour(cost, path, ax).lines[1].get_xydata(), [[1, 2]])


def test_pictures(ax):
    sheet = plots.hidden_weights(nn.Linear(6, 3), ax, shape=(2, 3)).images[0].get_array()
    assert sheet.shape == (5, 7) and sheet.count() == 18
    with pytest.raises(ValueError, match="square of counts"):
        plots.confusion_matrix([0, 1], [1, 1], ax)
    plots.confusion_matrix(*evaluation.confusion_matrix(list("aab"), list("abb")), ax)
    assert [text.get_position() for text in ax.texts] == [(0, 0), (1, 0), (1, 1)]


def test_the_wrong_shape_is_named(ax):
    with pytest.raises(ValueError, match="draws 1 feature.*has 2"):
        plots.fits(models.LinearRegression(), *data.moons(), ax)
    with pytest.raises(ValueError, match="pass shape="):
        plots.hidden_weights(nn.Linear(6, 3), ax)
