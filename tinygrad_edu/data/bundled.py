"""Real data that comes with the package. CREDITS.md, beside this file, has its licence."""

from pathlib import Path

import numpy as np


def load_digits() -> tuple[np.ndarray, np.ndarray]:
    """1,797 handwritten digits: `X`, float32 (1797, 64), and `y`, their labels from 0 to 9.

    A row is an 8x8 image, with ink from 0 to 1. This is the test set of "Optical Recognition of
    Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0).
    """
    table = np.loadtxt(Path(__file__).with_name("digits.csv.gz"), np.int64, delimiter=",")
    return table[:, :-1].astype(np.float32) / 16, table[:, -1].copy()
