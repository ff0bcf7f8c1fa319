import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import tinygrad_edu as tg
from tests.support import checks
from tests.support.table import Call
from tinygrad_edu import Value
from tinygrad_edu.functions.numpy_bridge import FUNCTIONS, UFUNCS

X = np.random.default_rng(0).uniform(0.1, 0.9, (4, 4))
Y = X.T + np.eye(4) / 20

CALLS = {
    **dict.fromkeys(
        [np.sum, np.mean, np.max, np.amax, np.min, np.amin, np.prod, np.median, np.var, np.std],
        lambda f, x: (f(x), f(x, 0), f(x, axis=-1, keepdims=True)),
    ),
    **dict.fromkeys(
        [np.cumsum, np.cumprod, np.sort, np.flip, np.diff], lambda f, x: (f(x), f(x, axis=0))
    ),
    **dict.fromkeys(
        [np.trace, np.diag, np.diagonal, np.tril, np.triu, np.round], lambda f, x: (f(x), f(x, 1))
    ),
    **dict.fromkeys(
        [np.ravel, np.transpose, np.squeeze, np.copy, np.linalg.inv], lambda f, x: (f(x),)
    ),
    **dict.fromkeys(
        [np.concatenate, np.stack, np.vstack, np.hstack, np.column_stack],
        lambda f, x: (f([x, Y]), f((Y[0], x[0]))),
    ),
    **dict.fromkeys(
        [np.dot, np.outer, np.linalg.solve], lambda f, x: (f(x, Y), f(Y, x), f(x, Y[0]))
    ),
    **dict.fromkeys([np.roll, np.repeat], lambda f, x: (f(x, 2), f(x, 3, axis=1))),
    **dict.fromkeys([np.swapaxes, np.moveaxis], lambda f, x: (f(x, 0, -1),)),
    np.tensordot: lambda f, x: (f(x, Y), f(x, Y, axes=(0, 1))),
    np.linalg.norm: lambda f, x: (f(x), f(x, 1, axis=0), f(x[0], np.inf)),
    np.einsum: lambda f, x: (f("ij,kj", x, Y),),
    np.tile: lambda f, x: (f(x, 2), f(x, (2, 1, 2))),
    np.take_along_axis: lambda f, x: (f(x, Y.argsort(0), 0),),
    np.split: lambda f, x: (*f(x, 2), *f(x, [1, 1], axis=1)),
    np.where: lambda f, x: (f(x > 0.5, x, Y),),
    np.clip: lambda f, x: (f(x, 0.3, 0.6), f(x, None, 0.5)),
    np.reshape: lambda f, x: (f(x, (2, -1)), f(x, 16), f(x, (2, -1), order="F")),
    np.ravel: lambda f, x: (f(x), f(x, "F"), x.copy().ravel(order="F").reshape(8, 2, order="F")),
    np.append: lambda f, x: (f(x, 1.0), f(Y, x, axis=1)),
    np.insert: lambda f, x: (f(x, 0, 1, axis=1), f(x, -1, Y[0], 0), f(x, 4, Y, 1), f(x, 3, 9)),
    np.expand_dims: lambda f, x: (f(x, 1), f(x, (0, -1))),
    np.broadcast_to: lambda f, x: (f(x, (2, 4, 4)),),
}


def check(function):
    found = function(Value(X))
    assert all(type(part) is Value for part in found)
    checks.assert_close(found, function(X))
    checks.check_first_order(Call(lambda lib, x: function(x), X))


@pytest.mark.parametrize("f", [f for f in FUNCTIONS if f not in (np.shape, np.ndim)])
def test_functions_give_numpys_values_and_are_differentiated(f):
    check(lambda x: CALLS[f](f, x))


@pytest.mark.parametrize("name", UFUNCS)
def test_ufuncs_give_numpys_values_and_are_differentiated(name):
    f = getattr(np, name, None) or getattr(special, name)
    if name.startswith("bitwise") or name == "invert":
        check(lambda x: (f(*[x > 0.5, Y > 0.5][: f.nin]),))
    else:
        check(lambda x: (f(x),) if f.nin == 1 else (f(x, Y + 0.01), f(Y + 0.01, x)))


def add_into_an_array(x):
    array = np.zeros((4, 4))
    array += x


@pytest.mark.parametrize(
    "call",
    [
        np.asarray,
        np.cbrt,
        np.linalg.det,
        np.add.reduce,
        add_into_an_array,
        lambda x: np.array([x, x]),
        lambda x: np.mean([x[0, 0], x[0, 1]]),
        lambda x: np.sum(x, where=X > 0.5),
        lambda x: np.exp(x, dtype=np.float32),
        lambda x: np.pad(array=x, pad_width=1),
    ],
)
def test_the_rest_refuse_only_while_a_gradient_is_at_stake(call):
    with pytest.raises(TypeError, match="gradient"):
        call(Value(X))
    if call is not add_into_an_array:
        assert_allclose(call(Value(X).detach()), call(X))
        with tg.no_grad():
            assert_allclose(call(Value(X)), call(X))


def test_questions_without_a_gradient_are_answered():
    x = Value(X)
    assert np.argmax(x) == X.argmax() and np.shape(x) == (4, 4) and np.ndim(x) == 2
    assert np.allclose(x, X) and np.size(x) == 16
    assert_allclose(X[tg.tensor([2, 0])], X[[2, 0]])
    assert_allclose(X[x > 0.5], X[X > 0.5])
