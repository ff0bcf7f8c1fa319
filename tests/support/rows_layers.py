"""Rows for the layers of `nn`. A layer's parameters are inputs too, so they are differentiated."""

import functools
import math

import numpy as np

import tinygrad_edu as tg
from tests.support.table import Call, row
from tinygrad_edu import ops


def flattened(out):
    if isinstance(out, tuple):
        return [leaf for part in out for leaf in flattened(part)]
    return [] if out is None else [out]


def layer(draw, make, *inputs, call=None, **traits):
    """`make(nn)` builds the layer, and `call(layer, *inputs)` calls it."""
    shapes = {name: p.shape for name, p in make(tg.nn).named_parameters()}

    def fn(lib, *arrays):
        module = make(lib.nn).to(arrays[-1].dtype if shapes else lib.float64)
        assert [(name, p.shape) for name, p in module.named_parameters()] == list(shapes.items())
        for name, weight in zip(shapes, arrays[len(inputs) :]):
            *path, last = name.split(".")
            owner = functools.reduce(getattr, path, module)
            delattr(owner, last)  # PyTorch lets only a Parameter replace a Parameter
            setattr(owner, last, weight)
        given = arrays[: len(inputs)]
        return flattened(call(module, *given) if call else module(*given))

    return Call(fn, *inputs, *(draw.array(shape, -1, 1) for shape in shapes.values()), **traits)


def named(draw, name, options, *inputs, **traits):
    return layer(draw, lambda nn: getattr(nn, name)(**options), *inputs, **traits)


def batch(draw):
    """A batch axis, which may be empty or missing."""
    return draw.choice((2,), (1,), (3,), (2,), (), (0,))


def per_axis(draw, rank, low, high):
    return tuple(draw.integer(low, high) for _ in range(rank))


@row()
def linear_layer(draw):
    n, m = draw.shape(2, 2, empty=False)
    options = {"in_features": n, "out_features": m, "bias": draw.flag()}
    return named(draw, "Linear", options, draw.array((*draw.shape(0, 2), n)))


def activation(name, *covers, **choices):
    @row(*covers, name=f"{name}_layer")
    def build(draw):
        options = {option: draw.choice(*values) for option, values in choices.items()}

        def fn(lib, x):
            x = x * 1
            return getattr(lib.nn, name)(**options)(x), x

        return Call(fn, draw.array(None, -7, 7))


INPLACE = {"inplace": (False, True)}
for name in ("ReLU", "ReLU6", "SiLU"):
    activation(name, **INPLACE)
for name in ("Sigmoid", "Tanh", "LogSigmoid", "Identity"):
    activation(name)
for name in ("Softmax", "LogSoftmax"):
    activation(name, dim=(0, -1))
activation("LeakyReLU", negative_slope=(0.01, 0.2, 2), **INPLACE)
activation("ELU", alpha=(1, 0.5), **INPLACE)
activation("Softplus", beta=(1, 2.5), threshold=(20, 1))
activation("GELU", ops.normal_cdf, approximate=("none", "tanh"))


@row()
def dropout_layers(draw):
    name, p, inplace = draw.choice("Dropout", "Dropout2d"), draw.choice(0.3, 0, 1), draw.flag()

    def fn(lib, x):
        return getattr(lib.nn, name)(p, inplace)(x * 1)

    return Call(fn, draw.array(draw.shape(4, 4)), torch=p != 0.3)


@row()
def flatten_layers(draw):
    x = draw.array(draw.shape(2, 4, empty=False))

    def make(nn):
        return nn.Sequential(nn.Flatten(), nn.Unflatten(-1, (-1, x.shape[1])), nn.Flatten(0, 1))

    return layer(draw, make, x)


def conv_options(draw, rank):
    groups = draw.choice(1, 1, 2, 3)
    return {
        "in_channels": groups * draw.choice(2, 1, 4),
        "out_channels": groups * draw.choice(2, 1, 4),
        "kernel_size": tuple(draw.choice(3, 2, 1) for _ in range(rank)),
        "stride": per_axis(draw, rank, 1, 3),
        "padding": per_axis(draw, rank, 0, 2),
        "dilation": per_axis(draw, rank, 1, 2),
        "groups": groups,
        "bias": draw.flag(),
    }


@row(ops.conv, ops.conv_input_grad, ops.conv_weight_grad)
def convolution(draw):
    rank = draw.choice(2, 2, 1)
    options = conv_options(draw, rank)
    options["padding_mode"] = draw.choice("zeros", "zeros", "reflect", "replicate", "circular")
    options |= draw.choice({}, {}, {"padding": "same", "stride": 1}, {"padding": "valid"})
    reach = [d * (k - 1) + 1 for k, d in zip(options["kernel_size"], options["dilation"])]
    sizes = [max(size, 3) + draw.integer(0, 3) for size in reach]
    x = draw.array((*batch(draw), options["in_channels"], *sizes))
    return named(draw, f"Conv{rank}d", options, x)


@row()
def transposed_convolution(draw):
    rank = draw.choice(2, 2, 1)
    options = conv_options(draw, rank)
    limits = map(max, options["stride"], options["dilation"])
    options["output_padding"] = tuple(draw.integer(0, limit - 1) for limit in limits)
    sizes = [2 * border + draw.integer(1, 3) for border in options["padding"]]
    x = draw.array((*batch(draw), options["in_channels"], *sizes))
    return named(draw, f"ConvTranspose{rank}d", options, x)


def pool_options(draw, rank):
    kernel = tuple(draw.choice(2, 3, 1) for _ in range(rank))
    return {
        "kernel_size": kernel,
        "stride": draw.choice(None, per_axis(draw, rank, 1, 3)),
        "padding": tuple(draw.integer(0, size // 2) for size in kernel),
        "ceil_mode": draw.flag(),
    }


def images(draw, rank, smallest):
    sizes = per_axis(draw, rank, smallest, smallest + 4)
    return draw.array((*batch(draw), draw.integer(1, 3), *sizes))


@row(ops.max_pool, ops.to_winners, ops.from_winners)
def max_pooling(draw):
    rank = draw.choice(2, 2, 1)
    options = pool_options(draw, rank)
    options |= {"dilation": per_axis(draw, rank, 1, 2), "return_indices": draw.flag()}
    return named(draw, f"MaxPool{rank}d", options, images(draw, rank, 5))


@row(ops.from_winners)
def entries_at_winners(draw):
    """Only a third derivative of pooling would reach this rule."""

    def fn(lib, source, x):
        x, how = x.detach().round(), ((2, 2), (1, 2), (1, 1))
        return ops.from_winners(source, x, ops.max_pool(x, *how), *how)

    shape = (2, 2, *per_axis(draw, 2, 2, 5))
    return Call(fn, draw.array(shape), draw.array(shape), torch=False)


@row()
def average_pooling(draw):
    rank = draw.choice(2, 2, 1)
    options = pool_options(draw, rank) | {"count_include_pad": draw.flag()}
    options |= draw.choice({}, {"divisor_override": 3} if rank == 2 else {})
    return named(draw, f"AvgPool{rank}d", options, images(draw, rank, 3))


@row()
def adaptive_pooling(draw):
    rank = draw.choice(2, 2, 1)
    kind, options = draw.choice(("Avg", {}), ("Max", {}), ("Max", {"return_indices": True}))
    size = draw.choice(per_axis(draw, rank, 1, 5), 1, 2, (None, 3) if rank == 2 else 3)
    x = images(draw, rank, draw.choice(3, 1))
    return named(draw, f"Adaptive{kind}Pool{rank}d", {"output_size": size, **options}, x)


@row()
def padding(draw):
    mode, rank = draw.choice("constant", "reflect", "replicate", "circular"), draw.integer(1, 3)
    x = draw.array((*draw.shape(1, 2, empty=False), *per_axis(draw, rank, 3, 5)))
    borders = tuple(draw.choice(1, 2, 0, 2, -1) for _ in range(2 * rank))
    if mode == "circular":  # PyTorch wraps around what is left after a cut
        borders = tuple(min(border, 1) if -1 in borders else border for border in borders)
    value = draw.choice(None, 1.5) if mode == "constant" else None
    return Call(lambda lib, x: lib.nn.functional.pad(x, borders, mode, value), x)


@row()
def upsampling(draw):
    rank = draw.choice(2, 2, 1)
    x = draw.array((draw.integer(1, 2), draw.integer(1, 2), *per_axis(draw, rank, 2, 6)))
    blended = draw.flag()
    # If 1.1 leaves the size as it is, PyTorch's own "nearest" values and gradients disagree.
    factor = draw.choice(2, 0.5, 1.7, 3, (2.5,) * rank, 1.1 if blended else 1)
    options = draw.choice({"scale_factor": factor}, {"size": per_axis(draw, rank, 1, 9)})
    if blended:
        options |= {"mode": "bilinear" if rank == 2 else "linear", "align_corners": draw.flag()}
    return named(draw, "Upsample", options, x)


@row()
def padded_sequences(draw):
    rest, first, value = draw.shape(0, 1), draw.flag(), draw.choice(0, -1.5)
    sequences = [draw.array((draw.size(), *rest)) for _ in range(draw.integer(1, 3))]
    return Call(lambda lib, *xs: lib.nn.utils.rnn.pad_sequence(xs, first, value), *sequences)


@row()
def cosine_similarity(draw):
    shape = (*draw.shape(1, 2, empty=False), draw.integer(2, 4))
    a, b = draw.array(shape), draw.array(draw.within(shape))
    return Call(lambda lib, a, b: lib.nn.functional.cosine_similarity(a, b, -1), a, b)


@row()
def categorical_distribution(draw):
    weights = draw.array((*draw.shape(0, 2, empty=False), 3), 0.2, 2)
    kind = draw.choice("probs", "logits")

    def fn(lib, weights, chosen):
        distribution = lib.distributions.Categorical(**{kind: weights})
        return distribution.log_prob(chosen), distribution.entropy(), distribution.probs

    return Call(fn, weights, draw.integers((*draw.shape(0, 1, False), *weights.shape[:-1]), 0, 3))


@row()
def normal_distribution(draw):
    def fn(lib, mean, deviation, x):
        distribution = lib.distributions.Normal(mean, deviation)
        return distribution.log_prob(x), distribution.entropy()

    return Call(fn, *draw.broadcast(3, 0.5, 2))


@row(ops.standardize)
def layer_norm(draw):
    shape = draw.shape(1, 2, empty=False)
    options = {"normalized_shape": shape, "eps": draw.choice(0.1, 1e-3)}
    options |= draw.choice({}, {"bias": False}, {"elementwise_affine": False})
    return named(draw, "LayerNorm", options, draw.array((*draw.shape(0, 2), *shape)))


@row()
def rms_norm(draw):
    shape = (*draw.shape(0, 1, empty=False), draw.integer(2, 4))
    options = {"eps": draw.choice(None, 0.1), "elementwise_affine": not draw.flag()}
    x = draw.array((*draw.shape(0, 2), *shape))
    return named(draw, "RMSNorm", {"normalized_shape": shape, **options}, x)


@row()
def group_norm(draw):
    groups, channels = draw.choice((2, 4), (1, 3), (3, 6))
    options = {"num_groups": groups, "num_channels": channels, "eps": 0.01, "affine": draw.flag()}
    x = draw.array((draw.integer(1, 3), channels, *draw.shape(0, 2, empty=False)))
    return named(draw, "GroupNorm", options, x)


@row()
def batch_norm(draw):
    x = draw.array((draw.integer(2, 4), *draw.shape(1, 3, empty=False)))
    options = {"num_features": x.shape[1], "eps": 0.01, "momentum": draw.choice(0.1, 0.6, None)}
    options |= {"affine": not draw.flag(), "track_running_stats": not draw.flag()}
    earlier = draw.array(x.shape), draw.array(x.shape)
    training = not draw.flag()

    def fn(lib, x, *weights):
        module = getattr(lib.nn, f"BatchNorm{max(x.ndim - 2, 1)}d")(**options, dtype=x.dtype)
        for batch in earlier:
            module(lib.tensor(batch, dtype=x.dtype))
        statistics = [buffer.clone() for buffer in module.buffers()]
        for name, weight in zip(("weight", "bias"), weights):
            delattr(module, name)
            setattr(module, name, weight)
        return module.train(training)(x), *statistics

    return Call(fn, x, *[draw.array(x.shape[1:2]) for _ in range(2 * options["affine"])])


@row()
def unit_vectors(draw):
    x, p = draw.array(draw.shape(2, 3, empty=False)), draw.choice(2, 1, 3)
    return Call(lambda lib, x: lib.nn.functional.normalize(x + 3, p, dim=-1), x)


@row()
def embedding(draw):
    rows, width = draw.shape(2, 2, empty=False)
    indices, padding = draw.integers(draw.shape(), 0, rows), draw.choice(None, 0, -1)
    fixed = draw.array((rows, width))
    is_padding = (np.arange(rows) == (rows if padding is None else padding % rows))[:, None]

    def fn(lib, indices, weight):
        # The padding row has no gradient by design, so it must not move with the differences.
        still = lib.tensor(fixed, dtype=weight.dtype)
        weight = lib.where(lib.tensor(is_padding), still, weight)
        F = lib.nn.functional
        return F.embedding(indices, weight, padding), F.one_hot(indices, rows)

    return Call(fn, indices, draw.array((rows, width)))


def recurrent_options(draw, name):
    sizes = draw.shape(2, 2, empty=False)
    options = {"input_size": sizes[0], "hidden_size": sizes[1], "bias": not draw.flag()}
    return options | ({"nonlinearity": draw.choice("tanh", "relu")} if name == "RNN" else {})


def with_state(draw, name, options, x, state_shape):
    state = [draw.array(state_shape) for _ in range(draw.choice(1, 1, 0) * (1 + ("LSTM" in name)))]

    def call(module, x, *state):
        return module(x, state if len(state) == 2 else next(iter(state), None))

    return named(draw, name, options, x, *state, call=call)


def recurrent(name, op):
    @row(op, name=name)
    def layers(draw):
        options = recurrent_options(draw, name)
        options |= {"num_layers": draw.choice(1, 2), "bidirectional": draw.flag()}
        options["batch_first"] = draw.flag()
        time, rows = draw.choice(3, 1, 2), batch(draw)
        lead = (*rows, time) if options["batch_first"] else (time, *rows)
        x = draw.array((*lead, options["input_size"]))
        count = options["num_layers"] * (1 + options["bidirectional"])
        return with_state(draw, name, options, x, (count, *rows, options["hidden_size"]))

    @row(name=f"{name}Cell")
    def cell(draw):
        options, rows = recurrent_options(draw, name), batch(draw)
        x = draw.array((*rows, options["input_size"]))
        return with_state(draw, f"{name}Cell", options, x, (*rows, options["hidden_size"]))


recurrent("RNN", ops.rnn)
recurrent("GRU", ops.gru)
recurrent("LSTM", ops.lstm)


def attention_mask(draw, shape, true_attends):
    """Booleans that leave every query its first key, or floats."""
    hidden = draw.mask(shape) & (np.arange(shape[-1]) > 0)
    return draw.choice(hidden != true_attends, draw.array(shape))


@row()
def dot_product_attention(draw):
    lead, (queries, keys, width, wide) = draw.shape(0, 2), draw.shape(4, 4, empty=False)
    shapes = (*lead, queries, width), (*draw.within(lead), keys, width), (*lead, keys, wide)
    masks = draw.choice([], [attention_mask(draw, (*draw.within(lead), queries, keys), True)])
    options = {"is_causal": not masks and draw.flag(), "scale": draw.choice(None, 0.3)}

    def fn(lib, *inputs):
        return lib.nn.functional.scaled_dot_product_attention(*inputs, **options)

    if 0 in lead:  # PyTorch cannot broadcast an empty batch here
        shapes = [(*lead, *shape[-2:]) for shape in shapes]
    return Call(fn, *map(draw.array, shapes), *masks)


def sequence(draw, rows, length, width, batch_first):
    return draw.array((*rows, length, width) if batch_first else (length, *rows, width))


@row()
def multihead_attention(draw):
    heads, head_dim, queries, keys = draw.shape(4, 4, empty=False)
    width, rows, batch_first = heads * head_dim, draw.choice((2,), (1,), ()), draw.flag()
    kdim, vdim = draw.choice((width, width), (2, 3))
    options = {"embed_dim": width, "num_heads": heads, "kdim": kdim, "vdim": vdim}
    options |= {"bias": not draw.flag(), "batch_first": batch_first}
    sizes = (queries, width), (keys, kdim), (keys, vdim)
    inputs = [sequence(draw, rows, *size, batch_first) for size in sizes]
    lead = draw.choice((), (math.prod(rows) * heads,))
    shapes = {"attn_mask": (*lead, queries, keys), "key_padding_mask": (*rows, keys)}
    masks = {key: attention_mask(draw, shapes[key], False) for key in shapes if draw.flag()}
    wanted = {"need_weights": not draw.flag(), "average_attn_weights": draw.flag()}

    def call(module, query, key, value, *given):
        return module(query, key, value, **dict(zip(masks, given)), **wanted)

    return named(draw, "MultiheadAttention", options, *inputs, *masks.values(), call=call)


@row()
def transformer_encoder(draw):
    rows, length, depth = draw.choice((2,), ()), draw.integer(1, 3), draw.choice(0, 0, 2)
    options = {option: draw.flag() for option in ("batch_first", "norm_first", "bias")}
    options |= {"activation": draw.choice("relu", "gelu"), "layer_norm_eps": 0.1, "dropout": 0}
    shapes = [(length, length), (*rows, length)][: draw.integer(0, 2)]

    def make(nn):
        block = nn.TransformerEncoderLayer(4, 2, 3, **options)
        return nn.TransformerEncoder(block, depth, nn.LayerNorm(4, 0.1)) if depth else block

    x = sequence(draw, rows, length, 4, options["batch_first"])
    return layer(draw, make, x, *(attention_mask(draw, shape, False) for shape in shapes))
