"""The public way to add an op."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops import Data, Primitive, Rule, settle, shape_of, shield
from .modes import no_grad
from .value import Value, read_only


def define_op(name: str, forward: Callable[..., Any], *rules: Rule | None) -> Primitive:
    """Make a differentiable op from a NumPy function and one backward rule for each input.

    `rule(g, out, *inputs)` returns the gradient for its input, given the gradient `g` for the
    output; None in place of a rule means that no gradient flows to that input. Rules written
    with operators and NumPy's ufuncs give higher derivatives too.

    >>> cube = define_op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    """

    def checked_forward(*inputs: Data) -> Data:
        if len(inputs) != len(rules):
            raise TypeError(f"{name} has rules for {len(rules)} inputs, but got {len(inputs)}")
        return _call_on_arrays(forward, inputs)

    checked = [rule and _checked_rule(name, i, rule) for i, rule in enumerate(rules)]
    return Primitive(name, checked_forward, checked, pure=False, listed=False)


def _call_on_arrays(function: Callable[..., Any], args: tuple[Data, ...]) -> Data:
    """Keep the graph's arrays and the user's apart: theirs may be written to, or reused."""
    guarded = [read_only(a) if type(a) is np.ndarray else np.asarray(a)[()] for a in args]
    with no_grad():
        result = function(*guarded)
    return settle(np.array(result._array() if isinstance(result, Value) else result))


def _checked_rule(name: str, position: int, rule: Rule) -> Rule:
    def checked(g: Any, out: Any, *inputs: Any) -> Any:
        args = (g, out, *inputs)
        if not isinstance(out, Value):
            share = _call_on_arrays(rule, args) if _is_raw(g) else rule(*args)
        elif out.requires_grad:
            share = rule(*args)
        else:  # a first derivative inside jit, where the rule may use any NumPy function
            raw = tuple(arg._array() for arg in args)
            share = Value(_call_on_arrays(rule, raw), requires_grad=False)
        have, want = shape_of(share), shape_of(inputs[position])
        fits = len(have) >= len(want) and all(w in (1, h) for h, w in zip(have[::-1], want[::-1]))
        if share is None or not fits or have not in (want, shape_of(out)):
            got = "None" if share is None else f"shape {have}"
            raise ValueError(
                f"{name}: the rule for input {position} returned {got}, but that input has "
                f"shape {want}"
            )
        return shield(g, share) if have == shape_of(g) else share

    return checked


def _is_raw(data: Any) -> bool:
    return isinstance(data, float | np.ndarray | np.generic)
