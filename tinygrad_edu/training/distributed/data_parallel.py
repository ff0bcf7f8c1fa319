"""A batch's loss and gradients, worked out in shares by the ranks."""

import zlib
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from ...engine.modes import no_grad, using
from ...engine.random import generator
from ...engine.storage import computed
from ...engine.value import Value
from ...functions.arguments import as_value
from ...nn import Module
from ...optim import Optimizer
from .. import snapshots
from ..built_in import is_mean_of_rows
from ..step import Loss, checked_loss, evaluating
from ..weights import Weights
from .batch_norm import across_ranks, batch_norms
from .gradients import sum_gradients
from .ranks import Ranks, world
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
        self._parameters: list[Any] = [*model.parameters(), *weights.outside]
        self._norms = batch_norms(model) if self.size > 1 else []
        self._latest: Value | None = None  # the last call's loss
        self._in_lockstep = False  # `fit` may know that every rank would give the same notes
        shapes = [(p.shape, p.dtype, p.requires_grad) for p in self._parameters]
        self.ranks.check_same(
            "DataParallel", {"weights": shapes, "optimizer": repr(type(optimizer))}
        )
        snapshots.spread({"weights": weights, "optimizer": optimizer}, self.ranks)

    def backward(self, *batch: Any, penalty: Value | None = None) -> Value:
        """`loss(model(*inputs), targets).backward()` for `(*inputs, targets)`. Gives that loss.

        `penalty`, a term that depends on the weights alone, joins it for the gradients.
        """
        if not isinstance(self.ranks, Ranks):
            loss = checked_loss(self.loss(self.model(*batch[:-1]), batch[-1]))
            (loss if penalty is None else loss + penalty).backward()
            return loss.detach()
        if self._latest is None:
            self._compare_models(batch)
        else:
            self._latest._array()  # `jit` puts off the sum, but exchanges must keep their order
        earlier = [(p._node, p._node.grad) for p in self._parameters if _has_gradient(p)]
        for node, _ in earlier:  # they are sums already
            node.grad = None

        share = Share(self.ranks, len(batch[-1]))
        loss, drew = self._on_own_stream(batch, share)
        weighted = loss * share.weight
        (weighted if penalty is None else weighted + penalty * share.weight).backward()
        used = self._compare_notes(batch[-1], drew)
        with using(watcher=None):  # these ops are not the model's, so no report should blame them
            self._latest = sum_gradients(used, weighted)
        for node, gradient in earlier:
            node.grad = computed(gradient) + (0 if node.grad is None else computed(node.grad))
        return self._latest

    def _on_own_stream(self, batch: Sequence[Any], share: Share) -> tuple[Value, bool]:
        """This rank's loss, with dropout masks of its own, and whether it drew any."""
        bits: Any = generator().bit_generator
        shared, own = bits.state, bits.advance(_JUMP * (self.rank + 1)).state
        try:
            return self._own_loss(batch, share), bits.state != own
        finally:
            bits.state = shared  # so that all go on shuffling alike

    def _own_loss(self, batch: Sequence[Any], share: Share) -> Value:
        """The ranks' losses, weighted by their rows, add up to the batch's."""
        with across_ranks(self._norms, share):
            outputs = self.model(*share.of(batch[:-1]))
        if is_mean_of_rows(self.loss, batch[-1]):
            return self.loss(outputs, share.of(batch[-1]))
        # A sum, a weighted mean, or anything else: only the whole batch gives it.
        return checked_loss(self.loss(share.whole(outputs), batch[-1]))

    def _compare_notes(self, targets: Any, drew: bool) -> list[Value]:
        """Check that all had one batch, and find the parameters that have a gradient anywhere."""
        checksum = zlib.crc32(np.ascontiguousarray(as_value(targets)._array()).data)
        notes = np.array([checksum, drew, *map(_has_gradient, self._parameters)], np.int64)
        summed = notes * self.size if self._in_lockstep else self.ranks.total(notes)
        checksums, any_drew, *used = summed.tolist()
        if checksums != checksum * self.size:
            raise ValueError(
                "the ranks were given different batches: give each of them the whole batch, from "
                "the same data in the same order, and it will take its own share"
            )
        if any_drew:  # move on, past every rank's stream
            bits: Any = generator().bit_generator
            bits.advance(_JUMP * (self.size + 1))
        return list(compress(self._parameters, used))

    def _compare_models(self, batch: Sequence[Any]) -> None:
        """Equal weights are not enough: a model may have settings or random arrays besides."""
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


def _has_gradient(parameter: Any) -> bool:
    return parameter._node is not None and parameter._node.grad is not None
