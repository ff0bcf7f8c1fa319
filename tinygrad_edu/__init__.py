"""A small deep-learning framework for learning how neural networks train."""

import importlib
from typing import Any

from . import mpiexec, nn, ops, optim  # noqa: F401
from .engine import backward as _backward  # noqa: F401 (it attaches Value.backward)
from .engine.custom import define_op  # noqa: F401
from .engine.modes import (  # noqa: F401
    enable_grad,
    inference_mode,
    is_grad_enabled,
    no_grad,
    set_grad_enabled,
)
from .engine.random import manual_seed  # noqa: F401
from .engine.transforms import grad, hessian, jacobian, jvp, value_and_grad  # noqa: F401
from .engine.value import Value  # noqa: F401
from .functions import *  # noqa: F403
from .functions import linalg  # noqa: F401

# The rest loads on first use, so that importing the package costs little more than NumPy does.
_LAZY_MODULES = {
    "bench",
    "autograd",
    "data",
    "distributions",
    "evaluation",
    "manual",
    "models",
    "tabular",
    "training",
    "utils",
    "views",
}
_LAZY_NAMES = {
    "AnomalyError": "checks.anomaly",
    "detect_anomaly": "checks.anomaly",
    "draw": "views.draw",
    "explain": "views.explain",
    "gradient_flow": "views.flow",
    "compare": "checks.compare",
    "Checkpoint": "training",
    "ConvergenceWarning": "optim.minimize",
    "DataParallel": "training",
    "Generator": "generator",
    "TrainingDiverged": "training",
    "fit": "training",
    "gradcheck": "checks.gradcheck",
    "jit": "compiler",
    "load": "saving",
    "minimize": "optim.minimize",
    "save": "saving",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return importlib.import_module(f".{name}", __name__)
    if name in _LAZY_NAMES:
        globals()[name] = getattr(importlib.import_module(f".{_LAZY_NAMES[name]}", __name__), name)
        return globals()[name]
    raise AttributeError(f"tinygrad_edu has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_MODULES, *_LAZY_NAMES})
