"""`jit`: from a Python function to machine code, one pass to a file.

function.py   `jit` itself
tape.py       records each call's ops, and finds them in a trie of earlier tapes
repeat.py     a shortcut, once calls repeat: it only checks them against a `script.py`
replay.py     one more, for `fit`, which may skip the Python body altogether
trie.py       what a tape means: its terms, with `backward()` and `step()` worked out
plans.py      finds a tape's program, and judges whether compiling repays
terms.py      symbolic arrays
expand.py     fused primitives become simple ones; repeats are merged
images.py     the same for convolution and pooling, which become contractions (`contraction.py`)
lower.py      terms become jobs, which are loops over strided memory (`jobs.py`, `worklist.py`),
              with `reductions.py` and `patches.py` for the two hard kinds
fuse.py       jobs are merged into kernels
tiling.py     how each kernel is cut into registers and threads
loops.py      each kernel is written as Python loops (`writer.py`)
program.py    buffers are planned, and the kernels run
backend/      those loops become machine code, which is cached on disk
"""

from .function import available, jit

__all__ = ["available", "jit"]
