"""A job in which one rank goes wrong: `python -m tests.support.failing_ranks FOLDER HOW`.

FOLDER gets the checkpoint, and each rank's last weights.
"""

import contextlib
import os
import signal
import sys
from pathlib import Path

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.training import blobs, mlp
from tinygrad_edu import optim

ENDINGS = {
    "never": lambda: None,
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "interrupt": lambda: os.kill(os.getpid(), signal.SIGINT),
    "exit": sys.exit,
    "raise": lambda: 1 / 0,
}


def main(folder, how):
    how, _, where = how.partition(" ")
    rank, calls = int(os.environ["PMI_RANK"]), iter(range(1000))
    end = ENDINGS[how if rank == 1 else "never"]
    if where == "before":
        end()
    model, path = mlp(seed=rank, dropout=0.2), Path(folder, "checkpoint")
    model.register_forward_hook(lambda *_: end() if next(calls) == 12 else None)
    optimizer = optim.Adam(model.parameters(), 0.05)
    if where == "loop":
        parallel = tg.DataParallel(model, F.cross_entropy, optimizer)
        for _ in range(20):
            parallel.backward(*blobs())
    options = {"checkpoint": path, "checkpoint_every": 5, "batch_size": 8, "epochs": 4}
    with contextlib.suppress(ZeroDivisionError):  # catching it must not leave the others waiting
        history = tg.fit(model, *blobs(), optimizer=optimizer, distributed=True, **options)
        tg.save({"weights": model.state_dict(), "history": dict(history)}, Path(folder, str(rank)))


if __name__ == "__main__":
    main(*sys.argv[1:])
