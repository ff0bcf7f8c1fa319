from collections import namedtuple

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.data import DataLoader, Subset, TensorDataset, random_split

X, Y = np.arange(20, dtype=np.float32).reshape(10, 2), np.arange(10)


def labels(loader):
    return [y.tolist() for _, y in loader]


def shuffled(**options):
    return DataLoader(TensorDataset(X, Y), 3, shuffle=True, **options)


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("batch_size", [1, 4, 10, 11])
def test_batches_are_pytorchs(torch, batch_size, drop_last):
    def described(loader):
        return len(loader), [[(x.tolist(), x.numpy().dtype) for x in batch] for batch in loader]

    pairs = list(zip(X, Y.tolist()))
    want = described(torch.utils.data.DataLoader(pairs, batch_size, drop_last=drop_last))
    for dataset in (pairs, TensorDataset(X, Y), list(TensorDataset(X, Y))):
        assert described(DataLoader(dataset, batch_size, drop_last=drop_last)) == want


def test_each_epoch_is_a_new_order_of_whole_examples():
    loader = shuffled()
    first, second = labels(loader), labels(loader)
    assert first != second and sorted(sum(first, [])) == Y.tolist()
    assert all(x.tolist() == X[y.numpy()].tolist() for x, y in loader)
    tg.manual_seed(0)
    assert labels(loader) == first


def test_an_unshuffled_loader_between_epochs_leaves_the_training_order_alone():
    loader = shuffled()
    alone = labels(loader), labels(loader)
    tg.manual_seed(0)
    first, _, second = labels(loader), list(DataLoader(X)), labels(loader)
    assert (first, second) == alone


@pytest.mark.parametrize("taken", range(6))
@pytest.mark.parametrize("own_generator", [False, True])
def test_a_saved_order_goes_on_exactly(tmp_path, taken, own_generator):
    loader, resumed = (
        shuffled(generator=np.random.default_rng(seed) if own_generator else None)
        for seed in (1, 2)
    )
    batches = iter(loader)
    for _ in range(taken):  # the fifth call ends the epoch
        next(batches, None)
    tg.save(loader.state_dict(), tmp_path / "order")
    want = [labels(batches if taken < 5 else loader), labels(loader)]
    resumed.load_state_dict(tg.load(tmp_path / "order"))
    assert [labels(resumed), labels(resumed)] == want


def test_a_loop_that_was_left_starts_afresh_and_loops_can_nest():
    loader = shuffled()
    next(iter(loader))
    assert [len(labels(loader)) for _ in loader] == [4, 4, 4, 4]


def test_a_subclass_reads_its_own_way_inside_a_subset():
    class Doubled(TensorDataset):
        def __getitem__(self, index):
            x, y = super().__getitem__(index)
            return x, 2 * y

    assert labels(DataLoader(Subset(Subset(Doubled(X, Y), [9, 4, 1]), [2, 0]), 2)) == [[2, 18]]


@pytest.mark.parametrize("reader", [DataLoader, lambda column: Subset(column, [0])])
def test_a_column_that_would_be_read_by_label_is_refused(reader):
    column = pytest.importorskip("pandas").Series([5, 6], index=[1, 0])
    with pytest.raises(TypeError, match="by label.*TensorDataset"):
        reader(column)
    assert TensorDataset(column)[0][0].item() == 5


def test_fields_are_joined_one_by_one():
    Point = namedtuple("Point", "x y")
    examples = [{"at": Point(i, 0.5), "text": str(i)} for i in range(2)]
    (batch,) = DataLoader(examples, 2)
    assert (batch["at"].x.tolist(), batch["text"]) == ([0, 1], ["0", "1"])
    assert not batch["at"].y.requires_grad
    assert list(DataLoader(Y[:3], 2, collate_fn=sum)) == [1, 2]


def test_a_batch_passes_gradients_and_does_not_share_memory():
    x = tg.Value(X)
    for dataset in (x, list(x)):
        next(iter(DataLoader(dataset, 2))).sum().backward()
    assert x.grad[:, 0].tolist() == [2, 2] + [0] * 8
    loader = DataLoader(TensorDataset(X, Y), 10)
    next(iter(loader))[1].data[:] = -1
    assert labels(loader) == [Y.tolist()]


@pytest.mark.parametrize(("lengths", "sizes"), [([7, 3], [7, 3]), ([0.25, 0.25, 0.5], [3, 2, 5])])
def test_a_split_shares_out_every_example_once(lengths, sizes):
    parts = [sum(labels(DataLoader(p, 4)), []) for p in random_split(TensorDataset(X, Y), lengths)]
    assert list(map(len, parts)) == sizes
    assert sorted(sum(parts, [])) == Y.tolist() != sum(parts, [])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: TensorDataset(X, Y[:9]), r"\(10, 2\), \(9,\)"),
        (lambda: DataLoader(X, 0), "batch_size"),
        (lambda: DataLoader(iter(X)), "__len__"),
        (lambda: DataLoader(X, num_workers=2), "num_workers"),
        (lambda: DataLoader([], shuffle=True), "empty"),
        (lambda: list(DataLoader([np.ones(2), np.ones(3)], 2)), "different shapes.*collate_fn"),
        (lambda: list(DataLoader([(1, 2), (1,)], 2)), "different lengths"),
        (lambda: Subset(X, Y > 3), "mask"),
        (lambda: random_split(X, [5, 4]), "add up"),
        (lambda: random_split(X, [11, -1]), "add up"),
        (lambda: shuffled().load_state_dict(DataLoader(X, 4).state_dict()), "batch_size 4"),
    ],
)
def test_bad_input_is_refused_with_the_cause(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
