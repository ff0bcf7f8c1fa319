"""Inputs at the edges: ties, infinities, masks, large arrays."""

import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn


@pytest.fixture(params=["eager", "jit"])
def run(request):
    """`run(f, *arrays)` gives f's result, then the gradients of its sum."""

    def run(f, *arrays):
        def step(*values):
            out = f(*values)
            out.sum().backward()
            return out

        values = [Value(array) for array in arrays]
        out = (tg.jit(step, force=True) if request.param == "jit" else step)(*values)
        return [out.numpy(), *(value.grad for value in values)]

    return run


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("norm", "shape"), [(nn.LayerNorm(2), (2,)), (nn.BatchNorm1d(1), (2, 1))], ids=str
)
def test_normalising_large_float32_numbers_does_not_cancel(norm, shape, run):
    close(run(norm, np.float32([30000, 30002]).reshape(shape))[0].ravel(), [-1, 1])


def test_binary_cross_entropy_sees_the_logits_behind_a_sigmoid_layer(run):
    close(run(lambda z: nn.BCELoss()(nn.Sigmoid()(z), [1, 0]), [-40.0, 40.0])[1], [-0.5, 0.5])


def test_binary_cross_entropy_of_certain_predictions(run):
    close(run(lambda p: F.binary_cross_entropy(p, [0, 1, 1]), [0, 1, 0.5])[0], 0.231049)


@pytest.mark.parametrize("target", [[0], [[1.0, 0.0, 0.0]]])
def test_cross_entropy_with_an_impossible_class(target, run):
    loss, gradient = run(lambda z: F.cross_entropy(z, target), [[1000, -np.inf, 1000]])
    close(loss, np.log(2))
    close(gradient, [[-0.5, 0, 0.5]])


def test_an_ignored_row_passes_nothing_even_if_it_is_nan(run):
    loss, gradient = run(lambda z: F.cross_entropy(z, [-100, 1]), [[np.nan, 1], [0, 0]])
    close(loss, np.log(2))
    close(gradient, [[0, 0], [0.5, -0.5]])


def test_kl_divergence_from_a_target_with_zeros(run):
    def divergence(log_q):
        return F.kl_div(log_q, [[0, 1]], reduction="batchmean")

    loss, gradient = run(divergence, [[-np.inf, -2]])
    close(loss, 2)
    close(gradient, [[0, -1]])


@pytest.mark.parametrize("name", ["gelu", "silu", "elu", "softplus", "logsigmoid"])
def test_activations_stay_finite_far_out(name, run):
    out, gradient = run(getattr(F, name), np.float32([-800, 800]))
    expected = {"elu": [-1, 800], "logsigmoid": [-800, 0]}.get(name, [0, 800])
    close(out, expected)
    close(gradient, [1, 0] if name == "logsigmoid" else [0, 1])


def test_the_first_of_equal_maxima_gets_the_gradient(run):
    _, gradient = run(lambda x: F.max_pool2d(x, 2, stride=1), [[[0, 1, 1], [1, 1, 1]]])
    close(gradient, [[[0, 2, 0], [0, 0, 0]]])


def test_max_pooling_takes_positional_options_in_pytorchs_order():
    x = tg.tensor([[1.0, 2.0, 3.0]])
    assert nn.MaxPool1d(2, 2, 0, 1, False, True)(x).tolist() == [[2, 3]]
    assert F.max_pool1d(x, 2, 2, 0, 1, True).tolist() == [[2, 3]]


def test_pooling_keeps_nan_within_its_window(run):
    for pool in (F.max_pool1d, F.avg_pool1d, F.adaptive_avg_pool1d):
        close(run(lambda x, pool=pool: pool(x, 2), [[1, np.nan, 3, 3]])[0], [[np.nan, 3]])


def test_a_query_that_may_look_nowhere_gives_zeros(run):
    mask = np.array([[False, False], [True, True]])
    found = run(lambda *qkv: F.scaled_dot_product_attention(*qkv, mask), *[np.eye(2)] * 3)
    close(found[0][0], [0, 0])
    assert np.isfinite(found).all()


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM, nn.Conv1d])
def test_nan_in_steps_that_the_loss_leaves_out_reaches_no_weight(kind, run):
    layer = kind(1, 2, 1, dtype=tg.float64)

    def first_two(x):
        return layer(x.T)[:, :2] if kind is nn.Conv1d else layer(x)[0][:2]

    def gradients(last):
        layer.zero_grad()
        return [run(first_two, [[1], [2], [last]])[1], *(p.grad for p in layer.parameters())]

    for with_nan, with_zero in zip(gradients(np.nan), gradients(0.0)):
        close(with_nan, with_zero)


def test_the_padding_row_of_an_embedding_gets_no_gradient(run):
    out, gradient = run(lambda w: F.embedding([0, 2, 2, 1], w, padding_idx=0), [[5], [6], [7]])
    close(out.ravel(), [5, 7, 7, 6])
    close(gradient.ravel(), [0, 1, 2])


def test_pretrained_embeddings_are_frozen_unless_asked():
    table = np.arange(6.0).reshape(3, 2)
    assert nn.Embedding.from_pretrained(table)([2]).tolist() == [[4, 5]]
    assert not nn.Embedding.from_pretrained(table).weight.requires_grad
    assert nn.Embedding.from_pretrained(table, freeze=False).weight.requires_grad


@pytest.mark.parametrize(("channels", "groups"), [(1, 1), (8, 1), (8, 2)])
def test_a_batch_that_is_convolved_in_several_parts(channels, groups, run, torch):
    random = np.random.default_rng(0)
    x, w = (
        random.normal(size=(13, channels, 56, 50)),
        random.normal(size=(4, channels // groups, 3, 3)),
    )
    tensors = [torch.tensor(array, requires_grad=True) for array in (x, w)]
    expected = torch.nn.functional.conv2d(*tensors, padding=1, groups=groups).sin()
    expected.sum().backward()
    found = run(lambda x, w: F.conv2d(x, w, padding=1, groups=groups).sin(), x, w)
    for ours, theirs in zip(found, [expected.detach(), *(t.grad for t in tensors)]):
        np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-9)


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.Linear(4, 2), (3, 4)),
        (nn.Conv1d(3, 2, 2, padding=1, padding_mode="reflect"), (2, 3, 4)),
        (nn.ConvTranspose2d(2, 2, 2), (2, 3, 4)),
        (nn.BatchNorm1d(4), (3, 4)),
        (nn.LayerNorm(4), (3, 4)),
        (nn.GRUCell(4, 2), (3, 4)),
        (nn.TransformerEncoderLayer(4, 2, 3), (3, 4)),
    ],
    ids=lambda item: type(item).__name__,
)
def test_float32_layers_take_float64_arrays(layer, shape):
    assert layer(np.random.default_rng(0).normal(size=shape)).dtype == np.float32


def test_dropout_keeps_the_mean_and_stops_in_eval():
    ones, layer = tg.ones(100, 100, 2), nn.Dropout(0.25)
    dropped = layer(ones).numpy()
    close(np.unique(dropped), [0, 4 / 3])
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert layer.eval()(ones).numpy().all()
    by_channel = nn.Dropout2d()(ones).numpy()
    assert (by_channel[..., 0] == by_channel[..., 1]).all() and by_channel.std() > 0.9


@pytest.mark.parametrize(
    "call",
    [
        lambda p: (nn.LSTM(4, 4, 2, dropout=p), [tg.ones(5, 3, 4)]),
        lambda p: (nn.MultiheadAttention(4, 2, dropout=p), [tg.randn(5, 3, 4)] * 3),
        lambda p: (nn.TransformerEncoderLayer(4, 2, 8, dropout=p), [tg.randn(5, 3, 4)]),
    ],
)
def test_dropout_inside_layers_acts_in_training_only(call):
    def output(p, training):
        tg.manual_seed(0)
        layer, inputs = call(p)
        return layer.train(training)(*inputs)[0].numpy()

    close(output(0.5, False), output(0, True))
    assert not np.allclose(output(0.5, True), output(0, True))


def test_is_causal_needs_no_mask():
    layer, x = nn.TransformerEncoderLayer(4, 2, 8, dropout=0), tg.randn(3, 2, 4)
    close(layer(x, is_causal=True).numpy(), layer(x, ~np.tri(3, dtype=bool)).numpy())


@pytest.mark.parametrize("dilation", [1, 2])
def test_a_window_of_minus_infinity_names_its_first_real_entry(dilation, torch):
    def indices(lib):
        x = lib.full((1, 1, 6, 5), -np.inf)
        return lib.nn.functional.max_pool2d(x, 3, 1, 1, dilation, return_indices=True)[1].tolist()

    assert indices(tg) == indices(torch)
