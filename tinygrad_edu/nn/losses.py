"""Losses as modules. Their formulas are in `nn.functional`."""

from . import functional as F
from .stateless import Stateless


class MSELoss(Stateless, function=F.mse_loss, inputs=2): ...


class L1Loss(Stateless, function=F.l1_loss, inputs=2): ...


class BCELoss(Stateless, function=F.binary_cross_entropy, inputs=2): ...


class BCEWithLogitsLoss(Stateless, function=F.binary_cross_entropy_with_logits, inputs=2): ...


class CrossEntropyLoss(Stateless, function=F.cross_entropy, inputs=2): ...


class NLLLoss(Stateless, function=F.nll_loss, inputs=2): ...
