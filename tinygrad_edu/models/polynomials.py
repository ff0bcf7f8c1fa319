"""Polynomial terms, and a way to compute with them that keeps its digits.

Raw powers of x are nearly parallel, so a solver cannot tell them apart. Powers of
z = (x - centre) / scale span the same functions and are far from parallel.
"""

import itertools
import math
from collections import defaultdict
from typing import Any, NamedTuple, Self

import numpy as np

from .inputs import as_features

Term = tuple[int, ...]  # the columns that are multiplied: (0, 0, 1) is x0^2 x1, and () is 1
MAX_TERMS, MAX_ENTRIES = 10_000, 10**9


def check_size(rows: int, terms: int, cause: str) -> None:
    if terms > MAX_TERMS or rows * terms > MAX_ENTRIES:
        raise ValueError(
            f"{cause} would take {terms:,} terms; the limits are {MAX_TERMS:,}, and "
            f"{MAX_ENTRIES:,} for terms x rows: use fewer, or pass interactions=False"
        )


def terms_of(features: int, degree: int, interactions: bool) -> list[Term]:
    """1, then x0, x1, ..., then x0^2, x0 x1, x1^2, ..., and so on."""
    count = math.comb(features + degree, degree) if interactions else 1 + features * degree
    if degree > 1:
        check_size(1, count, f"degree {degree} in {features} features")
    columns, degrees = range(features), range(1, degree + 1)
    if not interactions:
        return [(), *((j,) * k for k in degrees for j in columns)]
    return [(), *(t for k in degrees for t in itertools.combinations_with_replacement(columns, k))]


class Basis(NamedTuple):
    """The terms of a polynomial in z = (x - centre) / scale."""

    centre: np.ndarray
    scale: np.ndarray
    degree: int
    interactions: bool

    @classmethod
    def around(cls, X: np.ndarray, degree: int, interactions: bool, centred: bool) -> Self:
        X = X[:: 1 + len(X) // 5000]  # a rough centre and scale serve as well as exact ones
        low, high = X.min(axis=0), X.max(axis=0)
        # Clipping makes a constant column's z exactly 0, where the mean would round.
        centre = np.clip(X.mean(axis=0), low, high) if centred else np.zeros_like(low)
        _, exponent = np.frexp(np.maximum(high - centre, centre - low))
        scale = np.ldexp(1.0, exponent)  # a power of 2, so that dividing by it rounds nothing
        return cls(centre, scale, int(degree), bool(interactions))

    @property
    def terms(self) -> list[Term]:
        return terms_of(len(self.centre), self.degree, self.interactions)

    def design(self, X: np.ndarray) -> np.ndarray:
        """A column for each term, the constant first."""
        terms, linear = self.terms, 1 + X.shape[1] * min(self.degree, 1)
        if self.degree > 1:
            check_size(len(X), len(terms), f"degree {self.degree} on {len(X):,} rows")
        design = np.empty((len(X), len(terms)), order="F" if self.degree > 1 else "C")
        design[:, 0] = 1
        if self.degree:
            np.subtract(X, self.centre, out=design[:, 1:linear])
            design[:, 1:linear] /= self.scale
        column = dict(zip(terms, design.T)) if self.degree > 1 else {}
        for term in terms[linear:]:
            np.multiply(column[term[:-1]], column[term[-1:]], out=column[term])
        return design

    def units(self) -> np.ndarray:
        """For each term, the coefficient in the user's units that a weight of 1 stands for."""
        raw = self._replace(centre=np.zeros_like(self.centre))
        return raw.design(np.ones((1, len(self.centre))))[0]

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """The same polynomials, one in each column, as coefficients of the powers of x."""
        scaled = weights * self.units()[:, None]
        if self.degree == 1:
            scaled[0] -= self.centre @ scaled[1:]
            return scaled
        terms = self.terms
        place = {term: i for i, term in enumerate(terms)}
        products: dict[Term, dict[Term, float]] = {(): {(): 1.0}}  # each product of (x - centre)
        out = np.zeros_like(scaled)
        for term, weight in zip(terms, scaled):
            if term:
                products[term] = defaultdict(float)
                for lower, factor in products[term[:-1]].items():
                    products[term][(*lower, term[-1])] += factor
                    products[term][lower] -= factor * self.centre[term[-1]]
            for lower, factor in products[term].items():
                out[place[lower]] += factor * weight
        return out


def polynomial_features(X: Any, degree: int, interactions: bool = True) -> np.ndarray:
    """The raw terms up to `degree`, without the constant, in the order of a model's `coef_`."""
    X = as_features(X)
    return Basis(np.zeros(X.shape[1]), np.ones(X.shape[1]), degree, interactions).design(X)[:, 1:]
