import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Value, nn

X = np.random.default_rng(0).normal(size=(20, 30))


def flow(activation, gain):
    layers = [nn.Linear(30, 30, bias=False) for _ in range(10)]
    for layer in layers:
        nn.init.normal_(layer.weight, std=gain / 30**0.5)
    model = nn.Sequential(*(part for layer in layers for part in (layer, activation())))
    return tg.gradient_flow(model(X).mean())


@pytest.mark.parametrize(
    ("activation", "gain", "verdict"),
    [(nn.Sigmoid, 1, "vanishing"), (nn.ReLU, 2**0.5, "healthy"), (nn.ReLU, 4, "exploding")],
)
def test_the_verdict(activation, gain, verdict):
    report = flow(activation, gain)
    assert (report.verdict, len(report.layers)) == (verdict, 20)
    assert f"layer19: {activation.__name__}" in repr(report)


def test_sizes_and_dead_units_without_modules():
    w = Value([3.0, -4.0])
    first = np.maximum(w, 0)
    second = 1 / (1 + np.exp(-first - 20))
    report = tg.gradient_flow((second * [6, 8]).sum())
    assert [(layer.name, layer.flat) for layer in report.layers] == [("first", 0.5), ("second", 1)]
    assert report.layers[0].activation == pytest.approx(4.5**0.5)
    assert report.layers[1].gradient == pytest.approx(50**0.5)
    assert "Over 90% of second is saturated" in repr(report)


def test_no_layers():
    with pytest.raises(ValueError, match="found no layers"):
        tg.gradient_flow(Value([1.0]).sum())
