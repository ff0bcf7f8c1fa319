"""Value: an array of numbers that remembers how it was computed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..ops import FLOAT64, Data, Primitive, Shape, Traced, dtype_of, shape_of
from .graph import LEFT_JIT, Node
from .modes import MODE, QUIETLY, Mode
from .storage import Lent, Pending, Piece, Updating, computed, holds_alone, to_data


class Value(Traced):
    """A scalar or a tensor in the autodiff graph.

    Numbers and float arrays are tracked unless `requires_grad=False`. After `loss.backward()`,
    `.grad` holds d(loss)/d(this). Operators and methods are in `tinygrad_edu.functions`.
    """

    # `_view` says which Value this is a slice or reshape of. `_logits` is a sigmoid's input.
    __slots__ = ("_data", "_node", "_name", "_view", "_logits", "__weakref__")
    _data: Data
    _node: Node | None
    _name: str | None
    _view: Any
    _logits: Value | None

    def __init__(
        self,
        data: Any,
        requires_grad: bool | None = None,
        *,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        if isinstance(data, Value):
            data = data._array()
        elif dtype is None and not hasattr(data, "dtype") and type(data) is not float:
            data = to_data(data)  # Python's integers are numbers to differentiate too
            dtype = np.float64 if dtype_of(data).kind in "iu" else None
        self._data = data if type(data) is float and dtype is None else to_data(data, dtype)
        self._node = self._view = self._logits = None
        self._name = name
        if requires_grad is None:
            requires_grad = self.dtype.kind == "f"
        elif type(requires_grad) is int:  # PyTorch's `Tensor(2, 3)` must not become the number 2
            raise TypeError("a Value takes data, not sizes: use tg.zeros(rows, columns)")
        self.requires_grad = requires_grad

    @property
    def shape(self) -> Shape:
        return getattr(self._data, "shape", ())

    @property
    def dtype(self) -> np.dtype:
        return getattr(self._data, "dtype", FLOAT64)

    @property
    def name(self) -> str | None:
        """What reports and drawings call this Value."""
        return self._name

    @name.setter
    def name(self, name: str | None) -> None:
        self._name = name
        if self._node:
            self._node.name = name

    @property
    def is_leaf(self) -> bool:
        return self._node is None or self._node.op is None

    @property
    def requires_grad(self) -> bool:
        return self._node is not None

    @requires_grad.setter
    def requires_grad(self, tracked: bool) -> None:
        if tracked and self._node is None:
            if self.dtype.kind != "f":
                raise TypeError(no_gradient_for(self.dtype))
            self._node, self._view, self._logits = Node(), None, None
            self._node.name = self._name
        elif not tracked:
            if not self.is_leaf:
                raise RuntimeError("only a leaf can stop requiring a gradient: use .detach()")
            self._node = None

    @property
    def data(self) -> Data:
        """The numbers: a NumPy array, or a float. Writing to them never alters an earlier graph."""
        if type(self._data) is Lent:
            return self._data.array
        if type(self._array()) is not np.ndarray:
            return self._data
        if self._view and self._view.base() is not None:
            return self._view.lend(self)
        self._data = Lent(self._writable())
        return self._data.array

    @data.setter
    def data(self, new: Any) -> None:
        if self._view and self._view.base() is not None:
            return self._view.assign(self, new)
        if type(new) is not float or type(self._data) is not float:
            new = to_data(new._array() if isinstance(new, Value) else new, self.dtype)
            if self._node and shape_of(new) != self.shape:
                raise ValueError(f".data has shape {self.shape}, but was given {shape_of(new)}")
        self._data, self._logits = new, None

    @property
    def grad(self) -> Data:
        """None before `backward()`. A leaf's adds up over calls; any other's is the last call's."""
        node = self._node
        if node is None:
            if self.dtype.kind != "f":
                raise TypeError(no_gradient_for(self.dtype))
            return None
        if node.op is None:
            if type(node.grad) in (Pending, Piece):  # the compiled program's array: hand out a copy
                node.grad = to_data(computed(node.grad))
            return node.grad
        if node.op is LEFT_JIT:
            node.op.forward()
        if tape := MODE.get().tape:
            tape.fill_gradients()
        gradient = computed(node.grad)
        return read_only(gradient) if type(gradient) is np.ndarray else gradient

    @grad.setter
    def grad(self, new: Any) -> None:
        if new is not None:
            if self._node is None:
                raise RuntimeError("this Value is not tracked: set requires_grad=True first")
            new = to_data(new._array() if isinstance(new, Value) else new, self.dtype)
            if shape_of(new) != self.shape:
                if shape_of(new):
                    raise ValueError(f".grad has shape {self.shape}, but was given {new.shape}")
                new = np.full(self.shape, new, self.dtype)
        if self._node:
            self._node.grad = new

    def _operand(self) -> Data:
        """The data as an op may keep it: nobody will write to it. It may still be pending."""
        data = self._data
        if type(data) is Lent:
            if not holds_alone(data, "array"):
                return data.array.copy()
            self._data = data.array  # the user has let go of it
            self._forget_changed_logits()
        elif type(data) is Pending and not data.tape:
            self._data = data.result
        elif type(data) is Updating:
            data.cohort.catch_up()
        return self._data

    def _array(self) -> Data:
        """The numbers, to read at once and not to keep."""
        data = self._data
        if type(data) is Lent:
            return data.array
        if type(data) is Pending:
            self._data = computed(data)
        elif type(data) is Updating:
            data.cohort.catch_up()
        return self._data

    def _writable(self) -> Data:
        """The array, made this Value's alone so that it can be written to."""
        if type(self._array()) is np.ndarray and not (
            type(self._data) is np.ndarray and holds_alone(self, "_data")
        ):
            self._data = self._array().copy()
        return self._data

    def _forget_changed_logits(self) -> None:
        if self._logits is not None:
            with np.errstate(all="ignore"):
                expected = 1 / (1 + np.exp(-self._logits._array()))
            tolerance = 8 * np.finfo(self.dtype).eps
            if not np.allclose(self._array(), expected, rtol=tolerance, atol=0):
                self._logits = None

    def _apply(self, op: Primitive, args: tuple[Any, ...]) -> Value:
        return apply(op, *args)

    __hash__ = object.__hash__

    if TYPE_CHECKING:  # what `tinygrad_edu.functions` attaches
        _any: Any = None
        __getitem__ = __setitem__ = __len__ = __iter__ = __float__ = __int__ = _any
        __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __matmul__ = __mod__ = _any
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __rmatmul__ = __floordiv__ = _any
        __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __array__ = _any
        __neg__ = __abs__ = __invert__ = __and__ = __or__ = __xor__ = __rand__ = __ror__ = _any

        def __getattr__(self, name: str) -> Any: ...


def wrap(data: Data, node: Node | None = None) -> Value:
    """A Value around data that is already private: no copy and no checks."""
    value = object.__new__(Value)
    value._data = data
    value._node = node
    value._name = value._view = value._logits = None
    return value


def apply(op: Primitive, *args: Any) -> Value:
    """Run a primitive on Values or raw data. Inside `jit`, write it down to be run later."""
    mode = MODE.get()
    return mode.tape.record(op, args, mode.grad) if mode.tape else apply_now(op, args, mode)


def apply_now(op: Primitive, args: tuple[Any, ...], mode: Mode) -> Value:
    """Run a primitive, and add it to the graph if an operand is tracked."""
    inputs: list[Any] = []
    parents: list[Node | str | None] = []
    tracked = False
    for arg in args[: -op.settings] if op.settings else args:
        if isinstance(arg, Value):
            data, node = arg._data, arg._node
            inputs.append(data if type(data) is np.ndarray else computed(arg._operand()))
            parents.append(node or arg._name)
            if node:
                tracked = True
        else:
            inputs.append(operand_of(arg))
            parents.append(None)
    if op.settings:
        inputs += args[-op.settings :]
    out = run(op, inputs)
    if tracked and mode.grad and (op.rules or op.joint_rule):
        result = wrap(out, Node(op, tuple(parents), tuple(inputs), out))
    else:
        result = wrap(out)
    if mode.watcher:
        mode.watcher(op, inputs, result)
    return result


def operand_of(raw: Any) -> Data:
    return float(raw) if type(raw) is float or type(raw) is int else to_data(raw)


def run(op: Primitive, inputs: list[Any]) -> Data:
    """An op's forward, with an error that names the op if the shapes do not fit."""
    try:
        return QUIETLY.copy().run(op, *inputs)
    except ValueError as error:
        if not op.hint:
            raise
        operands = len(inputs) - op.settings
        got = " and ".join(str(shape_of(data)) for data in inputs[:operands])
        asked = f" with {', '.join(map(str, inputs[operands:]))}" if op.settings else ""
        raise ValueError(f"{op.name} cannot take shape {got}{asked}: {op.hint}") from error


def method(function: Callable[..., Any]) -> Any:
    """Make `function(x, ...)` available as `x.function(...)` too."""
    setattr(Value, function.__name__, function)
    return function


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def no_gradient_for(dtype: np.dtype) -> str:
    return (
        f"only floats have gradients, and this Value's dtype is {dtype}: convert it with .float()"
    )
