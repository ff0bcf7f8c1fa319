import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu.distributions import Categorical, Normal


def test_categorical_draws_follow_each_rows_chances():
    distribution = Categorical(tg.tensor([[1.0, 3, 0], [0, 0, 2]]))
    drawn = distribution.sample((4000,))
    assert drawn.shape == (4000, 2) and Categorical(logits=tg.zeros(3)).sample().shape == ()
    assert_allclose(drawn.float().mean(0).numpy(), [0.75, 2], atol=0.04)


def test_a_masked_choice_passes_no_nan():
    logits = tg.Value([0, -np.inf, 0])
    distribution = Categorical(logits=logits)
    (distribution.entropy() + distribution.log_prob(0)).backward()
    assert distribution.entropy().item() == pytest.approx(np.log(2))
    assert_allclose(logits.grad, [0.5, 0, -0.5])


def test_normal_draws_have_a_gradient_only_from_rsample():
    mean = tg.tensor([1.0, -2.0], requires_grad=True)
    distribution = Normal(mean, 0.5)
    drawn = distribution.rsample((4000,))
    drawn.mean(0).sum().backward()
    assert_allclose([drawn.mean(0).numpy(), drawn.std(0).numpy()], [[1, -2], [0.5] * 2], atol=0.04)
    assert_allclose(mean.grad, 1, rtol=1e-4)
    assert not distribution.sample().requires_grad


@pytest.mark.parametrize(
    "make",
    [
        Categorical,
        lambda: Categorical([-1.0, 2.0]),
        lambda: Categorical([0.5, 0.5]).log_prob(0.5),
        lambda: Normal(0, tg.zeros(1)),
    ],
)
def test_bad_input_is_refused(make):
    with pytest.raises(ValueError, match="Categorical|Normal"):
        make()
