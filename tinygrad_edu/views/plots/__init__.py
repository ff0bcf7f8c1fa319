"""Plots. Each draws on the matplotlib axes `ax`, or on a new figure, and returns the axes."""

from .axes import literal
from .curves import bias_variance, curve, history, scores
from .pictures import confusion_matrix, drive, hidden_weights, images
from .surfaces import decision_boundary, fan, fits, loss_contour

__all__ = [
    "bias_variance", "confusion_matrix", "curve", "decision_boundary", "drive", "fan", "fits",
    "hidden_weights", "history", "images", "literal", "loss_contour", "scores",
]  # fmt: skip
