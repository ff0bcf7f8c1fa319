"""A training run to kill and resume: `python -m tests.support.killable_run STYLE FOLDER DEATH`.

DEATH is "never", "step:N" to die in the Nth optimiser step of this process, or "save:N" to die
with its Nth checkpoint half written. The run's last weights go to FOLDER/result.
"""

import itertools
import os
import signal
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.training import blobs, mlp
from tinygrad_edu import data, optim


class Noisy(data.TensorDataset):
    """Augments from NumPy's global generator, as users' datasets often do."""

    def __getitem__(self, index):
        x, y = super().__getitem__(index)
        return x + np.float32(np.random.normal(0, 0.1)), y


def dying(function, call, last_words=lambda *args: None):
    calls = itertools.count(1)

    def wrapped(*args):
        result = function(*args)
        if next(calls) == call:
            last_words(*args)
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    return wrapped


def cut_in_half(arrays, path, metadata):
    os.truncate(path, os.path.getsize(path) // 2)


def main(style, folder, death="never"):
    path = Path(folder, "checkpoint")
    seed = 99 if path.exists() else 0  # nothing may depend on how a later process was seeded
    np.random.seed(seed)
    model = mlp(seed, dropout=0 if style == "replayed" else 0.2)
    optimizer = optim.Adam(model.parameters(), 0.05)
    schedule = optim.lr_scheduler.StepLR(optimizer, 3, 0.8)
    loader = data.DataLoader(Noisy(*blobs(30)), 8, shuffle=True)
    where, _, count = death.partition(":")
    if where == "step":
        optimizer.step = dying(optimizer.step, int(count))
    if where == "save":
        safetensors.numpy.save_file = dying(safetensors.numpy.save_file, int(count), cut_in_half)

    history = {}
    if style == "loop":
        parts = {"model": model, "optimizer": optimizer, "schedule": schedule, "loader": loader}
        checkpoint = tg.Checkpoint(path, **parts)
        for epoch in range(checkpoint.resume().get("epoch", 0), 6):
            for x, y in loader:
                optimizer.zero_grad()
                F.cross_entropy(model(x), y).backward()
                optimizer.step()
                checkpoint.save(epoch=epoch)
            schedule.step()
    else:
        history = tg.fit(
            model,
            *([loader] if style == "loader" else blobs(30)),
            optimizer=optimizer,
            epochs=60,
            batch_size=8,
            validation=blobs(20, seed=1),
            l2=0.01,
            metrics="accuracy",
            patience=4,
            schedule=schedule,
            checkpoint=path,
            checkpoint_every=1 if where == "never" else 3,
            compile=style in ("compiled", "replayed"),
            progress=False,
        )
    tg.save({"weights": model.state_dict(), "history": dict(history)}, Path(folder, "result"))


if __name__ == "__main__":
    main(*sys.argv[1:])
