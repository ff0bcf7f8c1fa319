"""A small deep-learning framework for learning how neural networks train."""

# ruff: noqa: F401, F403
from . import mpiexec, nn, ops, optim
from .engine import backward as _backward  # it attaches Value.backward
from .engine.custom import define_op
from .engine.modes import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    no_grad,
    set_grad_enabled,
)
from .engine.random import manual_seed
from .engine.transforms import grad, hessian, jacobian, jvp, value_and_grad
from .engine.value import Value
from .functions import *
from .functions import linalg

# The rest loads on first use, so that importing the package costs little more than NumPy does.
# isort: split
lazy from . import (
    autograd,
    bench,
    data,
    distributions,
    evaluation,
    manual,
    models,
    tabular,
    training,
    utils,
    views,
)
lazy from .checks.anomaly import AnomalyError, detect_anomaly
lazy from .checks.compare import compare
lazy from .checks.gradcheck import gradcheck
lazy from .compiler import jit
lazy from .generator import Generator
lazy from .optim.minimize import ConvergenceWarning, minimize
lazy from .saving import load, save
lazy from .training import Checkpoint, DataParallel, TrainingDiverged, fit
lazy from .views.draw import draw
lazy from .views.explain import explain
lazy from .views.flow import gradient_flow
