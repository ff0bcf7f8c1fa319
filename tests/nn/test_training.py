"""Whole models follow PyTorch's losses step for step, from the same weights."""

import functools

import numpy as np
import pytest

import tinygrad_edu as tg

STEPS = 50


def cnn(nn):
    return nn.Sequential(
        nn.Conv2d(1, 4, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Conv2d(4, 6, 3, padding=1, bias=False),
        nn.BatchNorm2d(6),
        nn.ReLU(),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(24, 3),
    )


def gpt(nn):
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.qkv = nn.LayerNorm(8), nn.Linear(8, 24, bias=False)
            self.mlp = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 8))

        def forward(self, x):
            q, k, v = self.qkv(self.norm(x)).view(len(x), -1, 3, 2, 4).permute(2, 0, 3, 1, 4)
            mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + mixed.transpose(1, 2).reshape(x.shape)
            return x + self.mlp(x)

    class GPT(nn.Module):
        def __init__(self):
            super().__init__()
            self.symbols, self.places = nn.Embedding(5, 8), nn.Embedding(4, 8)
            self.blocks = nn.ModuleList([Block(), Block()])
            self.head = nn.Linear(8, 5, bias=False)
            self.head.weight = self.symbols.weight

        def forward(self, symbols):
            x = self.symbols(symbols) + self.places.weight
            for block in self.blocks:
                x = block(x)
            return self.head(x).transpose(1, 2)

    return GPT()


def lstm(nn):
    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.head = nn.LSTM(2, 6, num_layers=2, batch_first=True), nn.Linear(6, 2)

        def forward(self, x):
            return self.head(self.lstm(x)[0][:, -1])

    return Classifier()


def batches(make, dtype):
    random = np.random.default_rng(0)
    for _ in range(STEPS):
        if make is cnn:
            y = random.integers(0, 3, 8)
            yield (random.normal(size=(8, 1, 8, 8)) + y[:, None, None, None]).astype(dtype), y
        elif make is gpt:
            x = random.integers(0, 5, (8, 4))
            yield x, (x + 1) % 5
        else:
            x = random.normal(size=(16, 3, 2)).astype(dtype)
            yield x, (x.sum((1, 2)) > 0).astype(np.int64)


def train(lib, model, data, wrapper=lambda step: step):
    optimizer = lib.optim.Adam(model.parameters(), lr=0.02)

    @wrapper
    def step(x, y):
        optimizer.zero_grad()
        loss = lib.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        lib.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss

    return [step(lib.tensor(x), lib.tensor(y)).item() for x, y in data], step


@pytest.mark.parametrize("make", [cnn, gpt, lstm])
@pytest.mark.parametrize(
    ("jitted", "dtype", "tolerance"),
    [
        (False, "float64", 1e-9),
        (False, "float32", 1e-3),
        (True, "float32", 1e-3),
        pytest.param(True, "float64", 1e-9, marks=pytest.mark.slow),
    ],
)
def test_fifty_steps_follow_pytorch(make, jitted, dtype, tolerance, torch):
    torch.manual_seed(0)
    theirs, ours = make(torch.nn).to(getattr(torch, dtype)), make(tg.nn).to(getattr(tg, dtype))
    assert list(ours.state_dict()) == list(theirs.state_dict())
    ours.load_state_dict({key: tensor.numpy() for key, tensor in theirs.state_dict().items()})

    expected, _ = train(torch, theirs, batches(make, dtype))
    wrappers = [functools.partial(tg.jit, force=True)] * jitted
    losses, step = train(tg, ours, batches(make, dtype), *wrappers)

    assert np.mean(expected[-5:]) < 0.6 * np.mean(expected[:5])
    np.testing.assert_allclose(losses, expected, rtol=tolerance, atol=tolerance / 10)
    for key, tensor in theirs.state_dict().items():
        np.testing.assert_allclose(ours.state_dict()[key].numpy(), tensor, atol=10 * tolerance)
    if jitted:
        assert step.compiled_calls == STEPS
