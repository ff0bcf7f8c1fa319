import copy
import pickle

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, optim


def step(model, x):
    optimizer = optim.SGD(model.parameters(), lr=0.1)
    optimizer.zero_grad()
    model(x).sum().backward()
    optimizer.step()


def names(module):
    return [name for name, _ in module.named_parameters()]


class Cached(nn.Module):
    def __init__(self):
        self.blocks = nn.ModuleDict({"first": nn.Sequential(nn.Linear(2, 2), nn.LeakyReLU(0.2))})

    def forward(self, x):
        self.last = self.blocks.first(x)
        return self.last


@pytest.mark.parametrize("hold", [list, tuple, nn.ModuleList, lambda parts: dict(enumerate(parts))])
def test_layers_in_a_list_or_dict_are_found(hold):
    model = nn.Module()
    model.blocks = hold([nn.Linear(1, 1), nn.Linear(1, 1)])
    assert names(model) == ["blocks.0.weight", "blocks.0.bias", "blocks.1.weight", "blocks.1.bias"]


def test_a_state_dict_is_a_snapshot():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    best = model.state_dict()
    before = {key: value.numpy().copy() for key, value in best.items()}
    step(model, tg.randn(4, 2))
    model[0].weight.data += 1
    for key in best:
        np.testing.assert_array_equal(best[key].numpy(), before[key])
    assert model[1].num_batches_tracked.item() == 1


def test_a_write_to_a_state_dict_reaches_the_model_or_is_refused():
    model = nn.Sequential(nn.Linear(2, 1), nn.BatchNorm1d(1))
    state = model.state_dict()
    state["0.weight"].copy_(tg.ones(1, 2))
    state["0.weight"][0, 1] = 5
    state["1.running_var"] *= 3
    state["1.num_batches_tracked"] += 2
    assert model[0].weight.tolist() == state["0.weight"].tolist() == [[1, 5]]
    assert model[0].weight.is_leaf and model[0].weight.requires_grad
    assert (model[1].running_var.item(), model[1].num_batches_tracked.item()) == (3, 2)
    with pytest.raises(ValueError, match="read-only"):
        state["0.bias"].data[0] = 7


def test_only_a_parameter_replaces_a_parameter():
    layer = nn.Linear(1, 1)
    with pytest.raises(TypeError, match=r"Linear.weight is a Parameter.*weight.data"):
        layer.weight = layer.weight * 2
    layer.weight, layer.bias = nn.Parameter(tg.ones(1, 1)), None
    assert names(layer) == ["weight"]


def test_a_childs_own_train_is_called():
    class Frozen(nn.BatchNorm1d):
        def train(self, mode=True):
            return super().train(False)

    model = nn.Sequential(nn.Sequential(Frozen(1), nn.Dropout())).eval().train()
    assert [module.training for module in model.modules()] == [True, True, False, True]


def test_a_child_may_point_back_at_its_parent():
    model, seen = nn.Sequential(nn.Linear(1, 1)), []
    model[0].parent = [model]
    model.eval().apply(seen.append)
    assert seen == [model[0], model] and not model[0].training
    assert names(model) == ["0.weight", "0.bias"] and repr(model).count("Sequential") == 1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_model_with_a_cached_output_copies_to_an_independent_one(duplicate):
    model, x = Cached(), tg.ones(1, 2)
    before = model(x).numpy()
    other = duplicate(model)
    np.testing.assert_array_equal(other(x).numpy(), before)
    step(other, x)
    assert other(x).sum() < before.sum()
    np.testing.assert_array_equal(model(x).numpy(), before)


def test_tied_weights_train_once_are_saved_twice_and_stay_tied():
    model = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3, bias=False))
    model[1].weight = model[0].weight
    assert names(model) == ["0.weight"]
    assert list(model.state_dict()) == ["0.weight", "1.weight"]
    model = copy.deepcopy(model).double()
    model.load_state_dict(model.state_dict())
    assert model[1].weight is model[0].weight


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"1.bias": np.zeros(3)}, r"1.bias has shape \(1,\) in the model, but \(3,\)"),
        ({"extra": np.zeros(1)}, r"unexpected keys \['extra'\]"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(change, message):
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
    zeros = {key: np.zeros(value.shape) for key, value in model.state_dict().items()}
    with pytest.raises(ValueError, match=message):
        model.load_state_dict(zeros | change)
    assert all(p.numpy().all() for p in model.parameters())


def test_buffers_are_saved_and_converted_but_not_trained():
    model = nn.Linear(1, 1)
    model.register_buffer("scale", tg.ones(2))
    model.register_buffer("mask", np.array([True]), persistent=False)
    model.register_buffer("nothing", None)
    model.scale = model.scale * 2
    assert names(model) == ["weight", "bias"]
    assert list(model.state_dict()) == ["weight", "bias", "scale"]
    assert [b.dtype for b in model.double().buffers()] == [np.float64, np.bool_]


def test_class_weights_are_buffers():
    loss = nn.CrossEntropyLoss(weight=[1, 3], reduction="sum")
    loss.load_state_dict({"weight": np.array([2.0, 5.0])})
    assert loss(tg.zeros(1, 2), [1]).item() == pytest.approx(5 * np.log(2))


def test_the_only_device_is_the_cpu():
    model = nn.Linear(1, 1, device="cpu", dtype=tg.float64)
    assert model.to("cpu") is model.cpu() is model
    assert model.weight.dtype == np.float64
    assert model.to("cpu", tg.float32).weight.dtype == np.float32
    assert model.to(dtype=np.float64).weight.dtype == np.float64
    for attempt in (lambda: model.to("cuda"), lambda: nn.LSTM(1, 1, device="cuda")):
        with pytest.raises(ValueError, match="cuda"):
            attempt()


def test_apply_visits_children_first():
    seen = []
    Cached().apply(lambda module: seen.append(type(module).__name__))
    assert seen == ["Linear", "LeakyReLU", "Sequential", "ModuleDict", "Cached"]


def test_hooks_see_and_replace_inputs_and_outputs_until_removed():
    layer, x, seen = nn.ReLU(), tg.tensor([-1.0, 2.0]), []
    before = layer.register_forward_pre_hook(lambda module, inputs: -inputs[0])
    layer.register_forward_hook(lambda *args: seen.append(args))
    with layer.register_forward_hook(lambda module, inputs, out: out + 10):
        assert layer(x).tolist() == [11, 10]
    module, (given,), out = seen[0]
    assert (module, given.tolist(), out.tolist()) == (layer, [1, -2], [1, 0])
    before.remove()
    assert layer(x).tolist() == [0, 2]
    assert nn.ReLU()(x).tolist() == [0, 2] and len(seen) == 2


def test_lists_of_modules_act_as_lists():
    a, b, c, d = (nn.Linear(1, 1, bias=False) for _ in range(4))
    layers = nn.ModuleList([a]).append(b)
    layers += [c]
    layers.insert(0, d)
    del layers[1]
    assert list(layers) == [d, b, c] and list(layers[1:]) == [b, c] and layers[-1] is c
    assert names(layers) == ["0.weight", "1.weight", "2.weight"]
    assert list(nn.Sequential(a, b, c)[1:].append(d)) == [b, c, d]


def test_named_containers():
    model = nn.Sequential({"first": nn.Linear(1, 2), "act": nn.ReLU()})
    model.act = nn.Tanh()
    model.add_module("last", nn.Linear(2, 1, bias=False))
    assert [type(layer) for layer in model] == [nn.Linear, nn.Tanh, nn.Linear]
    assert names(model) == ["first.weight", "first.bias", "last.weight"]
    heads = nn.ModuleDict({"a": model})
    assert heads.get_submodule("a.first") is model[0]
    assert "a" in heads and heads["a"] is heads.a is heads.pop("a") and not names(heads)
    assert names(nn.ParameterDict({"w": tg.ones(1)})) == ["w"]
    assert names(nn.ParameterList([nn.Parameter(tg.ones(1))])) == ["0"]


def test_options_are_attributes_that_take_effect():
    layer = nn.LeakyReLU()
    assert layer.negative_slope == 0.01
    layer.negative_slope = 0.5
    assert layer(tg.tensor(-2.0)).item() == -1
    assert nn.LeakyReLU().negative_slope == 0.01


def test_repr():
    model = nn.Sequential(nn.Conv2d(1, 2, 3, padding=1), nn.Sequential(nn.Dropout(0.2)), nn.ReLU())
    assert repr(model).splitlines() == [
        "Sequential(",
        "  (0): Conv2d(1, 2, kernel_size=(3, 3), padding=(1, 1))",
        "  (1): Sequential(",
        "    (0): Dropout(p=0.2, inplace=False)",
        "  )",
        "  (2): ReLU()",
        ")",
    ]


def test_summary_gives_shapes_and_counts_and_changes_nothing():
    model = nn.Sequential({"<fc>": nn.Linear(400, 3), "norm": nn.BatchNorm1d(3)})
    model.norm.requires_grad_(False)
    report = nn.summary(model, np.ones((5, 400)))
    assert str(report).splitlines() == [
        "name  layer           output  parameters",
        "<fc>  Linear(400, 3)  (5, 3)       1,203",
        "norm  BatchNorm1d(3)  (5, 3)           6",
        "1,209 parameters, 1,203 trainable",
    ]
    assert "&lt;fc&gt;" in report._repr_html_()
    assert model.norm.training and model.norm.num_batches_tracked.item() == 0
    assert "output" not in str(nn.summary(model))


@pytest.mark.parametrize(
    "make",
    [
        lambda nn: nn.Linear(100, 300),
        lambda nn: nn.Conv2d(20, 300, 3, groups=2),
        lambda nn: nn.ConvTranspose2d(20, 300, 3),
        lambda nn: nn.Embedding(100, 30, padding_idx=-1),
        lambda nn: nn.BatchNorm2d(3),
        lambda nn: nn.RMSNorm(3),
        lambda nn: nn.GRU(20, 100, 2, bidirectional=True),
        lambda nn: nn.LSTMCell(20, 100),
        lambda nn: nn.MultiheadAttention(40, 2, kdim=30),
        lambda nn: nn.TransformerEncoderLayer(300, 2, 300),
    ],
)
def test_keys_and_starting_weights_are_pytorchs(make, torch):
    torch.manual_seed(0)
    ours, theirs = make(nn).state_dict(), make(torch.nn).state_dict()
    assert list(ours) == list(theirs)
    for key, tensor in theirs.items():
        a, b = ours[key].numpy(), tensor.numpy()
        assert (a.shape, a.dtype, np.sum(a == 0)) == (b.shape, b.dtype, np.sum(b == 0))
        np.testing.assert_allclose([a.mean(), a.std()], [b.mean(), b.std()], atol=0.25 * b.std())
