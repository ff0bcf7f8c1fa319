"""A fitted model as plain numbers, text and numeric arrays, in dicts and lists; and back."""

from typing import Any

import numpy as np

from ..engine.random import same_draws
from ..nn import Module
from .baseline import MajorityClassifier, MeanRegressor
from .categories import CategoryRegression
from .estimator import Estimator
from .linear import LinearRegression
from .logistic import LogisticRegression
from .mlp import MLPClassifier, MLPRegressor
from .polynomials import Basis

FORMAT = 1
_KINDS = {
    kind.__name__: kind
    for kind in (
        CategoryRegression, LinearRegression, LogisticRegression, MajorityClassifier,
        MeanRegressor, MLPClassifier, MLPRegressor,
    )
}  # fmt: skip


def _plain(item: Any) -> Any:
    if isinstance(item, Module):
        return {key: value.numpy() for key, value in item.state_dict().items()}
    if isinstance(item, Basis):
        return item._asdict()
    if isinstance(item, np.ndarray) and item.dtype.kind in "fiub":
        return item.copy()
    if isinstance(item, np.ndarray | list | tuple | range):
        return [_plain(entry) for entry in item]
    return item.item() if isinstance(item, np.generic) else item


def to_state(model: Estimator) -> dict[str, Any]:
    """Everything that `from_state` needs to predict exactly as `model` does. It holds no code."""
    if type(model) not in _KINDS.values():
        raise TypeError(f"to_state takes one of {list(_KINDS)}, but got {type(model).__name__}")
    model._check_fitted()
    return {
        "format": FORMAT,
        "kind": type(model).__name__,
        "options": {name: _plain(option) for name, option in model.get_params().items()},
        "fitted": {name: _plain(item) for name, item in vars(model).items() if name.endswith("_")},
    }


def _restored(name: str, item: Any) -> Any:
    if name.endswith("basis_"):
        return Basis(**{field: _restored(field, part) for field, part in item.items()})
    return np.array(item) if isinstance(item, list) or hasattr(item, "shape") else item


def from_state(state: dict[str, Any]) -> Any:
    """The fitted model that `to_state` described."""
    if state.get("format") != FORMAT or state.get("kind") not in _KINDS:
        got = f"format {state.get('format')!r} and kind {state.get('kind')!r}"
        raise ValueError(f"this is not a model's state in format {FORMAT}: it has {got}")
    model = _KINDS[state["kind"]]().set_params(**state["options"])
    fitted = {name: item for name, item in state["fitted"].items() if name.endswith("_")}
    weights = fitted.pop("network_", None)
    vars(model).update({name: _restored(name, item) for name, item in fitted.items()})
    if isinstance(model, MLPClassifier | MLPRegressor):
        last_bias = max(weights, key=lambda key: (int(key.split(".")[0]), key.endswith("bias")))
        with same_draws():
            model.network_ = model._build(len(weights[last_bias])).eval()
        model.network_.load_state_dict(weights)
    return model
