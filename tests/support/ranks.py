"""Real local ranks, and trainings that must end the same on any number of them.

`python -m tests.support.ranks FOLDER` runs every case, and saves each rank's results there.
"""

import os
import random
import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.training import blobs, mlp, quiet_fit
from tinygrad_edu import data, nn, optim
from tinygrad_edu.compiler.replay import Replay

MPIEXEC = Path(sysconfig.get_path("scripts"), "mpiexec")
X, y = blobs(101)  # in batches of 25 the last has one row, so some ranks get none
X = X.astype(float)
VALIDATION = blobs(450, seed=1)  # measured as three batches


def start(ranks, *arguments):
    return subprocess.Popen(
        [MPIEXEC, "-n", str(ranks), sys.executable, *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        env={k: v for k, v in os.environ.items() if not k.endswith("_THREADS")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(job, seconds=120):
    """The job's exit status and all that it printed. A job that hangs fails the test."""
    try:
        output, _ = job.communicate(timeout=seconds)
    finally:
        job.terminate()
    return job.returncode, output


def results(model, history=None):
    weights = {name: value.numpy() for name, value in model.state_dict().items()}
    return weights | {f"history {name}": np.array(x) for name, x in (history or {}).items()}


def fitted(distributed, model=mlp, X=X, y=y, **options):
    model = (model(seed=seed()) if model is mlp else model()).double()
    options = {"epochs": 3, "batch_size": 25} | options
    return results(model, quiet_fit(model, X, y, distributed=distributed, **options))


def seed():
    """Only rank 0 is seeded as the single process is."""
    return int(os.environ.get("PMI_RANK", 0))


def everything(distributed):
    model = mlp(seed()).double()
    optimizer = optim.Adam(model.parameters(), 0.3)
    options = {
        "metrics": {"accuracy": "accuracy", "in_order": lambda out, _: out[::7, 0].sum()},
        "schedule": optim.lr_scheduler.StepLR(optimizer, 2, 0.9),
    }
    options |= {"validation": VALIDATION, "patience": 2, "l2": 0.1, "distributed": distributed}
    history = quiet_fit(model, X, y, optimizer=optimizer, epochs=50, batch_size=25, **options)
    assert history.stopped_early
    return results(model, history)


class Experts(nn.Module):
    """`rare` gets a gradient from few batches, and then on one rank. `unused` never gets one."""

    def __init__(self):
        self.usual, self.rare, self.unused = (nn.Linear(4, 3) for _ in range(3))

    def forward(self, x):
        far = x[:, :1] > 3.2
        return self.usual(x) + self.rare(x) * far if far.any() else self.usual(x)


def experts(distributed):
    model = Experts().double()
    optimizer = optim.AdamW(model.parameters(), 0.1, weight_decay=0.1)
    options = {"optimizer": optimizer, "batch_size": 10, "distributed": distributed}
    return results(model, quiet_fit(model, X, y, epochs=2, **options))


class Tagger(nn.Module):
    """It gives several outputs, one of them with two rows for each example."""

    def __init__(self):
        self.layer, self.scale = nn.Linear(2, 3), nn.Parameter(1.5)

    def forward(self, x):
        return {"scores": self.layer(x.reshape(-1, 2)), "scale": self.scale}


def tagger_loss(outputs, tags):
    scores = outputs["scores"] * outputs["scale"]
    return F.cross_entropy(scores, tags.reshape(-1), ignore_index=2) + outputs["scale"] ** 2


class Noisy(data.TensorDataset):
    def __getitem__(self, index):
        x, label = super().__getitem__(index)
        return x + np.random.normal(0, 0.1) + random.random(), label


def loader(distributed):
    generator = tg.Generator().manual_seed(seed())
    batches = data.DataLoader(Noisy(X, y), 25, shuffle=True, generator=generator)
    return fitted(distributed, X=batches, y=None, validation=batches, metrics="accuracy")


def with_norms():
    return nn.Sequential(
        nn.Unflatten(1, (2, 2, 1)), nn.BatchNorm2d(2), nn.Tanh(), nn.Flatten(),
        nn.Linear(4, 3, bias=False), nn.BatchNorm1d(3, momentum=None),
    )  # fmt: skip


def saturated():
    model = nn.Sequential(nn.Linear(4, 1), nn.Sigmoid())
    model[0].bias.data += 200
    return model


def own_loop(distributed, compiled=False):
    """Two batches to a step, and clipping."""
    model = mlp(seed()).double()
    optimizer = optim.SGD(model.parameters(), 0.3, momentum=0.9)

    def backward(x, labels):
        (loss := F.cross_entropy(model(x), labels)).backward()
        return loss

    if distributed:
        backward = tg.DataParallel(model, F.cross_entropy, optimizer).backward

    def step(x, labels):
        optimizer.zero_grad()
        loss = backward(x[:1], labels[:1]) + backward(x[1:], labels[1:])
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        return loss

    step = tg.jit(step, force=True) if compiled and distributed else step
    batches = data.DataLoader(data.TensorDataset(X, y), 12, shuffle=True, drop_last=True)
    losses = [step(*batch).item() for batch in batches]
    assert getattr(step, "compiled_calls", 8) == 8
    return results(model, {"loss": losses})


def compiled(distributed, **options):
    return fitted(distributed, X=X[:100], y=y[:100], compile=distributed, **options)


def replayed(distributed, rows=101, batch_size=51, hook_on_rank_1=False):
    """Built-in parts, whose Python is skipped from the third epoch on, unless a rank has a hook."""
    model = mlp(seed()).double()
    if hook_on_rank_1 and seed() == 1:
        model.register_forward_hook(lambda *_: None)
    options = {"epochs": 4, "batch_size": batch_size, "l2": 1, "compile": distributed}
    with mock.patch.object(Replay, "__call__", autospec=True, side_effect=Replay.__call__) as calls:
        history = quiet_fit(model, X[:rows], y[:rows], distributed=distributed, **options)
    assert calls.call_count == (4 if distributed and not hook_on_rank_1 else 0)
    return results(model, history)


def diverging(distributed, loss):
    """Row 60 alone gives NaN: in the loss, or only in the gradient."""
    model = mlp(seed()).double()
    model.register_forward_hook(lambda _, inputs, out: loss(out, inputs[0][:, :1] == X[60, 0]))
    try:
        quiet_fit(model, X, y, batch_size=25, shuffle=False, distributed=distributed)
    except tg.TrainingDiverged as error:
        return results(model) | {"message": np.array(list(str(error).encode()))}


CASES = {
    "51 and 50 rows": partial(fitted, batch_size=None),
    "empty shares": partial(fitted, validation=0.25),
    "every option": everything,
    "sum": partial(fitted, loss=nn.CrossEntropyLoss(reduction="sum"), batch_size=5),
    "class weights": partial(fitted, loss=nn.CrossEntropyLoss([1, 9, 0.2]), validation=VALIDATION),
    "ignored labels": partial(fitted, y=np.where(np.arange(101) < 14, -100, y), shuffle=False),
    "root mean square": partial(fitted, y=X[:, :3], loss=lambda *pair: F.mse_loss(*pair).sqrt()),
    "several outputs": partial(fitted, model=Tagger, y=np.c_[y, y % 2], loss=tagger_loss),
    "saturated sigmoid": partial(
        fitted, model=saturated, y=(y[:, None] == 1) * 1.0, loss=nn.BCELoss(reduction="sum")
    ),
    "missing gradients": experts,
    "loader": loader,
    "batch norm": partial(fitted, model=with_norms, batch_size=33, validation=VALIDATION),
    "replayed, 51 and then 50 rows": replayed,
    "replayed, with empty shares": partial(replayed, rows=52),
    "a hook on one rank": partial(replayed, hook_on_rank_1=True),
    "compiled sum": partial(compiled, loss=lambda *pair: F.cross_entropy(*pair) * 2),
    "own loop": own_loop,
    "own loop under jit": partial(own_loop, compiled=True),
    "NaN loss": partial(diverging, loss=lambda out, bad: out + (out * 0 + 1 - 2 * bad).sqrt()),
    "NaN gradient": partial(diverging, loss=lambda out, bad: out + (out * 0 + ~bad).sqrt()),
}
SLOW_CASES = {"compiled batch norm": partial(compiled, model=with_norms)}


def run_case(name, distributed):
    tg.manual_seed(seed())
    np.random.seed(seed())
    random.seed(seed())
    return (CASES | SLOW_CASES)[name](distributed)


def refusal(model=None, X=X, **options):
    try:
        quiet_fit(model or mlp(), X, y if type(X) is np.ndarray else None, **options)
    except (ValueError, TypeError) as error:
        return str(error)


class OwnNorm(nn.BatchNorm1d):
    def forward(self, x):
        return super().forward(x).relu()


def refusals(rank):
    """What each rank is told when they differ. The job goes on, since all of them are told."""
    refused = partial(refusal, distributed=True)
    tg.manual_seed(rank)
    part, _ = data.random_split(data.TensorDataset(X, y), [0.5, 0.5])
    model = mlp()
    try:
        parallel = tg.DataParallel(model, F.cross_entropy, optim.SGD(model.parameters()))
        parallel.backward(X[rank::3][:30], y[rank::3][:30])
    except ValueError as error:
        own_batches = str(error)
    optimizer = optim.SGD(model.parameters())
    drawing = optim.lr_scheduler.LambdaLR(optimizer, lambda _: tg.rand(1 + rank).numel() and 1.0)
    return {
        "in training set": refused(X=X + rank),
        "in training set: give": refused(X=data.DataLoader(part, 32)),
        "in epochs": refused(epochs=1 + rank),
        "in weights": refused(nn.Linear(4, 3 + rank)),
        "other outputs on rank 1": refused(nn.Sequential(nn.Linear(4, 3), nn.ELU(1.0 + rank))),
        "OwnNorm, which has its own forward": refused(nn.Sequential(mlp(), OwnNorm(3))),
        "in random state": refused(model, optimizer=optimizer, schedule=drawing),
        "different batches": own_batches,
    }


def with_dropout():
    masks, model = [], mlp(seed(), dropout=0.5)
    model[2].register_forward_hook(
        lambda layer, _, out: masks.append(out.numpy() == 0) if layer.training else None
    )
    for _ in range(2):
        quiet_fit(model, X[:96], y[:96], epochs=1, batch_size=48, shuffle=False, distributed=True)
    return {"masks": np.array(masks), "weights": results(model)}


def main(folder, *names):
    import threadpoolctl

    from tinygrad_edu.compiler.backend.processor import thread_count

    rank = tg.training.world().rank
    found = {name: run_case(name, distributed=True) for name in names or CASES}
    found["refusals"], found["dropout"] = refusals(rank), with_dropout()
    pools = threadpoolctl.threadpool_info()
    found["threads"] = [thread_count(), *(pool["num_threads"] for pool in pools)]
    tg.save(found, Path(folder, str(rank)))


if __name__ == "__main__":
    main(*sys.argv[1:])
