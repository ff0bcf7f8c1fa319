"""Each example runs briefly, and learns. The slow tests use the real data and weights."""

import gzip
import json
import struct
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from examples import (
    char_gpt,
    custom_op,
    fashion_cnn,
    gpt2,
    lstm_forecast,
    resnet,
    second_derivative,
    vae,
)  # fmt: skip
from tinygrad_edu.engine.modes import using


@pytest.fixture(params=["eager", pytest.param("compiled", marks=pytest.mark.slow)])
def either_mode(request):
    with using(needs_graph=request.param == "eager"):
        yield


def test_the_cnn_tells_dark_images_from_light_ones(either_mode, tmp_path):
    labels = np.arange(24, dtype=np.uint8) % 2
    arrays = {"labels-idx1": labels, "images-idx3": np.tile(200 * labels[:, None, None], (28, 28))}
    for name, array in arrays.items():
        header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
        for part in ("train", "t10k"):
            (tmp_path / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(header + array.data))
    assert fashion_cnn.main(["--data", str(tmp_path), "--epochs", "12"]) == 1


@pytest.mark.slow
def test_the_cnn_reaches_91_percent_on_fashion_mnist():
    if not Path("/usr/share/datasets/fashion-mnist").is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    assert fashion_cnn.main([]) >= 0.91


def test_the_gpt_learns_a_text_that_repeats(either_mode, tmp_path, capsys):
    (tmp_path / "text").write_text("naïve " * 200, "utf-8")
    assert char_gpt.main([str(tmp_path / "text"), "--steps", "25", "--write", "40"]) < 0.1
    assert "naïve naïve" in capsys.readouterr().out


def test_the_lstm_beats_repeating_the_last_number(either_mode, tmp_path):
    np.savetxt(tmp_path / "series", 100 + lstm_forecast.two_cycles(400))
    assert lstm_forecast.main([str(tmp_path / "series"), "--epochs", "15"]) < 0.7


def test_the_vae_learns(either_mode):
    first, *_, last = vae.main(["--epochs", "5"])
    assert last < 0.85 * first


def test_the_custom_op_passes_its_check_and_fits(either_mode):
    assert custom_op.main(["--epochs", "60"]) < 0.05


def test_the_differential_equation_is_solved(either_mode):
    assert second_derivative.main(["--steps", "400"]) < 0.1


def test_gpt2_gives_the_same_logits_with_its_memory_of_earlier_tokens(tmp_path):
    config = {"n_embd": 8, "n_head": 2, "n_layer": 2, "n_positions": 9, "vocab_size": 11}
    (tmp_path / "config.json").write_text(json.dumps(config))
    made = gpt2.GPT2(config)
    stored = {key: w.T if ".c_" in key else w for key, w in made.state_dict().items()}
    tg.save(stored, tmp_path / "model.safetensors")
    model, ids, memory = gpt2.pretrained(tmp_path.joinpath), tg.randint(11, (1, 6)), {}
    pieces = tg.cat([model(piece, memory) for piece in ids.split([3, 1, 2], dim=1)], dim=1)
    np.testing.assert_allclose(pieces.numpy(), made(ids).numpy(), atol=1e-5)
    assert len(list(gpt2.generate(model, [1, 2], 5, top_k=3))) == 5


@pytest.mark.slow
def test_gpt2_has_pytorchs_logits_and_writes_its_text(torch, capsys):
    transformers, hub = map(pytest.importorskip, ("transformers", "huggingface_hub"))
    name, prompt = "distilbert/distilgpt2", "The chain rule says that the derivative of a"
    theirs = transformers.GPT2LMHeadModel.from_pretrained(name).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    ids = tokenizer(prompt, return_tensors="pt").input_ids
    ours = gpt2.pretrained(partial(hub.hf_hub_download, name))(tg.tensor(ids.numpy()))
    np.testing.assert_allclose(ours.numpy(), theirs(ids).logits.detach(), rtol=0, atol=1e-3)

    gpt2.main([prompt, "--tokens", "15", "--top-k", "1"])
    written = capsys.readouterr().out
    assert written == tokenizer.decode(theirs.generate(ids, max_new_tokens=15)[0]) + "\n"


def resnet18_in_pytorch(torch, w, x):
    F = torch.nn.functional

    def layer(x, conv, norm, stride):
        kernel = w[f"{conv}.weight"]
        x = F.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        names = ("running_mean", "running_var", "weight", "bias")
        return F.batch_norm(x, *(w[f"{norm}.{name}"] for name in names))

    x = F.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for at in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
        halves = f"{at}.downsample.0.weight" in w
        inner = layer(x, f"{at}.conv1", f"{at}.bn1", 1 + halves).relu()
        skip = layer(x, f"{at}.downsample.0", f"{at}.downsample.1", 2) if halves else x
        x = (skip + layer(inner, f"{at}.conv2", f"{at}.bn2", 1)).relu()
    return F.linear(F.adaptive_avg_pool2d(x, 1).flatten(1), w["fc.weight"], w["fc.bias"])


@pytest.mark.parametrize("weights", ["random", pytest.param("trained", marks=pytest.mark.slow)])
def test_resnet18_has_pytorchs_logits(torch, tmp_path, weights):
    from safetensors.torch import load_file

    image, path = str(tmp_path / "image.png"), str(tmp_path / "weights")
    pixels = np.random.default_rng(0).integers(256, size=(9, 12, 3), dtype=np.uint8)
    pytest.importorskip("PIL.Image").fromarray(pixels).save(image)
    if weights == "random":
        tg.save(resnet.ResNet18().state_dict(), path)
    else:
        hub = pytest.importorskip("huggingface_hub")
        path = hub.hf_hub_download(resnet.HUB_NAME, "model.safetensors")
    want = resnet18_in_pytorch(torch, load_file(path), torch.tensor(resnet.read_image(image).data))
    got = resnet.main([image, "--weights", path])
    np.testing.assert_allclose(got.numpy(), want, rtol=0, atol=1e-4)
