"""Convolutions. As everywhere in deep learning, the kernel is not flipped."""

from collections.abc import Sequence
from typing import Any

from ... import ops
from ...engine.value import Value, apply
from ...functions.arguments import as_float, in_dtype
from .padding import pad
from .windows import Sizes, as_images, check_fit, like_input, pair

__all__ = ["conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d"]


def borders_for(
    name: str, padding: Sizes | str, kernel: Sequence[int], stride: Sizes, dilation: Sizes
) -> tuple[int, ...]:
    """A convolution's `padding` as `pad` takes it: (left, right), then (top, bottom)."""
    rank = len(kernel)
    if padding == "same":
        if pair(name, "stride", stride, rank) != (1, 1):
            raise ValueError(f"{name}: padding='same' needs a stride of 1, but got {stride}")
        steps = pair(name, "dilation", dilation, rank)[-rank:]
        totals = [step * (size - 1) for step, size in zip(steps, kernel)]
    elif isinstance(padding, str) and padding != "valid":
        raise ValueError(f"{name}: padding must be a size, 'same' or 'valid', not {padding!r}")
    else:
        sizes = pair(name, "padding", 0 if isinstance(padding, str) else padding, rank, least=0)
        totals = [2 * size for size in sizes[-rank:]]
    return tuple(side for total in totals[::-1] for side in (total // 2, total - total // 2))


def _operands(
    name: str, input: Any, weight: Any, groups: int, rank: int, transposed: bool
) -> tuple[Value, Value, Value]:
    """The checked input, and then it and the weight as images."""
    weight = as_float(weight)
    x, sizes = in_dtype(input, weight.dtype), weight.shape
    if len(sizes) != rank + 2 or 0 in sizes or groups < 1 or sizes[0] % groups:
        layout = "in, out / groups" if transposed else "out, in / groups"
        raise ValueError(
            f"{name}: the weight must have {rank + 2} axes, ({layout}, *kernel), with groups "
            f"dividing the first, but got shape {sizes} and groups={groups}"
        )
    images = as_images(name, x, rank)
    into, out = (sizes[0], sizes[1] * groups) if transposed else (sizes[1] * groups, sizes[0])
    if images.shape[1] != into:
        raise ValueError(
            f"{name}({into}, {out}) needs {into} channels, but got {images.shape[1]} in shape "
            f"{x.shape}: the channels come before the spatial axes; permute or reshape the input, "
            "or change in_channels"
        )
    return x, images, as_images(name, weight, rank)


def _with_bias(name: str, images: Value, bias: Any) -> Value:
    if bias is None:
        return images
    bias, channels = in_dtype(bias, images.dtype), images.shape[1]
    if bias.shape != (channels,):
        raise ValueError(f"{name}: the bias must have shape ({channels},), but got {bias.shape}")
    return apply(ops.add, images, apply(ops.reshape, bias, (channels, 1, 1)))


def _convolution(rank: int) -> Any:
    name = f"Conv{rank}d"

    def conv(
        input: Any,
        weight: Any,
        bias: Any = None,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Value:
        """Slide each filter of a weight (out, in / groups, *kernel) over (batch, in, *sizes)."""
        x, images, filters = _operands(name, input, weight, groups, rank, transposed=False)
        kernel = filters.shape[2:]
        sides = borders_for(name, padding, kernel[-rank:], stride, dilation)
        left, right, top, bottom = (*sides, 0, 0)[:4]
        if (left, top) != (right, bottom):
            images = pad(images, (0, right - left, 0, bottom - top))
        strides, steps = pair(name, "stride", stride, rank), pair(name, "dilation", dilation, rank)
        sizes = images.shape[2] + 2 * top, images.shape[3] + 2 * left
        check_fit(name, list(map(ops.window_count, sizes, kernel, strides, steps)), x, kernel, rank)
        out = apply(ops.conv, images, filters, strides, (top, left), steps, groups)
        return like_input(_with_bias(name, out, bias), x, rank)

    conv.__name__ = conv.__qualname__ = f"conv{rank}d"
    return conv


def _transposed_convolution(rank: int) -> Any:
    name = f"ConvTranspose{rank}d"

    def conv_transpose(
        input: Any,
        weight: Any,
        bias: Any = None,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
    ) -> Value:
        """A convolution's backward pass as a layer. The weight is (in, out / groups, *kernel)."""
        x, images, filters = _operands(name, input, weight, groups, rank, transposed=True)
        kernel = filters.shape[2:]
        strides, steps = pair(name, "stride", stride, rank), pair(name, "dilation", dilation, rank)
        borders = pair(name, "padding", padding, rank, least=0)
        extras = pair(name, "output_padding", output_padding, rank, least=0)
        if any(extra >= max(s, d) for extra, s, d in zip(extras, strides, steps)):
            raise ValueError(
                f"{name}: output_padding {output_padding} must be less than the stride {stride} "
                f"or the dilation {dilation}"
            )
        sizes = [
            (n - 1) * s - 2 * border + d * (k - 1) + extra + 1
            for n, k, s, d, border, extra in zip(
                images.shape[2:], kernel, strides, steps, borders, extras
            )
        ]
        check_fit(name, sizes, x, kernel, rank)
        below, beside = extras[0] // strides[0], extras[1] // strides[1]
        if below or beside:  # the extra output has room for more windows, which get zeros
            images = pad(images, (0, beside, 0, below))
        shape = (images.shape[0], filters.shape[1] * groups, *sizes)
        out = apply(ops.conv_input_grad, images, filters, strides, borders, steps, groups, shape)
        return like_input(_with_bias(name, out, bias), x, rank)

    conv_transpose.__name__ = conv_transpose.__qualname__ = f"conv_transpose{rank}d"
    return conv_transpose


conv1d, conv2d = _convolution(1), _convolution(2)
conv_transpose1d, conv_transpose2d = _transposed_convolution(1), _transposed_convolution(2)
