"""What is checked of each call in the table. The differences here share no code with gradcheck."""

import itertools
import warnings

import numpy as np

import tinygrad_edu as tg

STEP = 1e-6


def is_float(x):
    return x.dtype.kind == "f"


def as_values(arrays, tracked=True):
    return [tg.Value(x, requires_grad=tracked and is_float(x)) for x in arrays]


def results(fn, lib, inputs):
    tg.manual_seed(0)
    out = fn(lib, *inputs)
    return list(out) if isinstance(out, tuple | list) else [out]


def random_like(arrays, seed):
    random = np.random.default_rng(seed)
    return [np.asarray(random.normal(size=x.shape), x.dtype) for x in arrays]


def dot(left, right):
    return sum((a * b).sum() for a, b in zip(left, right, strict=True))


def floats(values):
    return [x for x in values if is_float(x)]


def backward(call, values):
    """The outputs, after backward() from a random upstream gradient for each."""
    outputs = results(call.fn, tg, values)
    loss = dot(floats(outputs), random_like(floats(outputs), 1))
    if getattr(loss, "requires_grad", False):
        loss.backward()
    return outputs


def gradients_of(values):
    return [np.zeros(x.shape, x.dtype) if x.grad is None else x.grad for x in floats(values)]


def assert_slopes(f, arrays, gradients):
    """Each gradient gives f's slope along a random direction, which any wrong entry would spoil."""
    positions = [i for i, x in enumerate(arrays) if is_float(x)]
    directions = random_like(floats(arrays), 2)
    for i, gradient, direction in zip(positions, gradients, directions, strict=True):
        assert np.shape(gradient) == arrays[i].shape
        above, below = (
            float(f([*arrays[:i], np.asarray(arrays[i] + step * direction), *arrays[i + 1 :]]))
            for step in (STEP, -STEP)
        )
        measured, claimed = (above - below) / (2 * STEP), np.sum(gradient * direction)
        tolerance = 1e-6 * np.sum(abs(gradient * direction)) + 2e-8 * (1 + abs(above))
        assert abs(measured - claimed) <= tolerance, f"input {i}: {claimed}, not {measured}"


def check_first_order(call):
    values = as_values(call.inputs)
    upstream = random_like(floats(backward(call, values)), 1)
    gradients = gradients_of(values)

    def loss(arrays):
        return dot(floats(results(call.fn, tg, as_values(arrays, tracked=False))), upstream)

    assert_slopes(loss, call.inputs, gradients)
    for value, array in zip(values, call.inputs):
        np.testing.assert_array_equal(value.numpy(), array, "an input changed", strict=True)
    held = [x for x in gradients + [v.data for v in values] if isinstance(x, np.ndarray)]
    assert all(x.flags.writeable for x in held)
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(held, 2))


def slope_along(call, values, create_graph):
    """The gradient's length along a fixed direction. `values` ends with the upstream gradients."""
    inputs, upstream = values[: len(call.inputs)], values[len(call.inputs) :]
    loss = dot(floats(results(call.fn, tg, inputs)), upstream)
    found = tg.autograd.grad(loss, floats(inputs), create_graph=create_graph, allow_unused=True)
    pairs = zip(found, random_like(floats(inputs), 3))
    return sum(((g * direction).sum() for g, direction in pairs if g is not None), tg.Value(0))


def with_upstream(call):
    outputs = floats(results(call.fn, tg, as_values(call.inputs)))
    return call.inputs + random_like(outputs, 1)


def check_second_order(call):
    """Upstream gradients are differentiated too, or a linear op's rule would go unchecked."""
    arrays = with_upstream(call)
    if len(arrays) == len(call.inputs) or not floats(call.inputs):
        return
    values = as_values(arrays)
    slope = slope_along(call, values, create_graph=True)
    slope.backward()

    def plain_slope(arrays):
        return slope_along(call, as_values(arrays), create_graph=False).item()

    np.testing.assert_allclose(slope.item(), plain_slope(arrays), rtol=1e-9, atol=1e-12)
    assert_slopes(plain_slope, arrays, gradients_of(values))


def assert_close(ours, expected, tolerance=1e-9):
    for a, b in zip(ours, expected, strict=True):
        a, b = (np.asarray(x.numpy() if isinstance(x, tg.Value) else x) for x in (a, b))
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        if not np.array_equal(a, b):
            np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)


def in_float32(arrays):
    return [x.astype(np.float32) if is_float(x) else x for x in arrays]


def check_float32(call):
    if call.float32 and floats(call.inputs):
        values = as_values(in_float32(call.inputs))
        outputs = floats(backward(call, values))
        assert {x.dtype for x in outputs + gradients_of(values)} == {np.dtype(np.float32)}


def check_against_torch(call, torch):
    if not call.torch:
        return
    values = as_values(call.inputs)
    ours = backward(call, values)
    tensors = [torch.tensor(x, requires_grad=is_float(x)) for x in call.inputs]
    with warnings.catch_warnings(action="ignore"):
        theirs = results(call.torch, torch, tensors)
    assert_close(ours, [out.detach().numpy() for out in theirs])
    upstream = map(torch.tensor, random_like(floats(ours), 1))
    loss = dot([out for out in theirs if out.is_floating_point()], upstream)
    if getattr(loss, "requires_grad", False):
        loss.backward()
    leaves = [x for x in tensors if x.requires_grad]
    expected = [(torch.zeros_like(x) if x.grad is None else x.grad).numpy() for x in leaves]
    assert_close(gradients_of(values), expected)


def check_compiled(call, second_order=False):
    """`jit` gives the outputs and gradients of eager mode, which the other checks vouch for."""

    def first(*values):
        return backward(call, values)

    def second(*values):
        slope = slope_along(call, values, create_graph=True)
        slope.backward()
        return [slope]

    arrays = with_upstream(call) if second_order else call.inputs
    if second_order and (len(arrays) == len(call.inputs) or not floats(call.inputs)):
        return
    step = second if second_order else first
    compiled = tg.jit(step, force=True)
    eager_values, values = as_values(arrays), as_values(arrays)
    assert_close(compiled(*values), step(*eager_values))
    assert_close(gradients_of(values), gradients_of(eager_values))
    if any(x.grad is not None and x.numel() for x in floats(values)):
        assert compiled.compiled_calls == 1
