"""Library functions that `jit` records as one step, however many ops they are made of."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .. import ops
from .backward import gradients
from .modes import DEFAULT, MODE, using
from .value import Value, apply, wrap

Function = Callable[..., Value]


def composite(settings: int = 0) -> Callable[[Function], Function]:
    """Mark a function of Values, and then `settings` hashable arguments, that returns one Value.

    Eager mode just calls it. `jit` looks inside only when it compiles, so attention costs one
    tape entry. It must therefore depend on its arguments alone: no random draws, no reading data.
    """

    def decorate(function: Function) -> Function:
        def call(inputs: Sequence[Any], wanted: Sequence[bool]) -> tuple[list[Value], Value]:
            operands = []
            for operand, tracked in zip(inputs, wanted):
                fresh = apply(ops.identity, operand) if type(operand) is Value else wrap(operand)
                fresh.requires_grad |= tracked
                operands.append(fresh)
            return operands, function(*operands, *inputs[len(operands) :])

        @using(**DEFAULT._asdict())
        def forward(*inputs: Any) -> ops.Data:
            return call(inputs, [False] * (len(inputs) - settings))[1]._data

        def rule(g: Any, out: Any, wanted: Sequence[bool], *inputs: Any) -> list[Any]:
            # Run the function again to get its graph. The compiler merges the two runs.
            lifted = isinstance(g, Value)
            create_graph = lifted and MODE.get().grad
            with using(grad=True, tape=MODE.get().tape if lifted else None):
                operands, result = call(inputs, wanted)
                found = gradients(result, g, operands, create_graph)
            return [share if lifted or share is None else share._data for share in found]

        name = function.__name__.lstrip("_")
        op = ops.Primitive(
            name, forward, joint_rule=rule, settings=settings, expand=forward, listed=False
        )

        @functools.wraps(function)
        def recorded(*args: Any) -> Value:
            mode = MODE.get()
            return mode.tape.record(op, args, mode.grad) if mode.tape else function(*args)

        return recorded

    return decorate
