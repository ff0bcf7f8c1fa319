"""Jobs for sums, maxima and products: which axis the vectors run along, and in what chunks."""

from ..ops import Shape
from . import tiling
from .jobs import Access, Calc, Expr, Reduction, mapped, product_of, reordered
from .worklist import Worklist, layout_of, temporary


def reduce(work: Worklist, shape: Shape, reduction: Reduction) -> Expr:
    rank, dtype = len(shape), reduction.operands[0].dtype
    # Visit the reduced axes in memory order, and drop those of size 1.
    full = shape + reduction.shape
    over = [axis for axis in layout_of(reduction, full) if axis >= rank and full[axis] > 1]
    reduction = mapped(reduction, reordered([*range(rank), *over]))
    reduction = reduction._replace(shape=tuple(full[axis] for axis in over))
    lanes = tiling.product_lanes(shape, reduction, work.lanes.get(shape)) if over else None
    if lanes is None and len(reduction.operands) == 2:
        reduction = Reduction("add", reduction.shape, (product_of(reduction),))
    if not over:
        return reduction.operands[0]
    if (chunk := tiling.chunk_length(shape, reduction)) < reduction.shape[0]:
        return _in_chunks(work, shape, reduction, chunk)
    if lanes is None:
        order = [axis for axis in layout_of(reduction, shape + reduction.shape) if axis < rank]
    else:
        order = [*(axis for axis in range(rank) if axis != lanes), lanes]
        work.lanes[shape] = lanes
        reduction = _laid_out_for_tiles(work, shape, reduction, lanes)
    target = temporary(shape, dtype, order)
    work.write(target, shape, reduction)
    return target


def _laid_out_for_tiles(work: Worklist, shape: Shape, product: Reduction, lanes: int) -> Reduction:
    _, scalar = tiling.factors_along(lanes, product)  # type: ignore[misc]
    if not tiling.repays_transposing(scalar, shape[lanes], product.shape[-1]):
        return product
    own = tuple(size if step else 1 for size, step in zip(shape + product.shape, scalar.strides))
    copy = work.store(scalar, own, range(len(own)))
    return product._replace(operands=tuple(copy if x is scalar else x for x in product.operands))


def _in_chunks(work: Worklist, shape: Shape, reduction: Reduction, chunk: int) -> Expr:
    """Reduce chunks, then their results: threads share the work, and rounding stays small."""
    rank, (length, *rest) = len(shape), reduction.shape
    count, left_over = divmod(length, chunk)

    def by_chunk(access: Access) -> Access:
        return access._replace(
            strides=(access.strides[rank] * chunk * (count > 1), *access.strides)
        )

    def last_chunk(access: Access) -> Access:
        return access._replace(offset=access.offset + access.strides[rank] * chunk * count)

    partial = reduce(
        work, (count, *shape), mapped(reduction, by_chunk)._replace(shape=(chunk, *rest))
    )
    partial = mapped(partial, reordered([*range(1, rank + 1), 0]))
    total = reduce(work, shape, Reduction(reduction.kind, (count,), (partial,)))
    if not left_over:
        return total
    tail = reduce(work, shape, mapped(reduction, last_chunk)._replace(shape=(left_over, *rest)))
    return Calc(reduction.kind, (total, tail), total.dtype)
