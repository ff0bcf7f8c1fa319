"""SciPy's `.mat` parser as a script: `matlab.py SOURCE TARGET.npz NAME...`.

It trusts the file's type codes and indices, and crashes the interpreter where they are damaged.
`read_mat` therefore gives it a process of its own.
"""

import sys

import numpy as np
import scipy.io
import scipy.sparse


def dense(matrix: np.ndarray | scipy.sparse.csc_matrix) -> np.ndarray:
    if isinstance(matrix, np.ndarray):
        return matrix
    columns = matrix.tocsc()
    columns.check_format()
    return columns.toarray()


if __name__ == "__main__":
    source, target, *names = sys.argv[1:]
    stored = scipy.io.loadmat(source, appendmat=False, variable_names=names)
    np.savez(target, *(dense(stored[name]) for name in names))
