"""A batch's loss and gradients, worked out in shares by the ranks."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine.graph import LEFT_JIT, Node, nodes_behind
from ...engine.modes import MODE, no_grad, using
from ...engine.random import generator, same_draws
from ...engine.storage import computed
from ...engine.value import Value, wrap
from ...functions.arguments import as_value
from ...nn import Module
from ...ops import settle
from ...optim import Optimizer
from .. import snapshots
from ..built_in import is_mean_of_rows
from ..step import Loss, checked_loss, evaluating
from ..weights import Weights
from .batch_norm import across_ranks, batch_norms
from .ranks import Ranks, summed_as, world
from .share import Share, map_rows

_JUMP = 0x9E3779B97F4A7C15F39CC0605CEDC835  # so many draws on, PCG64 gives an unrelated stream
_ROWS_COMPARED = 4


class DataParallel:
    """Trains one model on all the ranks of `mpiexec`. Give every rank the same, whole batches.

    Building it gives each rank the weights, optimiser state and random state of rank 0.

    >>> parallel = DataParallel(model, F.cross_entropy, optimizer)
    >>> for x, y in loader:
    ...     optimizer.zero_grad()
    ...     loss = parallel.backward(x, y)
    ...     optimizer.step()
    """

    def __init__(self, model: Module, loss: Loss, optimizer: Optimizer) -> None:
        self.model, self.loss, self.ranks = model, loss, world()
        self.rank, self.size = self.ranks.rank, self.ranks.size
        weights = Weights(model, optimizer)
        self._parameters = [*model.parameters(), *weights.outside]
        self._norms = batch_norms(model) if self.size > 1 else []
        self._compared = False
        shapes = [(p.shape, p.dtype, p.requires_grad) for p in self._parameters]
        self.ranks.check_same(
            "DataParallel", {"weights": shapes, "optimizer": repr(type(optimizer))}
        )
        snapshots.spread({"weights": weights, "optimizer": optimizer}, self.ranks)

    def backward(self, *batch: Any) -> Value:
        """`loss(model(*inputs), targets).backward()` for `(*inputs, targets)`. Gives that loss."""
        if not isinstance(self.ranks, Ranks):
            (loss := checked_loss(self.loss(self.model(*batch[:-1]), batch[-1]))).backward()
            return loss.detach()
        if not self._compared:
            self._compare_models(batch)
        nodes = [p._node for p in self._parameters if p._node]
        earlier = [computed(node.grad) for node in nodes]  # summed already
        for node in nodes:
            node.grad = None

        # Each rank needs dropout masks of its own, and yet all must go on shuffling alike.
        bits: Any = generator().bit_generator
        with same_draws():
            unused = bits.advance(_JUMP * (self.rank + 1)).state
            loss, weight = self._own_backward(batch, Share(self.ranks, len(batch[-1])))
            drew = bits.state != unused

        checksum = _checksum(batch[-1])
        notes = np.array([loss.item() * weight, drew, checksum])
        self._add_up_gradients(notes)
        if notes[2] != checksum * self.size:
            raise ValueError(
                "the ranks were given different batches: give each of them the whole batch, from "
                "the same data in the same order, and it will take its own share"
            )
        if notes[1]:
            bits.advance(_JUMP * (self.size + 1))
        for node, gradient in zip(nodes, earlier):
            if gradient is not None:
                node.grad = gradient if node.grad is None else gradient + node.grad
        return wrap(settle(loss.dtype.type(notes[0])))

    def _own_backward(self, batch: Sequence[Any], share: Share) -> tuple[Value, float]:
        """This rank's loss, and its weight in the batch's. The gradients have that weight."""
        with across_ranks(self._norms, share):
            outputs = self.model(*share.of(batch[:-1]))
        if is_mean_of_rows(self.loss, batch[-1]):
            loss = checked_loss(self.loss(outputs, share.of(batch[-1])))
        else:  # a sum, a weighted mean, or anything else: only the whole batch gives it
            loss = checked_loss(self.loss(share.whole(outputs), batch[-1]))
        del outputs
        (weighted := loss * share.weight).backward()
        if MODE.get().tape:  # or the compiled program would have to store every intermediate
            for node in nodes_behind(weighted._node):
                if node.op:
                    node.release(LEFT_JIT)
        return loss, share.weight

    def _add_up_gradients(self, notes: np.ndarray) -> None:
        """Sum the gradients as one array, and `notes` in place. What no rank has stays None."""
        tracked: list[tuple[Value, Node]] = [(p, p._node) for p in self._parameters if p._node]
        dtype = summed_as(np.result_type(*{p.dtype for p, _ in tracked}))
        packed = np.concatenate(
            [np.zeros(p.shape, dtype) if n.grad is None else computed(n.grad) for p, n in tracked]
            + [np.array([node.grad is not None for _, node in tracked])],
            axis=None,
            dtype=dtype,
        )
        self.ranks.add_up(packed, notes)
        start = 0
        for (p, node), used in zip(tracked, packed[-len(tracked) :].tolist()):
            piece = packed[start : (start := start + p.numel())]
            node.grad = settle(piece.reshape(p.shape).astype(p.dtype, copy=False)) if used else None

    def _compare_models(self, batch: Sequence[Any]) -> None:
        """Equal weights are not enough: a model may have settings or random arrays besides."""
        self._compared = True
        inputs = self.ranks.from_first(map_rows(lambda x: x[:_ROWS_COMPARED], tuple(batch[:-1])))
        outputs: list[np.ndarray] = []
        with snapshots.undone(), using(tape=None, watcher=None), no_grad(), evaluating(self.model):
            map_rows(lambda x: outputs.append(np.asarray(x, float)), self.model(*inputs))
        first, *others = self.ranks.from_each([np.abs(x).sum() for x in outputs])
        for rank, other in enumerate(others, 1):
            if not np.allclose(first, other, rtol=1e-4, atol=0, equal_nan=True):
                raise ValueError(
                    f"with the same weights and rows, the model gives other outputs on rank {rank} "
                    "than on rank 0: build it alike on every rank, and seed before building it"
                )


def _checksum(targets: Any) -> int:
    return zlib.crc32(np.ascontiguousarray(as_value(targets)._array()).data)
