"""`fit`, the training loop, with its history and checkpoints."""

from .checkpoints import Checkpoint
from .distributed import DataParallel, world
from .divergence import TrainingDiverged
from .fitting import fit
from .history import History
from .penalty import penalised

__all__ = ["Checkpoint", "DataParallel", "History", "TrainingDiverged", "fit", "penalised", "world"]
