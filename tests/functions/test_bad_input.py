"""Each error names the op, what it got, and the likely fix."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Value

CASES = [
    (lambda x: Value([[1, 2], [3]]), "rows of different lengths: pad"),
    (lambda x: x + [[1, 2], [3]], "rows of different lengths"),
    (lambda x: Value("3"), "got text .*convert"),
    (lambda x: x * "3", "got text"),
    (lambda x: tg.tensor(["a"]), "got text"),
    (lambda x: Value([1, None]), "real numbers"),
    (lambda x: Value(1j), "complex"),
    (lambda x: Value(np.ma.array([1.0], mask=[True])), "filled"),
    (lambda x: x + np.ones(2), r"add cannot take shape \(2, 3\) and \(2,\).*reshape"),
    (lambda x: x @ x, r"matmul cannot take shape \(2, 3\) and \(2, 3\).*transpose"),
    (lambda x: x @ 2.0, r"use \* for a scalar"),
    (lambda x: x.bmm(x.T), r"bmm needs .*\(2, 3\)"),
    (lambda x: x.dot(x), "dot needs two vectors"),
    (lambda x: x.backward(), r"needs a scalar, but got shape \(2, 3\).*sum"),
    (lambda x: x.backward(np.ones(3)), r"\(2, 3\), but got \(3,\)"),
    (lambda x: x.detach().sum().backward(), "needs a tracked Value.*detached"),
    (lambda x: x.item(), r"\(2, 3\) is not one number"),
    (lambda x: bool(x), r"\.any\(\)"),
    (lambda x: list(x.sum()), "scalar Value has no length"),
    (lambda x: [1, 2][x.sum()], "only one integer"),
    (lambda x: setattr(x, "data", np.ones(2)), r"\(2, 3\), but was given \(2,\)"),
    (lambda x: setattr(x, "grad", np.ones(2)), r"\(2, 3\), but was given \(2,\)"),
    (lambda x: x.sum(2), "sum: dim 2 is out of range.*-2 to 1"),
    (lambda x: x.mean((0, -2)), "names an axis twice"),
    (lambda x: x[:0].max(), "empty axis"),
    (lambda x: x[:, :0].argmax(1), "empty axis"),
    (lambda x: x[:0].median(), "empty"),
    (lambda x: x.reshape(4), r"reshape cannot take shape \(2, 3\) with \(4,\)"),
    (lambda x: x.reshape(-2, 3), "one -1"),
    (lambda x: x.permute(0, 0), "each axis exactly once"),
    (lambda x: x.expand(4, 3), "only axes of size 1"),
    (lambda x: x.repeat(2), "a count for each axis"),
    (lambda x: x[None].t(), "use transpose"),
    (lambda x: x[2], "2 is out of range for axis 0, which has size 2"),
    (lambda x: x[:, [0, -4]], "-4 is out of range for axis 1"),
    (lambda x: x[0, 0, 0], "3 axes"),
    (lambda x: x[0.5], "must be integers"),
    (lambda x: x["a"], "got text"),
    (lambda x: x[np.ones(3, bool)], r"mask of shape \(3,\)"),
    (lambda x: x[[0, 1], [0, 1, 2]], "do not broadcast"),
    (lambda x: tg.cat([x, x.T]), r"cat cannot take shape \(2, 3\) and \(3, 2\)"),
    (lambda x: tg.cat([]), "at least one"),
    (lambda x: tg.cat([x.sum()]), "use stack"),
    (lambda x: tg.stack([x, x.T]), "equal shapes"),
    (lambda x: x.split([1, 1], 1), "do not add up"),
    (lambda x: x.split(0), "do not add up"),
    (lambda x: x.chunk(0), "at least 1"),
    (lambda x: x.narrow(1, 2, 2), "do not fit"),
    (lambda x: x.gather(1, [[3]]), "gather: 3 is outside the range 0 to 2"),
    (lambda x: x.gather(1, [[-1]]), "-1 is outside"),
    (lambda x: x.gather(1, [0, 1]), "unsqueeze"),
    (lambda x: x.gather(1, x), "must be integers"),
    (lambda x: x.scatter(1, [[0, 1]], [[1.0]]), "src has shape"),
    (lambda x: x.topk(4), "k is 4, but axis 1 has 3"),
    (lambda x: x[0].tril(), "needs a matrix"),
    (lambda x: tg.where(x, x, x), "must be boolean"),
    (lambda x: x.masked_fill(x, 0), "must be boolean"),
    (lambda x: x.masked_fill(np.ones(2, bool), 0), r"\(2,\)"),
    (lambda x: x.long().masked_fill(x > 0, -np.inf), "cannot hold -inf"),
    (lambda x: x > 0 & x, "brackets"),
    (lambda x: (x > 0) - (x > 1), "boolean"),
    (lambda x: x.clamp(), "min, max or both"),
    (lambda x: x.long() // 0, "integer.*0"),
    (lambda x: x.long() % 0, "integer.*0"),
    (lambda x: tg.einsum("ij,jk", x, x), "sizes of j differ"),
    (lambda x: tg.einsum("i", x), "one letter for each axis"),
    (lambda x: tg.einsum("ij->k", x), "belong to an operand"),
    (lambda x: tg.einsum("i.j", x), "with a letter"),
    (lambda x: tg.linalg.inv(x @ x.T), "singular"),
    (lambda x: tg.linalg.norm(x, 2), "no matrix norm"),
    (lambda x: x.to("cuda"), "CPU only"),
    (lambda x: tg.zeros(1, device="mps"), "CPU only"),
    (lambda x: x.to(np.complex64), "real numbers"),
    (lambda x: tg.zeros(1, pin_memory=True), "pin_memory"),
    (lambda x: tg.arange(0, 1, 0), "not 0"),
    (lambda x: tg.randint(3, 3, (1,)), "no integers"),
    (lambda x: tg.randint(0, 5), "shape last"),
    (lambda x: tg.randn_like(x.long()), "draws floats"),
    (lambda x: (x - 2).multinomial(1), "softmax"),
    (lambda x: (x * np.nan).multinomial(1), "finite"),
    (lambda x: (x * 0).multinomial(1), "above 0"),
    (lambda x: x.multinomial(4), "at least 4 weights"),
    (lambda x: (x * 2).bernoulli(), "between 0 and 1"),
]


@pytest.mark.parametrize("call, message", CASES, ids=[message for _, message in CASES])
def test_the_error_says_what_is_wrong(call, message):
    x = Value(np.ones((2, 3)))
    with pytest.raises(Exception, match=message) as caught:
        call(x)
    assert caught.errisinstance(
        (TypeError, ValueError, IndexError, RuntimeError, ZeroDivisionError)
    )
    assert x.tolist() == [[1, 1, 1]] * 2 and x.grad is None
