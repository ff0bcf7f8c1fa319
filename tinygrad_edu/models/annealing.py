"""Adam until the loss levels off, then with smaller steps, until it levels off for good."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..compiler.replay import Replaying
from ..engine.modes import enable_grad, no_grad
from ..engine.random import generator
from ..engine.value import Value, wrap
from ..nn import Module
from ..optim import Adam
from ..training import penalised
from ..training.step import training_step
from .costs import penalty

Pair = tuple[np.ndarray, np.ndarray]
Cost = Callable[[Any, Any], Value]

ROUND = 50  # the fewest steps whose mean loss is steady enough to judge progress by
PROGRESS = 0.002  # the share by which a round must beat the best so far
PATIENCE = 6  # rounds without progress before the learning rate is cut
CUTS, CUT = 2, 0.3


def _batches(train: Pair, size: int) -> Iterator[tuple[Value, Value]]:
    """Shuffled passes with no end. Batches run on across passes, so all have one shape: one
    compiled step then serves every batch, fold and training size."""
    X, y = train
    order = np.empty(0, dtype=int)
    while True:
        while len(order) < size:
            order = np.concatenate([order, generator().permutation(len(X))])
        rows, order = order[:size], order[size:]
        yield wrap(X.take(rows, axis=0)), wrap(y.take(rows, axis=0))


def anneal(
    network: Module,
    loss_of: Cost,
    train: Pair,
    validation: Pair | None,
    *,
    l2: float,
    lr: float,
    batch_size: int,
    max_iter: int,
    tol: float,
    compile: bool,
    built_in: bool,
) -> tuple[list[float], str]:
    """The cost in each round (a pass over the rows, or `ROUND` steps), and any problem.

    With `validation`, progress is judged on those rows, and the best weights kept.
    `built_in` promises that every step runs the same ops, so compiled ones can skip the Python.
    """
    # Weight decay adds l2 / m * w to the gradient, as the penalty would, with no ops to record.
    rows, weights = len(train[0]), list(penalised(network).values()) if l2 else []
    others = [p for p in network.parameters() if p.requires_grad and p not in set(weights)]
    groups: list[Any] = [{"params": weights, "weight_decay": l2 / rows}, {"params": others}]
    optimizer = Adam([group for group in groups if group["params"]], lr)

    step = training_step(network, loss_of, optimizer, None)
    if compile:
        step = replaying = Replaying(step, False, optimizer)
        replaying.trusted = built_in
    batches, steps = _batches(train, batch_size), max(ROUND, -(-rows // batch_size))
    costs: list[float] = []
    goal, lowest, stalled, cuts = np.inf, np.inf, 0, 0
    best_weights = None
    while len(costs) < max_iter and cuts <= CUTS:
        network.train()
        with enable_grad():
            total = sum(step(x, y).item() for x, y in itertools.islice(batches, steps))
        costs.append(total / steps + (penalty(weights, l2, rows).item() if weights else 0))
        if not np.isfinite(loss := costs[-1]):
            raise FloatingPointError(f"the loss became {loss}: lower lr, or scale the inputs")
        network.eval()
        if validation and len(validation[0]):
            with no_grad():
                loss = loss_of(network(wrap(validation[0])), wrap(validation[1])).item()
            if loss < lowest:
                lowest, best_weights = loss, network.state_dict()
        if loss < goal:
            goal, stalled = loss * (1 - PROGRESS) - tol, 0
        elif (stalled := stalled + 1) == PATIENCE:
            for group in optimizer.param_groups:
                group["lr"] *= CUT
            stalled, cuts = 0, cuts + 1
    if best_weights:
        network.load_state_dict(best_weights)
    return costs, "" if cuts > CUTS else "the loss was still falling at max_iter: raise that"
