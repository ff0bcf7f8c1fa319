"""Losses as modules. Their formulas are in `nn.functional`."""

from typing import Any

import numpy as np

from ..engine.value import Value
from . import functional as F
from .stateless import Stateless

__all__ = [
    "BCELoss", "BCEWithLogitsLoss", "CrossEntropyLoss", "HingeEmbeddingLoss", "HingeLoss",
    "HuberLoss", "KLDivLoss", "L1Loss", "MSELoss", "MarginRankingLoss", "MultiMarginLoss",
    "NLLLoss", "SmoothL1Loss",
]  # fmt: skip


class _Loss(Stateless):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("weight", "pos_weight"):  # buffers, so that they are saved and converted
            if (given := self._given.get(name)) is not None:
                array = given if isinstance(given, Value) else np.asarray(given, float)
                self.register_buffer(name, array)


class MSELoss(_Loss, function=F.mse_loss, inputs=2): ...


class L1Loss(_Loss, function=F.l1_loss, inputs=2): ...


class HuberLoss(_Loss, function=F.huber_loss, inputs=2): ...


class SmoothL1Loss(_Loss, function=F.smooth_l1_loss, inputs=2): ...


class BCELoss(_Loss, function=F.binary_cross_entropy, inputs=2): ...


class BCEWithLogitsLoss(_Loss, function=F.binary_cross_entropy_with_logits, inputs=2): ...


class CrossEntropyLoss(_Loss, function=F.cross_entropy, inputs=2): ...


class NLLLoss(_Loss, function=F.nll_loss, inputs=2): ...


class KLDivLoss(_Loss, function=F.kl_div, inputs=2): ...


class HingeLoss(_Loss, function=F.hinge_loss, inputs=2): ...


class HingeEmbeddingLoss(_Loss, function=F.hinge_embedding_loss, inputs=2): ...


class MultiMarginLoss(_Loss, function=F.multi_margin_loss, inputs=2): ...


class MarginRankingLoss(_Loss, function=F.margin_ranking_loss, inputs=3): ...
