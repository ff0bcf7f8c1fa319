"""Measuring how well a model does on rows that it has not seen, and deciding what to try next."""

from ..models.metrics import (
    accuracy,
    confusion_matrix,
    log_loss,
    mean_absolute_error,
    mean_squared_error,
    misclassification,
    precision_recall_f1,
    r2_score,
)
from .advice import Advice, advise
from .curves import Curve, learning_curve, validation_curve
from .decomposition import BiasVariance, bias_variance
from .fitting import error_of
from .sealed import ReusedTestSetWarning, SealedTestSet, seal
from .splits import fold_indices, train_test_split, train_validation_test_split
from .validation import CrossValidation, Selection, cross_validate, select

__all__ = [
    "Advice", "BiasVariance", "CrossValidation", "Curve", "ReusedTestSetWarning", "SealedTestSet",
    "Selection", "accuracy", "advise", "bias_variance", "confusion_matrix", "cross_validate",
    "error_of", "fold_indices", "learning_curve", "log_loss", "mean_absolute_error",
    "mean_squared_error", "misclassification", "precision_recall_f1", "r2_score", "seal", "select",
    "train_test_split", "train_validation_test_split", "validation_curve",
]  # fmt: skip
