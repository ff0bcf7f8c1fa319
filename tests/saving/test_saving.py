import json
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import tinygrad_edu as tg
from tinygrad_edu import Value, nn, optim


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.safetensors"


def assert_same(got, want):
    assert type(got) is type(want)
    if isinstance(want, dict):
        assert_same(list(got.items()), list(want.items()))
    elif isinstance(want, list | tuple):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif isinstance(want, Value):
        assert got.requires_grad == want.requires_grad
        assert_same(got.data, want.data)
    elif isinstance(want, np.ndarray | np.generic):
        np.testing.assert_array_equal(got, want, strict=True)
    else:
        assert repr(got) == repr(want)


ARRAYS = arrays.arrays(
    st.sampled_from(["f2", "f4", "f8", "i1", "i8", "u1", "u8", "?"]),
    arrays.array_shapes(min_dims=0, min_side=0),
).map(lambda array: array.T)
KEYS = st.sampled_from(["a", "b", "a.b", "0", 0, "", "é", "__metadata__", "dict", None, (1, 2)])
NESTS = st.recursive(
    st.one_of(
        st.none(), st.booleans(), st.integers(-(2**128), 2**128), st.floats(), st.text(),
        ARRAYS, ARRAYS.map(Value), ARRAYS.map(tg.tensor), st.floats().map(np.float64),
    ),
    lambda part: st.lists(part) | st.lists(part).map(tuple) | st.dictionaries(KEYS, part),
    max_leaves=12,
)  # fmt: skip


@given(nests=st.lists(NESTS, min_size=3, max_size=3))
def test_any_nest_comes_back_as_it_was(tmp_path_factory, nests):
    path = tmp_path_factory.getbasetemp() / "nest"
    for nest in nests:
        tg.save(nest, path)
        assert_same(tg.load(path), nest)


def version_1_content():
    return {
        "model": {"0.weight": tg.tensor([[1.5, -2.0]]), "count": tg.tensor(3)},
        "model.count": Value(0.1),
        "state": {0: (np.arange(3, dtype=np.uint8), np.float32(0.5))},
        "plain": [None, True, 2**127 + 1, float("inf"), "naïve"],
    }


def test_a_file_of_format_version_1_opens():
    assert_same(tg.load(Path(__file__).with_name("version-1.safetensors")), version_1_content())


def test_strided_broadcast_and_big_endian_arrays_keep_their_numbers(path):
    grid = np.arange(12.0).reshape(3, 4)
    saved = [grid[::-1, ::2], np.broadcast_to(grid[0], (2, 4)), grid.astype(">f4"), Value(grid).T]
    tg.save(saved, path)
    assert [x.tolist() for x in tg.load(path)] == [x.tolist() for x in saved]


def test_loaded_data_is_writable_and_apart_from_the_file(path):
    tg.save([np.zeros(2), tg.zeros(2)], path)
    array, value = tg.load(path)
    array[0] = value.data[0] = 1
    assert [x.tolist() for x in tg.load(path)] == [[0, 0], [0, 0]]
    path.write_bytes(b"")
    assert array.tolist() == value.tolist() == [1, 0]


def test_training_goes_on_from_a_saved_model_and_optimiser(path):
    def step(model, optimizer):
        optimizer.zero_grad()
        model(np.ones((4, 3))).tanh().sum().backward()
        optimizer.step()

    first, second = [(m := nn.Linear(3, 2), optim.Adam(m.parameters(), 0.1)) for _ in range(2)]
    step(*first)
    tg.save([part.state_dict() for part in first], path)
    for part, state in zip(second, tg.load(path)):
        part.load_state_dict(state)
    step(*first), step(*second)
    assert_same(second[0].state_dict(), first[0].state_dict())


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_weights_pass_to_pytorch_and_back(torch, path, dtype):
    from safetensors.torch import load_file, save_file

    ours, theirs = nn.Sequential(nn.Linear(3, 2)), torch.nn.Sequential(torch.nn.Linear(3, 2))
    tg.save(ours.state_dict(), path)
    theirs.load_state_dict(load_file(path))
    assert theirs[0].weight.tolist() == ours[0].weight.tolist()

    theirs[0].reset_parameters()
    save_file({**theirs.to(getattr(torch, dtype)).state_dict(), "n": torch.tensor(7)}, path)
    state = tg.load(path, map_location="cpu", weights_only=True)
    assert state.pop("n").item() == 7
    ours.load_state_dict(state)
    assert ours[0].weight.tolist() == theirs[0].weight.tolist()


def test_a_type_that_numpy_lacks_is_named(torch, path):
    from safetensors.torch import save_file

    save_file({"w": torch.zeros(2, dtype=torch.float8_e4m3fn)}, path)
    with pytest.raises(ValueError, match="w has type F8_E4M3"):
        tg.load(path)


def test_a_file_cut_off_anywhere_is_refused(path):
    tg.save({"w": tg.ones(3)}, path)
    whole = path.read_bytes()
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut off|pickle"):
            tg.load(path)


def with_metadata(version, outline):
    metadata = {"tinygrad_edu.version": version, "tinygrad_edu.outline": json.dumps(outline)}
    return safetensors.numpy.save({"w": np.ones(1)}, metadata)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"x,y\n1,2\n3,4\n", "not a safetensors file"),
        (pickle.dumps({"w": 1}), "pickle"),
        (b"PK\x03\x04" + bytes(40), "torch.save"),
        (with_metadata("2", {"value": "w"}), "version 2.*newer"),
        (with_metadata("1", {"value": "other"}), "damaged.*other"),
        (with_metadata("1", []), "damaged.*'w'"),
        (with_metadata("1", {"dict": 3}), "damaged"),
    ],
    ids=range(8),
)
def test_other_files_are_refused_with_the_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        tg.load(path)


def test_what_cannot_be_stored_is_named_and_the_old_file_stays(path):
    tg.save(1, path)
    loop = []
    loop.append(loop)
    for obj, cause in [
        ({"net": nn.Linear(1, 1)}, r"obj\['net'\].*Linear.*state_dict"),
        ([0, {1}], r"obj\[1\].*set"),
        (np.array(["a"]), "tolist"),
        (np.ma.array([1], mask=[True]), "MaskedArray"),
        (loop, "contains itself"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            tg.save(obj, path)
    assert tg.load(path) == 1


def test_a_new_file_has_ordinary_permissions(path):
    tg.save(tg.ones(1), path)
    (plain := path.with_name("plain")).touch()
    assert path.stat().st_mode == plain.stat().st_mode


def test_a_kill_in_the_middle_of_a_save_leaves_a_whole_file(path):
    script = "import sys, tinygrad_edu as tg\nwhile True: tg.save(tg.ones(10**6), sys.argv[1])"
    with subprocess.Popen([sys.executable, "-c", script, path]) as writer:
        while writer.poll() is None and not (path.exists() and any(path.parent.glob(".un*"))):
            time.sleep(0.001)
        writer.kill()
    assert tg.load(path).sum().item() == 10**6
