"""`einsum`: sums of products over named axes, done as matrix products."""

import functools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ops
from ..engine.value import Value, apply
from .arguments import as_value, axis_of, promoted, sizes_of
from .products import diagonal

__all__ = ["einsum", "tensordot"]

Labels = tuple[str | int, ...]  # a letter for each axis; those of `...` count back from -1
Term = tuple[Value, Labels]


def einsum(equation: str, *operands: Any) -> Value:
    """A sum of products in Einstein's notation: "ij,jk->ik" is a matrix product."""
    if len(operands) == 1 and isinstance(operands[0], list | tuple):
        operands = tuple(operands[0])
    values = [as_value(operand) for operand in operands]
    inputs, output, path = _plan(equation, tuple(x.shape for x in values))
    return _contract(list(zip(values, inputs)), output, path)


def tensordot(a: Any, b: Any, dims: Any = 2) -> Value:
    """Sum products over the last `dims` axes of a and the first of b, or over two listed sets."""
    a, b = as_value(a), as_value(b)
    listed = dims if isinstance(dims, Sequence) else (range(-dims, 0), range(dims))
    left, right = (
        [axis_of("tensordot", dim, x.ndim) for dim in sizes_of((axes,))]
        for x, axes in zip((a, b), listed)
    )
    if [a.size(axis) for axis in left] != [b.size(axis) for axis in right]:
        raise ValueError(f"tensordot: axes {left} of {a.shape} do not match {right} of {b.shape}")
    first = tuple(range(a.ndim))
    second = tuple(left[right.index(i)] if i in right else a.ndim + i for i in range(b.ndim))
    output = tuple(label for label in first + second if label not in left)
    return _contract([(a, first), (b, second)], output, [(0, 1)])


def _labels(text: str, spare: int) -> Labels:
    before, dots, after = text.partition("...")
    return (*before, *range(-spare if dots else 0, 0), *after)


@functools.lru_cache(maxsize=256)
def _plan(equation: str, shapes: tuple[ops.Shape, ...]) -> tuple[list[Labels], Labels, list[Any]]:
    """The labels of each operand and of the result, and a cheap order to multiply them in."""

    def refuse(why: str) -> ValueError:
        return ValueError(f"einsum cannot take {equation!r} with shapes {list(shapes)}: {why}")

    left, arrow, right = equation.replace(" ", "").partition("->")
    texts = left.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", text) for text in (*texts, right)):
        raise refuse("name each axis with a letter, and use ... at most once in an operand")
    inputs = [_labels(t, len(shape) - len(t) + 3) for t, shape in zip(texts, shapes)]
    if len(texts) != len(shapes) or any(len(t) != len(s) for t, s in zip(inputs, shapes)):
        raise refuse("it needs one group of letters for each operand, and one letter for each axis")
    sizes: dict[str | int, int] = {}
    for labels, shape in zip(inputs, shapes):
        own: dict[str | int, int] = {}
        for label, size in zip(labels, shape):
            if own.setdefault(label, size) != size or len({sizes.get(label, 1), size} - {1}) > 1:
                raise refuse(f"the sizes of {label if isinstance(label, str) else '...'} differ")
            sizes[label] = sizes.get(label, 1) if size == 1 else size
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    output = _labels(right, sum(isinstance(label, int) for label in sizes))
    if len(set(output)) < len(output) or set(output) - sizes.keys():
        raise refuse("each letter after -> must come once, and belong to an operand")
    if len(shapes) < 3:
        return inputs, output, [tuple(range(len(shapes)))]
    number = {label: i for i, label in enumerate(sizes)}.__getitem__
    stand_ins: list[Any] = []
    for shape, labels in zip(shapes, inputs):
        stand_ins += [np.broadcast_to(0, shape), [*map(number, labels)]]
    path, _ = np.einsum_path(*stand_ins, [*map(number, output)], optimize=("greedy", 2**62))
    return inputs, output, path[1:]


def _contract(terms: list[Term], output: Labels, path: Sequence[Sequence[int]]) -> Value:
    for positions in path:
        term, *others = [terms[i] for i in positions]
        terms = [kept for i, kept in enumerate(terms) if i not in positions]
        for i, other in enumerate(others, 1):
            needed = {*output, *(label for _, labels in terms + others[i:] for label in labels)}
            term = _product(term, other, needed)
        terms.append(term)
    x, labels = _narrowed(terms[0], set(output))
    return apply(ops.permute, x, tuple(map(labels.index, output)))


def _narrowed(term: Term, needed: set[Any]) -> Term:
    """Take the diagonal of each repeated label, and sum over those that are not needed."""
    x, labels = term
    while twice := [label for label in labels if labels.count(label) > 1]:
        first = labels.index(twice[0])
        second = labels.index(twice[0], first + 1)
        x = diagonal(x, 0, first, second)
        labels = (*(label for i, label in enumerate(labels) if i not in (first, second)), twice[0])
    if summed := [i for i, label in enumerate(labels) if label not in needed]:
        x = x.sum(summed)
    return x, tuple(label for label in labels if label in needed)


def _product(left: Term, right: Term, needed: set[Any]) -> Term:
    sizes = [dict(zip(labels, x.shape)) for x, labels in (left, right)]
    shared = {label for label in sizes[0] if sizes[1].get(label) == sizes[0][label]}
    (a, in_a), (b, in_b) = _narrowed(left, needed | shared), _narrowed(right, needed | shared)
    batch = [label for label in in_a if label in in_b and label in needed]
    inner = [label for label in in_a if label not in needed]
    rows, columns = [x for x in in_a if x not in in_b], [x for x in in_b if x not in in_a]
    a, b = promoted(
        _matrices(a, in_a, batch, rows, inner), _matrices(b, in_b, batch, inner, columns)
    )
    out = apply(ops.matmul if inner else ops.mul, a, b)
    shape = (*out.shape[:-2], *(sizes[0][x] for x in rows), *(sizes[1][x] for x in columns))
    return _reshaped(out, shape), (*batch, *rows, *columns)


def _matrices(x: Value, labels: Labels, batch: list[Any], *sides: list[Any]) -> Value:
    """`x` with its batch axes first, and then each side's axes folded into one."""
    size = dict(zip(labels, x.shape))
    order = tuple(labels.index(label) for group in (batch, *sides) for label in group)
    if order != tuple(range(len(order))):
        x = apply(ops.permute, x, order)
    folded = [math.prod(size[label] for label in side) for side in sides]
    return _reshaped(x, (*(size[label] for label in batch), *folded))


def _reshaped(x: Value, shape: ops.Shape) -> Value:
    return x if x.shape == shape else apply(ops.reshape, x, shape)
