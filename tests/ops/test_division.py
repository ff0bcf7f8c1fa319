import numpy as np
import pytest

import tinygrad_edu as tg


@pytest.mark.parametrize("divisor", [0.3, -7.0, 1e-9, 0.0, np.inf, np.nan])
@pytest.mark.parametrize("odd", [0.0, -1e-30, 1e30, -np.inf, np.nan])
def test_a_large_float32_remainder_is_exactly_numpys(divisor, odd):
    a = np.random.default_rng(0).normal(0, 1000, 5000).astype(np.float32)
    a[0] = odd
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal((tg.tensor(a) % divisor).numpy(), a % divisor, strict=True)
