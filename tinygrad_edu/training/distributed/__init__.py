"""Data-parallel training: every rank holds the whole model, and takes a share of each batch.

ranks.py          the processes of an MPI job, and what they do together
endings.py        one rank's failure ends them all
threads.py        ranks on one machine share its cores
data_parallel.py  a batch's loss and gradients, worked out in shares
gradients.py      their sum, in one allreduce
share.py          one rank's rows, and the way back from them to the whole batch
batch_norm.py     batch norm with the whole batch's statistics
replaying.py      a shared step of built-in parts, without its Python
"""

from .data_parallel import DataParallel
from .ranks import Alone, Ranks, world
from .replaying import ReplayingShare

__all__ = ["Alone", "DataParallel", "Ranks", "ReplayingShare", "world"]
