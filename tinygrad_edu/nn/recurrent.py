"""Recurrent layers, and cells that take one step. The recurrences are in `ops.recurrence`."""

from typing import Any

import numpy as np

from .. import ops
from ..engine.value import Value, apply, wrap
from ..functions import cat, stack
from ..functions.arguments import in_dtype
from . import functional as F
from .functional.activations import checked_probability
from .module import Module
from .weights import check_sizes, parameter, start_uniform

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNCell"]

_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def _part(x: Value, axis: int, part: int | range) -> Value:
    return apply(ops.slice_, x, ops.along(x.shape, axis, part))


def _reversed(x: Value) -> Value:
    return _part(x, 0, range(x.shape[0])[::-1])


class _Recurrent(Module):
    """One or more sets of recurrent weights, told apart by a suffix to their names."""

    mode: str  # "LSTM", "GRU", or a plain RNN's "tanh" or "relu"

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool, widths: dict[str, int], **storage: Any
    ) -> None:
        check_sizes(self, input_size=input_size, hidden_size=hidden_size)
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = {"LSTM": 4, "GRU": 3}.get(self.mode, 1) * hidden_size
        for suffix, width in widths.items():
            shapes = [(rows, width), (rows, hidden_size), (rows,), (rows,)]
            for name, shape in zip(_WEIGHTS, shapes if bias else shapes[:2]):
                setattr(self, name + suffix, parameter(self, name + suffix, *shape, **storage))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        start_uniform(self.parameters(), self.hidden_size)

    def _choose(self, nonlinearity: str) -> None:
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(
                f"{type(self).__name__}: nonlinearity is 'tanh' or 'relu', not {nonlinearity!r}"
            )
        self.mode = self.nonlinearity = nonlinearity

    def _label(self) -> str:
        return f"{type(self).__name__}({self.input_size}, {self.hidden_size})"

    def _input(self, input: Any, weight: Value, axes: tuple[str, ...]) -> Value:
        """The checked input. `axes` names those before the features; the batch is optional."""
        x = in_dtype(input, weight.dtype)
        if len(x.shape) - len(axes) not in (0, 1) or x.shape[-1] != self.input_size:
            raise ValueError(
                f"{self._label()} needs an input of shape ({', '.join(axes)}, {self.input_size}), "
                f"but got {x.shape}: put the features on the last axis, or change input_size"
            )
        return x

    def _first_state(self, given: Any, shape: ops.Shape, dtype: np.dtype) -> list[Value]:
        """[h], or an LSTM's [h, c]: zeros unless given."""
        count = 2 if self.mode == "LSTM" else 1
        if given is None:
            return [wrap(np.zeros(shape, dtype))] * count
        if count == 2 and not (isinstance(given, tuple | list) and len(given) == 2):
            raise TypeError(f"{self._label()}: the state must be a pair, (h, c)")
        state = [in_dtype(part, dtype) for part in (given if count == 2 else [given])]
        for part in state:
            if part.shape != shape:
                raise ValueError(
                    f"{self._label()}: for this input the state must have shape {shape}, but got "
                    f"{part.shape}: pass None to start from zeros"
                )
        return state

    def _run(self, x: Value, state: list[Value], suffix: str) -> list[Value]:
        """Each part of the state after every step, for x of shape (time, batch, features)."""
        w_ih, w_hh, b_ih, b_hh = (getattr(self, name + suffix, None) for name in _WEIGHTS)
        if self.mode == "GRU":  # its reset gate scales b_hh, so the two biases cannot be merged
            b_hh = b_hh if self.bias else np.zeros(3 * self.hidden_size, x.dtype)
            return [apply(ops.gru, F.linear(x, w_ih, b_ih), *state, w_hh, b_hh)]
        inputs = F.linear(x, w_ih, ops.add(b_ih, b_hh) if self.bias else None)
        if self.mode != "LSTM":
            return [apply(ops.rnn, inputs, *state, w_hh, self.mode)]
        both = apply(ops.lstm, inputs, *state, w_hh)
        return [_part(both, 0, 0), _part(both, 0, 1)]

    def extra_repr(self) -> str:
        shown = self._unusual(num_layers=1, nonlinearity="tanh", bias=True, batch_first=False)
        shown += self._unusual(dropout=0, bidirectional=False)
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *shown])


class _Cell(_Recurrent):
    weight_ih: Value

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, **storage: Any
    ) -> None:
        super().__init__(input_size, hidden_size, bias, {"": input_size}, **storage)

    def forward(self, input: Any, hx: Any = None) -> Any:
        """The next state, from an input (batch, input_size) and a state (batch, hidden_size)."""
        x = self._input(input, self.weight_ih, ("batch",))
        shape = (*x.shape[:-1], self.hidden_size)
        state = [ops.as_rows(part) for part in self._first_state(hx, shape, x.dtype)]
        sequence = ops.reshape(x, (1, state[0].shape[0], self.input_size))
        after = [ops.reshape(part, shape) for part in self._run(sequence, state, "")]
        return tuple(after) if self.mode == "LSTM" else after[0]


class RNNCell(_Cell):
    """One step of `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        **storage: Any,
    ) -> None:
        self._choose(nonlinearity)
        super().__init__(input_size, hidden_size, bias, **storage)


class GRUCell(_Cell):
    """One step of `GRU`."""

    mode = "GRU"


class LSTMCell(_Cell):
    """One step of `LSTM`. Its state is a pair, (h, c)."""

    mode = "LSTM"


class _Layers(_Recurrent):
    weight_ih_l0: Value

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        **storage: Any,
    ) -> None:
        check_sizes(self, num_layers=num_layers)
        self.num_layers, self.batch_first = num_layers, batch_first
        self.dropout, self.bidirectional = checked_probability(dropout), bidirectional
        directions = self._directions()
        widths = {
            f"_l{layer}{direction}": hidden_size * len(directions) if layer else input_size
            for layer in range(num_layers)
            for direction in directions
        }
        super().__init__(input_size, hidden_size, bias, widths, **storage)

    def _directions(self) -> tuple[str, ...]:
        return ("", "_reverse") if self.bidirectional else ("",)

    def flatten_parameters(self) -> None:
        """Nothing to do: in PyTorch this lays the weights out for a GPU."""

    def forward(self, input: Any, hx: Any = None) -> tuple[Value, Any]:
        """The top layer's h at every step, and every layer's last state.

        The input is (time, batch, input_size), or batch first if the layer was made so. A state
        is always (layers * directions, batch, hidden_size).
        """
        axes = ("batch", "time") if self.batch_first else ("time", "batch")
        x = self._input(input, self.weight_ih_l0, axes)
        batched = len(x.shape) == 3
        if batched and self.batch_first:
            x = ops.permute(x, (1, 0, 2))
        if not x.shape[0]:
            raise ValueError(f"{self._label()} needs at least one time step, but got none")
        shape = (self.num_layers * len(self._directions()), *x.shape[1:-1], self.hidden_size)
        first = self._first_state(hx, shape, x.dtype)
        if batched:
            x, last = self._through_layers(x, first)
            x = ops.permute(x, (1, 0, 2)) if self.batch_first else x
        else:
            x, last = self._through_layers(x.unsqueeze(1), [part.unsqueeze(1) for part in first])
            x, last = x.squeeze(1), [part.squeeze(1) for part in last]
        return x, tuple(last) if self.mode == "LSTM" else last[0]

    def _through_layers(self, x: Value, first: list[Value]) -> tuple[Value, list[Value]]:
        last: list[list[Value]] = []
        for layer in range(self.num_layers):
            x = F.dropout(x, self.dropout, self.training) if layer else x
            outputs = []
            for direction in self._directions():
                state = [_part(part, 0, len(last)) for part in first]
                steps = self._run(_reversed(x) if direction else x, state, f"_l{layer}{direction}")
                outputs.append(_reversed(steps[0]) if direction else steps[0])
                last.append([_part(part, 0, x.shape[0] - 1) for part in steps])
            x = cat(outputs, 2) if self.bidirectional else outputs[0]
        return x, [stack(parts) for parts in zip(*last)]


class RNN(_Layers):
    """h' = tanh(x @ weight_ih.T + bias_ih + h @ weight_hh.T + bias_hh), or relu of the same."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **options: Any,
    ) -> None:
        self._choose(nonlinearity)
        super().__init__(input_size, hidden_size, num_layers, *args, **options)


class GRU(_Layers):
    """An RNN with gates. The weights' rows are for the gates reset, update and new."""

    mode = "GRU"


class LSTM(_Layers):
    """An RNN whose state is (h, c). The weights' rows are the gates input, forget, cell, output."""

    mode = "LSTM"
