"""Rows for the losses, as modules, with their options."""

import numpy as np

import tinygrad_edu as tg
from tests.support.table import Call, row


def loss(draw, name, *inputs, fixed=(), reductions=(), **options):
    """`fixed` arguments follow the inputs, and like array options they are not differentiated."""
    options["reduction"] = draw.choice(*["mean"] * bool(inputs[0].size), "none", "sum", *reductions)

    def fn(lib, *xs):
        def converted(item):
            return lib.tensor(item, dtype=xs[0].dtype) if isinstance(item, np.ndarray) else item

        module = getattr(lib.nn, name)(**{key: converted(item) for key, item in options.items()})
        return module(*xs, *map(converted, fixed))

    return Call(fn, *inputs)


def regression(name, **choices):
    @row(name=name)
    def build(draw):
        x = draw.array()
        options = {option: draw.choice(*values) for option, values in choices.items()}
        return loss(draw, name, x, draw.array(x.shape), **options)


regression("MSELoss")
regression("L1Loss")
regression("HuberLoss", delta=(1.0, 0.4, 2.5))
regression("SmoothL1Loss", beta=(1.0, 0.4, 0))


def maybe_weight(draw, shape):
    return draw.choice(None, draw.array(shape, 0.2, 3))


@row()
def BCELoss(draw):
    p = draw.array(None, 0.1, 0.9)
    weight = maybe_weight(draw, draw.within(p.shape))
    return loss(draw, "BCELoss", p, draw.array(p.shape, 0.1, 0.9), weight=weight)


@row()
def BCEWithLogitsLoss(draw):
    z = draw.array(None, -5, 5)
    weights = {name: maybe_weight(draw, draw.within(z.shape)) for name in ("weight", "pos_weight")}
    return loss(draw, "BCEWithLogitsLoss", z, draw.array(z.shape, 0.1, 0.9), **weights)


def scores(draw):
    """Scores, their number of classes, and the shape of their labels."""
    classes, shape = draw.size(empty=False), draw.shape()
    return draw.array((*shape[:1], classes, *shape[1:])), classes, shape


def with_labels(name, **choices):
    @row(name=name)
    def build(draw):
        x, classes, shape = scores(draw)
        labels, ignored = np.array(draw.integers(shape, 0, classes)), draw.choice(-100, -1, classes)
        if draw.flag():
            labels.reshape(-1)[1::2] = ignored
        elif labels.size and draw.flag():  # a real class can be ignored too
            ignored = (labels.flat[0] + 1) % max(classes, 2)
        options = {option: draw.choice(*values) for option, values in choices.items()}
        options |= {"weight": maybe_weight(draw, classes), "ignore_index": int(ignored)}
        return loss(draw, name, x, labels, **options)


with_labels("NLLLoss")
with_labels("CrossEntropyLoss", label_smoothing=(0.0, 0.2, 1.0))


@row()
def soft_targets(draw):
    x, classes, _ = scores(draw)
    options = {"weight": maybe_weight(draw, classes), "label_smoothing": draw.choice(0.0, 0.2)}
    return loss(draw, "CrossEntropyLoss", x, draw.array(x.shape, 0.1, 1), **options)


@row()
def KLDivLoss(draw):
    x = draw.array()
    options = {"log_target": draw.flag(), "reductions": ["batchmean"] * bool(x.size)}
    return loss(draw, "KLDivLoss", x, draw.array(x.shape, 0.1, 1), **options)


def signs(draw, shape):
    return np.where(draw.mask(shape), 1.0, -1.0)


@row()
def HingeLoss(draw):
    x = draw.array()
    y, margin = signs(draw, x.shape), draw.choice(1.0, 0.3)

    def fn(lib, x):
        target = lib.tensor(y, dtype=x.dtype)
        if lib is tg:
            return tg.nn.HingeLoss(margin, reduction="none")(x, target)
        return lib.nn.MarginRankingLoss(margin, reduction="none")(x, 0 * x, target)

    return Call(fn, x)


@row()
def HingeEmbeddingLoss(draw):
    x, margin = draw.array(), draw.choice(1.0, 0.3)
    return loss(draw, "HingeEmbeddingLoss", x, fixed=[signs(draw, x.shape)], margin=margin)


@row()
def MarginRankingLoss(draw):
    x, margin = draw.array(), draw.choice(0.0, 0.3)
    targets = [signs(draw, x.shape)]
    return loss(draw, "MarginRankingLoss", x, draw.array(x.shape), fixed=targets, margin=margin)


@row()
def MultiMarginLoss(draw):
    classes, shape = draw.size(empty=False), draw.shape(0, 1, empty=False)
    x, labels = draw.array((*shape, classes)), draw.integers(shape, 0, classes)
    options = {"p": draw.choice(1, 2), "margin": draw.choice(1.0, 0.3)}
    return loss(draw, "MultiMarginLoss", x, labels, weight=maybe_weight(draw, classes), **options)
