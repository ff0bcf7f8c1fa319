"""One linear function for each category, fitted together through indicator features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from . import least_squares
from .estimator import Regressor
from .inputs import as_array, as_numbers, as_targets, check_table, distinct
from .linear import PolynomialModel, warn_if_too_few_rows
from .polynomials import check_size


@dataclass(eq=False, repr=False, kw_only=True)
class CategoryRegression(Regressor, PolynomialModel):
    """y = the sum over categories c of [row is a c] * (b_c + w_c . x), plus w . (shared x).

    `category` is the column of X that holds the categories, as text or numbers. The columns in
    `shared` get one polynomial for all categories. Both go by position, or by a DataFrame's names.
    `intercept_` and `coef_` have a row for each of `categories_`; `shared_coef_` has the rest.
    """

    category: int | str = 0
    shared: Sequence[int | str] = ()

    def _as_features(self, X: Any) -> np.ndarray:
        return check_table(as_array(X, "X"))

    def _position(self, column: int | str) -> int:
        names = list(getattr(self, "feature_names_in_", ()))
        if column in names:
            return names.index(column)
        if column not in range(-self.n_features_in_, self.n_features_in_):
            raise ValueError(f"X has no column {column!r}: it has {names or self.n_features_in_}")
        return int(column) % self.n_features_in_

    def _parts(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        category, shared = self._position(self.category), list(map(self._position, self.shared))
        labels, X = X[:, category], X.copy()
        X[:, category] = 0
        X = as_numbers(X, "X")
        return labels, np.delete(X, [category, *shared], axis=1), X[:, shared]

    def fit(self, X: Any, y: Any) -> Self:
        labels, own, shared = self._parts(self._start_fit(X))
        y = as_targets(y, len(labels))
        self.categories_, codes = distinct(labels, "the category column")
        count = len(self.categories_)
        self.basis_, own_shrink = self._prepare(own)
        self.shared_basis_, shared_shrink = self._prepare(shared)
        check_size(len(y), count * len(own_shrink), f"{count:,} categories")

        own_columns, shared_columns = (
            self._design(self.basis_, own),
            self.shared_basis_.design(shared),
        )
        indicators = codes[:, None] == np.arange(count)
        per_category = (indicators[:, :, None] * own_columns[:, None, :]).reshape(len(y), -1)
        design = np.hstack([per_category, shared_columns[:, 1:]])
        shrink = np.concatenate([np.tile(own_shrink, count), shared_shrink[1:]])
        weights, self.rank_ = least_squares.solve(design, y.reshape(len(y), -1), shrink)
        own_weights, shared_weights = np.split(weights, [per_category.shape[1]])
        self.weights_ = own_weights.reshape(count, own_columns.shape[1], -1)
        self.shared_weights_ = np.insert(shared_weights, 0, 0, axis=0)
        warn_if_too_few_rows(self, int(np.bincount(codes).min()), own_columns.shape[1])

        outputs = y.shape[1:]
        each = np.array([self.basis_.coefficients(w) for w in self.weights_])
        each = each.reshape(count, -1, *outputs)
        common = self.shared_basis_.coefficients(self.shared_weights_).reshape(-1, *outputs)
        self.intercept_, self.coef_ = each[:, 0] + common[0], each[:, 1:]
        self.shared_coef_ = common[1:]
        return self._finish_fit(1)

    def predict(self, X: Any) -> np.ndarray:
        labels, own, shared = self._parts(self._features_like_fit(X))
        place = {category: i for i, category in enumerate(self.categories_.tolist())}
        if unseen := [label for label in labels.tolist() if label not in place]:
            raise ValueError(f"the category {unseen[0]!r} was not in the training rows")
        weights = self.weights_[[place[label] for label in labels.tolist()]]
        out = np.einsum("rt,rto->ro", self.basis_.design(own), weights)
        out += self.shared_basis_.design(shared) @ self.shared_weights_
        return out.reshape(len(out), *self.intercept_.shape[1:])
