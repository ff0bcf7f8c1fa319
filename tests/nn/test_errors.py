"""Bad input names the layer, what it got, and what it needs."""

import re

import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import nn

ones = tg.ones

# fmt: off
CASES = [
    (lambda: nn.Linear(4, 2)(ones(5, 3)), "Linear(4, 2)", "(5, 3)"),
    (lambda: nn.Linear(2.5, 2), "Linear", "in_features", "2.5"),
    (lambda: F.interpolate(tg.ones(1, 1, 2, 2), 4, mode="bicubic"), "bicubic", "bilinear"),
    (lambda: nn.Upsample()(tg.ones(1, 1, 2)), "size or scale_factor", "either"),
    (lambda: F.interpolate(tg.ones(1, 1, 2), scale_factor=0.1), "0.1", "at least one entry"),
    (lambda: tg.Value(2, 3), "not sizes", "tg.zeros"),
    (lambda: nn.Sequential(nn.ReLU), "Sequential", "nn.ReLU()"),
    (lambda: nn.Module()(1), "forward"),
    (lambda: nn.ReLU(slope=1), "ReLU", "slope"),
    (lambda: nn.Dropout(1.5), "Dropout", "1.5"),
    (lambda: nn.GELU("fast")(ones(1)), "GELU", "'fast'"),
    (lambda: nn.Conv2d(3, 8, 3)(ones(2, 9, 9, 3)), "Conv2d(3, 8)", "(2, 9, 9, 3)", "permute"),
    (lambda: nn.Conv2d(1, 8, 3)(ones(2, 81)), "Conv2d", "(2, 81)", "height, width"),
    (lambda: nn.Conv1d(1, 8, 5)(ones(2, 1, 4)), "Conv1d", "(5,)", "(2, 1, 4)"),
    (lambda: nn.Conv2d(3, 8, 3, groups=2), "Conv2d(3, 8)", "groups=2"),
    (lambda: nn.Conv2d(3, 8, (3, 3, 3)), "Conv2d", "kernel_size", "(3, 3, 3)"),
    (lambda: nn.Conv2d(3, 8, 3, stride=0), "Conv2d", "stride", "0"),
    (lambda: nn.Conv2d(3, 8, 3, 2, "same"), "Conv2d", "'same'", "stride"),
    (lambda: nn.Conv2d(3, 8, 3, padding="full"), "Conv2d", "'full'"),
    (lambda: nn.Conv2d(3, 8, 3, padding_mode="edge"), "Conv2d", "'edge'", "replicate"),
    (lambda: F.conv1d(ones(1, 4), ones(2, 1, 1), ones(3)), "Conv1d", "bias", "(2,)", "(3,)"),
    (lambda: F.conv2d(ones(1, 4, 4), ones(3, 3)), "Conv2d", "weight", "(3, 3)"),
    (lambda: nn.ConvTranspose2d(3, 8, 3)(ones(8, 2, 2)), "ConvTranspose2d(3, 8)", "got 8"),
    (lambda: nn.ConvTranspose1d(1, 1, 3, output_padding=1)(ones(1, 2)), "output_padding", "stride"),
    (lambda: nn.MaxPool2d(2)(ones(2, 3, 1, 1)), "MaxPool2d", "(2, 2)", "(2, 3, 1, 1)"),
    (lambda: nn.AvgPool1d(2, padding=2)(ones(2, 8)), "AvgPool1d", "padding 2"),
    (lambda: nn.AdaptiveAvgPool2d(2)(ones(4, 4)), "AdaptiveAvgPool2d", "(4, 4)"),
    (lambda: F.pad(ones(3), (1, 1, 1, 1)), "pad", "(1, 1, 1, 1)", "(3,)"),
    (lambda: F.pad(ones(3), (3, 0), "reflect"), "pad", "at most 2", "got 3"),
    (lambda: F.pad(ones(3), (-2, -2)), "pad", "cuts off"),
    (lambda: F.pad(ones(3), (1, 1), "circular", 2.0), "pad", "no value"),
    (lambda: nn.BatchNorm1d(3)(ones(1, 3)), "BatchNorm", "(1, 3)", "model.eval()"),
    (lambda: nn.BatchNorm1d(3)(ones(4, 2)), "BatchNorm", "(batch, 3", "(4, 2)"),
    (lambda: nn.BatchNorm2d(3)(ones(4, 3)), "BatchNorm2d(3)", "(4, 3)"),
    (lambda: F.batch_norm(ones(2, 1), np.ones(1), np.ones(1), training=True), "must be Values"),
    (lambda: nn.LayerNorm(4)(ones(4, 1)), "LayerNorm([4])", "(4, 1)"),
    (lambda: nn.GroupNorm(2, 3)(ones(1, 3)), "GroupNorm", "3 channels", "2 equal"),
    (lambda: nn.Embedding(5, 2)([1, 5]), "Embedding(5, 2)", "index 5", "0 to 4"),
    (lambda: nn.Embedding(5, 2)([-1]), "Embedding(5, 2)", "index -1"),
    (lambda: nn.Embedding(5, 2)([1.0]), "Embedding", "integers", "float64"),
    (lambda: nn.Embedding(5, 2, max_norm=1), "Embedding", "max_norm"),
    (lambda: F.one_hot([0, 3], 3), "one_hot", "index 3", "0 to 2"),
    (lambda: nn.GRU(4, 2)(ones(5, 2, 3)), "GRU(4, 2)", "(time, batch, 4)", "(5, 2, 3)"),
    (lambda: nn.GRU(4, 2)(ones(5, 3, 4), ones(3, 2)), "GRU(4, 2)", "(1, 3, 2)", "(3, 2)"),
    (lambda: nn.RNN(4, 2)(ones(0, 3, 4)), "RNN(4, 2)", "one time step"),
    (lambda: nn.RNN(4, 2, nonlinearity="gelu"), "RNN", "'gelu'"),
    (lambda: nn.LSTMCell(4, 2)(ones(2, 4), ones(2, 2)), "LSTMCell(4, 2)", "(h, c)"),
    (lambda: nn.LSTM(4, 2, proj_size=1), "LSTM", "proj_size"),
    (lambda: nn.MultiheadAttention(6, 4), "MultiheadAttention(6, 4)", "divide"),
    (lambda: nn.MultiheadAttention(4, 2)(*[ones(3, 2, 5)] * 3), "(4, 2)", "(3, 2, 5)"),
    (lambda: nn.MultiheadAttention(4, 2)(*[ones(3, 2, 4)] * 3, ones(3, 2)), "(2, 3)", "(3, 2)"),
    (lambda: F.scaled_dot_product_attention(ones(2, 3), *[ones(2, 4)] * 2), "(2, 3), (2, 4)"),
    (lambda: F.scaled_dot_product_attention(*[ones(2, 3)] * 3, ones(3, 3)), "(3, 3)", "(2, 2)"),
    (lambda: F.scaled_dot_product_attention(*[ones(2, 3)] * 3, [[1, 0]]), "mask", "int64"),
    (lambda: F.cross_entropy(ones(2, 3), [0, -1]), "cross_entropy", "label -1", "0 to 2"),
    (lambda: F.nll_loss(ones(2, 3), [-100, 3]), "nll_loss", "label 3", "0 to 2"),
    (lambda: F.cross_entropy(ones(2, 3), [0.0, 1.0]), "cross_entropy", "integers"),
    (lambda: F.cross_entropy(ones(2, 3), ["cat", "dog"]), "text"),
    (lambda: F.cross_entropy(ones(2, 3), [[0], [1]]), "cross_entropy", "(2,)", "(2, 1)"),
    (lambda: F.cross_entropy(ones(2, 3), [0, 1], [1, 2]), "cross_entropy", "3 classes", "(2,)"),
    (lambda: F.cross_entropy(ones(0, 3), []), "cross_entropy", "empty"),
    (lambda: F.cross_entropy(ones(1, 3), [0], label_smoothing=2), "label_smoothing", "2"),
    (lambda: F.mse_loss(ones(1), ones(1), reduction="max"), "mse_loss", "'max'"),
    (lambda: F.huber_loss(ones(1), ones(1), delta=0), "huber_loss", "delta"),
    (lambda: F.binary_cross_entropy([1.5], [1]), "predictions", "1.5", "sigmoid"),
    (lambda: F.binary_cross_entropy_with_logits([1.5], [-1]), "targets", "-1"),
    (lambda: nn.BCEWithLogitsLoss(pos_weight=ones(3))(*[ones(3, 1)] * 2), "(3,)", "(3, 1)"),
    (lambda: F.hinge_loss(ones(2), [0, 1]), "hinge_loss", "-1 or 1", "2 * target - 1"),
    (lambda: nn.utils.clip_grad_norm_([], -1), "clip_grad_norm_", "-1"),
]
# fmt: on


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(case[1:]))
def test_the_error_names_the_cause(case):
    attempt, *parts = case
    with pytest.raises((ValueError, TypeError, IndexError, NotImplementedError)) as error:
        attempt()
    assert [part for part in parts if part not in str(error.value)] == []


@pytest.mark.parametrize(
    "name",
    """mse_loss l1_loss huber_loss smooth_l1_loss kl_div hinge_loss hinge_embedding_loss
    binary_cross_entropy binary_cross_entropy_with_logits""".split(),  # noqa: SIM905
)
def test_an_elementwise_loss_never_broadcasts(name):
    with pytest.raises(ValueError, match=".*".join(map(re.escape, [name, "(3, 1)", "(3,)"]))):
        getattr(F, name)(ones(3, 1), ones(3))


def test_a_refused_batch_leaves_the_running_statistics():
    layer = nn.BatchNorm1d(3)
    with pytest.raises(ValueError):
        layer(ones(1, 3))
    assert [buffer.sum().item() for buffer in layer.buffers()] == [0, 3, 0]
