"""Recurrent layers: each is one primitive for a whole sequence, with backprop through time.

`inputs`, of shape (time, batch, gates * hidden), has been through the input weights already. A
state has shape (batch, hidden), and the result is the state after every step. Only the product
with `weight` has to wait for the step before, so the rules do all else for every step at once.
"""

from collections.abc import Sequence

from .elementwise import shield, sigmoid, tanh
from .movement import along, cat, reshape, slice_
from .primitive import PRIMITIVES, Data, fused
from .products import as_rows, back_matmul, matmul, transposed


def _unstack(x: Data) -> list[Data]:
    rest = tuple(map(range, x.shape[1:]))
    return [slice_(x, (t, *rest)) for t in range(x.shape[0])]


def _stack(parts: Sequence[Data]) -> Data:
    return reshape(cat(*parts, 0), (len(parts), *parts[0].shape))


def _split(x: Data, gates: int) -> list[Data]:
    *lead, width = x.shape
    whole, size = tuple(map(range, lead)), width // gates
    return [slice_(x, (*whole, range(start, start + size))) for start in range(0, width, size)]


def _before(first: Data, states: Data) -> Data:
    """The state that each step started from."""
    earlier = slice_(states, along(states.shape, 0, range(states.shape[0] - 1)))
    return cat(reshape(first, (1, *first.shape)), earlier, 0)


def _backwards(*sequences: Data) -> list[tuple[Data, ...]]:
    return list(zip(*map(_unstack, sequences)))[::-1]


def _chain(g: Data, slope: Data) -> Data:
    return shield(g, g * slope)


def _weight_gradient(d_products: Data, before: Data) -> Data:
    return back_matmul(transposed(as_rows(d_products)), as_rows(before), 0)


# h' = activation(x + h W')


def _rnn(inputs: Data, h: Data, weight: Data, activation: str) -> Data:
    states, columns = [], transposed(weight)
    for x in _unstack(inputs):
        h = PRIMITIVES[activation](x + matmul(h, columns))
        states.append(h)
    return _stack(states)


def _rnn_rule(
    g: Data, out: Data, wanted: Sequence[bool], inputs: Data, h: Data, weight: Data, activation: str
) -> list[Data]:
    (rule,) = PRIMITIVES[activation].rules
    assert rule
    d_h, steps = 0.0, []
    for g_t, after in _backwards(g, out):
        d_h = g_t + d_h
        # The slopes of tanh and relu can both be read from their result.
        steps.append(shield(d_h, rule(d_h, after, after)))
        d_h = back_matmul(steps[-1], weight, 0)
    d_inputs = _stack(steps[::-1])
    return [d_inputs, d_h, _weight_gradient(d_inputs, _before(h, out))]


rnn = fused("rnn", _rnn, joint_rule=_rnn_rule, settings=1)


# h' = (1 - update) * new + update * h


def _gru_gates(x: Data, recurrent: Data) -> tuple[Data, ...]:
    (x_reset, x_update, x_new), (h_reset, h_update, h_new) = _split(x, 3), _split(recurrent, 3)
    reset = sigmoid(x_reset + h_reset)
    return reset, sigmoid(x_update + h_update), tanh(x_new + reset * h_new), h_new


def _gru(inputs: Data, h: Data, weight: Data, bias: Data) -> Data:
    states, columns = [], transposed(weight)
    for x in _unstack(inputs):
        _, update, new, _ = _gru_gates(x, matmul(h, columns) + bias)
        h = new + update * (h - new)
        states.append(h)
    return _stack(states)


def _gru_rule(
    g: Data, out: Data, wanted: Sequence[bool], inputs: Data, h: Data, weight: Data, bias: Data
) -> list[Data]:
    before = _before(h, out)
    reset, update, new, h_new = _gru_gates(inputs, matmul(before, transposed(weight)) + bias)
    # The slope of h' with respect to what goes into each gate.
    by_new = (1 - update) * (1 - new * new)
    by_reset = by_new * h_new * (reset * (1 - reset))
    by_update = (before - new) * (update * (1 - update))

    d_h, totals, steps = 0.0, [], []
    for g_t, kept, slopes in _backwards(g, update, cat(by_reset, by_update, by_new * reset, 2)):
        totals.append(total := g_t + d_h)
        steps.append(_chain(cat(total, total, total, 1), slopes))
        d_h = _chain(total, kept) + back_matmul(steps[-1], weight, 0)
    d_recurrent = _stack(steps[::-1])
    d_inputs = cat(*_split(d_recurrent, 3)[:2], _chain(_stack(totals[::-1]), by_new), 2)
    return [d_inputs, d_h, _weight_gradient(d_recurrent, before), d_recurrent]


gru = fused("gru", _gru, joint_rule=_gru_rule)


# c' = forget * c + write * new, and h' = show * tanh(c')


def _lstm_gates(total: Data) -> tuple[Data, ...]:
    write, forget, new, show = _split(total, 4)
    return sigmoid(write), sigmoid(forget), tanh(new), sigmoid(show)


def _lstm(inputs: Data, h: Data, c: Data, weight: Data) -> Data:
    states, cells, columns = [], [], transposed(weight)
    for x in _unstack(inputs):
        write, forget, new, show = _lstm_gates(x + matmul(h, columns))
        c = forget * c + write * new
        h = show * tanh(c)
        states.append(h)
        cells.append(c)
    return reshape(cat(*states, *cells, 0), (2, len(states), *h.shape))


def _lstm_rule(
    g: Data, out: Data, wanted: Sequence[bool], inputs: Data, h: Data, c: Data, weight: Data
) -> list[Data]:
    states, cells = _unstack(out)
    before, squashed = _before(h, states), tanh(cells)
    write, forget, new, show = _lstm_gates(inputs + matmul(before, transposed(weight)))
    # The slope of c' with respect to what goes into the first three gates, and of h' for the last.
    by_gates = cat(
        new * (write * (1 - write)),
        _before(c, cells) * (forget * (1 - forget)),
        write * (1 - new * new),
        squashed * (show * (1 - show)),
        2,
    )
    by_cell = show * (1 - squashed * squashed)

    d_h, d_c, steps = 0.0, 0.0, []
    for g_h, g_c, kept, shown, slopes in _backwards(*_unstack(g), forget, by_cell, by_gates):
        d_h = g_h + d_h
        d_c = g_c + d_c + _chain(d_h, shown)
        steps.append(_chain(cat(d_c, d_c, d_c, d_h, 1), slopes))
        d_h, d_c = back_matmul(steps[-1], weight, 0), _chain(d_c, kept)
    d_inputs = _stack(steps[::-1])
    return [d_inputs, d_h, d_c, _weight_gradient(d_inputs, before)]


# The result has shape (2, time, batch, hidden): every h, then every c.
lstm = fused("lstm", _lstm, joint_rule=_lstm_rule)
