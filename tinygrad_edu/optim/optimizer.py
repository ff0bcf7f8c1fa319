"""What every optimiser shares: parameter groups, state, and the step loop."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..engine.modes import MODE, enable_grad
from ..engine.storage import to_data
from ..engine.value import Value, wrap
from ..ops import Data, shape_of
from .cohort import Cohort, State

Group = dict[str, Any]


class Optimizer:
    """Moves parameters against their gradients.

    A subclass may override `step`, as in PyTorch. The built-in ones give `update` instead: a
    formula for one parameter, which runs on arrays here and on symbols in the compiler.
    """

    def __init__(self, params: Iterable[Any], defaults: Group) -> None:
        if isinstance(params, Value) or hasattr(params, "parameters"):
            raise TypeError(
                f"{type(self).__name__} takes several parameters, but got one "
                f"{type(params).__name__}: pass model.parameters(), or a list"
            )
        self.defaults = defaults
        self.param_groups: list[Group] = []
        self._state: State = defaultdict(dict)
        self._cohorts: list[tuple[Group, Cohort]] = []  # they hold the state while steps run
        self._lineup: list[Any] = []  # what they were formed from
        if not (params := list(params)):
            raise ValueError(
                f"{type(self).__name__} got no parameters: wrap weights in nn.Parameter, and "
                "note that model.parameters() can be read only once"
            )
        for group in params if isinstance(params[0], dict) else [{"params": params}]:
            self.add_param_group(group)

    @property
    def state(self) -> State:
        """For each parameter, a dict of what is kept between steps. Read it anew after a step."""
        for _, cohort in self._cohorts:
            cohort.give_back(self._state)
        self._cohorts, self._lineup = [], []
        return self._state

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_state": self.state, "_cohorts": [], "_lineup": []}

    def add_param_group(self, group: Group) -> None:
        """Train more parameters, `group["params"]`, with options of their own."""
        name = type(self).__name__
        if unknown := group.keys() - self.defaults.keys() - {"params", "name", "initial_lr"}:
            raise TypeError(f"{name} has no option {min(unknown)!r}: use {sorted(self.defaults)}")
        given = group["params"]
        params = [given] if isinstance(given, Value) else list(given)
        taken = {*other["params"] for other in self.param_groups}
        for p in params:
            if not isinstance(p, Value) or not p.is_leaf:
                got = "a computed Value" if isinstance(p, Value) else type(p).__name__
                raise TypeError(f"{name} trains leaf Values, but got {got}: use nn.Parameter")
            if p in taken:
                raise ValueError(f"{name}: a parameter of shape {p.shape} is in two groups")
        group = {**self.defaults, **group, "params": list(dict.fromkeys(params))}
        self.check(group)
        self.param_groups.append(group)

    def check(self, group: Group) -> None:
        """Refuse options that make no sense."""
        for option, number in group.items():
            if isinstance(number, int | float | np.number) and not 0 <= number < np.inf:
                raise ValueError(f"{type(self).__name__}: {option} must be 0 or more, not {number}")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, which would otherwise add up from step to step."""
        for group in self.param_groups:
            for p in group["params"]:
                if node := p._node:
                    if set_to_none:
                        node.grad = None
                    elif node.grad is not None:
                        p.grad = 0

    def slots(self, group: Group) -> dict[str, float]:
        """The arrays that are kept for each parameter: their names and starting values."""
        return {}

    def numbers(self, group: Group, step: int) -> tuple[float | None, ...]:
        """The numbers that `update` needs at this step. None switches a term off."""
        raise NotImplementedError

    @staticmethod
    def update(p: Data, g: Data, kept: list[Data], *numbers: Any) -> Sequence[Data]:
        """The new parameter, then its new slots. It may write to the slots, but not to p or g."""
        raise NotImplementedError

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient."""
        loss = enable_grad(closure)() if closure else None
        lineup = [
            (id(group), self.slots(group), _with_gradients(group)) for group in self.param_groups
        ]
        if lineup != self._lineup:
            self._form_cohorts()
            self._lineup = lineup
        tape = MODE.get().tape
        for group, cohort in self._cohorts:
            numbers = self.numbers(group, cohort.step + 1)
            if tape:
                tape.update(self.update, cohort, numbers)
            else:
                cohort.run(self.update, numbers)
            cohort.step += 1
        return loss

    def _form_cohorts(self) -> None:
        state = self.state
        for group in self.param_groups:
            alike, nodes = defaultdict(list), set(_with_gradients(group))
            for p in dict.fromkeys(group["params"]):
                if p._node in nodes:
                    alike[p.dtype, state[p].get("step", 0)].append(p)
            for params in alike.values():
                self._cohorts.append((group, Cohort(params, self.slots(group), state)))

    def state_dict(self) -> dict[str, Any]:
        """A snapshot of the options and state, with parameters numbered as in PyTorch."""
        number = {p: i for i, p in enumerate(self._parameters())}
        return {
            "state": {
                number[p]: {
                    name: wrap(item._operand()) if isinstance(item, Value) else item
                    for name, item in state.items()
                }
                for p, state in self.state.items()
            },
            "param_groups": [
                {**group, "params": [number[p] for p in group["params"]]}
                for group in self.param_groups
            ],
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Go back to a `state_dict`. If any part of it does not fit, nothing changes."""
        where = f"{type(self).__name__}.load_state_dict"
        have, want = (
            [len(group["params"]) for group in groups]
            for groups in (saved["param_groups"], self.param_groups)
        )
        if have != want:
            raise ValueError(f"{where}: the state has groups of {have} parameters, not {want}")
        if missing := self.defaults.keys() - saved["param_groups"][0].keys():
            raise ValueError(f"{where}: the state lacks {sorted(missing)}: another optimiser's?")
        parameters = self._parameters()
        state: State = defaultdict(dict)
        for number, items in saved["state"].items():
            p = parameters[int(number)]
            for name, item in items.items():
                item = item._array() if isinstance(item, Value) else item
                if name != "step" and shape_of(item) != p.shape:
                    raise ValueError(f"{where}: {name} has shape {shape_of(item)}, not {p.shape}")
                state[p][name] = int(item) if name == "step" else wrap(to_data(item, p.dtype))
        self.state.clear()
        self.state.update(state)
        for group, options in zip(self.param_groups, saved["param_groups"]):
            group.update(options, params=group["params"])

    def _parameters(self) -> list[Value]:
        return [*group["params"] for group in self.param_groups]


def _with_gradients(group: Group) -> list[Any]:
    return [node for p in group["params"] if (node := p._node) and node.grad is not None]
