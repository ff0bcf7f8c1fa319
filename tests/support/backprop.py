"""Networks that are written once and run twice: on Values, and by hand in NumPy with a mistake."""

from types import SimpleNamespace

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F

M, CLASSES, KEEP, L2 = 7, 3, 0.8, 0.6


class Fused:
    """The layers, from the library's own functions."""

    def dense(self, x, w, b):
        return x @ w + b

    def theta(self, x, theta):
        return F.linear(x, theta[:, 1:], theta[:, 0])

    def activate(self, kind, z, name):
        return self.function(kind, z.named(f"z{name}")).named(f"a{name}")

    def function(self, kind, z):
        return getattr(tg, kind)(z)

    def dropout(self, x, mask):
        return x * mask / KEEP

    def embed(self, table, index):
        return table[index].reshape(M, -1)

    def norm(self, x, gain, shift):
        return F.layer_norm(x.T, M).T * gain + shift

    def add(self, a, b):
        return a + b

    def softmax_loss(self, z, labels):
        return F.cross_entropy(z, labels)

    def sigmoid_loss(self, z, labels):
        return F.binary_cross_entropy(z.sigmoid(), np.eye(CLASSES)[labels], reduction="sum") / M

    def penalised(self, loss, weights, thetas=()):
        squares = [(w**2).sum() for w in weights] + [(t[:, 1:] ** 2).sum() for t in thetas]
        return loss + L2 / (2 * M) * sum(squares)


class Layered(Fused):
    """As PyTorch's layers would have it."""

    def dense(self, x, w, b):
        return F.linear(x, w.T, b)

    def norm(self, x, gain, shift):
        return F.batch_norm(x, None, None, gain, shift, training=True)

    def dropout(self, x, mask):
        return tg.where(mask, x / KEEP, 0.0)

    def softmax_loss(self, z, labels):
        return F.nll_loss(z.log_softmax(1), labels)

    def sigmoid_loss(self, z, labels):
        return F.binary_cross_entropy_with_logits(z, np.eye(CLASSES)[labels]) * CLASSES


class Spelled(Fused):
    """As a learner would write them in NumPy."""

    def theta(self, x, theta):
        return np.hstack([np.ones((M, 1)), x]) @ theta.T

    def function(self, kind, z):
        if kind == "tanh":
            return (np.exp(2 * z) - 1) / (np.exp(2 * z) + 1)
        return np.maximum(0, z) if kind == "relu" else 1 / (1 + np.exp(-z))

    def dropout(self, x, mask):
        return x * (mask / KEEP)

    def embed(self, table, index):
        return (np.eye(len(table))[index.ravel()] @ table).reshape(M, -1)

    def norm(self, x, gain, shift):
        centred = x - 1 / M * x.sum(0, keepdims=True)
        variance = 1 / M * (centred**2).sum(0, keepdims=True)
        return gain * (centred * (variance + 1e-5) ** -0.5) + shift

    def softmax_loss(self, z, labels):
        counts = np.exp(z - z.max(axis=1, keepdims=True))
        p = counts / counts.sum(axis=1, keepdims=True)
        return -np.log(p[np.arange(M), labels]).mean()

    def sigmoid_loss(self, z, labels):
        a, Y = self.function("sigmoid", z), np.eye(CLASSES)[labels]
        return -np.sum(Y * np.log(a)) / M - np.sum((1 - Y) * np.log(1 - a)) / M

    def penalised(self, loss, weights, thetas=()):
        for w in [*weights, *(t[:, 1:] for t in thetas)]:
            loss = loss + 0.5 * L2 * np.sum(w * w) / M
        return loss


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


FUNCTIONS = {"sigmoid": sigmoid, "tanh": np.tanh, "relu": lambda z: np.maximum(z, 0)}
FROM_OUTPUT = {
    "sigmoid": lambda a: a * (1 - a),
    "tanh": lambda a: 1 - a**2,
    "relu": lambda a: a > 0,
}


def var(value, z=None):
    """`z` is what the activation that made this value was given."""
    return SimpleNamespace(value=value, grad=np.zeros(np.shape(value)), z=z)


class ByHand:
    """Textbook backprop. The mistake is made at every chance, or only at the `only`th."""

    def __init__(self, mistake=None, only=None):
        self.mistake, self.only, self.chances = mistake, only, 0
        self.steps, self.biases, self.masks, self.inputs = [], [], [], []

    def makes(self, mistake):
        if mistake != self.mistake:
            return False
        self.chances += 1
        return self.only in (None, self.chances - 1)

    def _affine(self, x, w, b, store, shifted=None):
        is_data = isinstance(x, np.ndarray)
        x = var(x) if is_data else x
        out = var(x.value @ w + b)

        def backward():
            g, a = out.grad, x.value
            dw, db = a.T @ g, g.sum(0)
            if x.z is not None and self.makes("z for a"):
                dw = x.z.T @ g
            if self.makes("= over examples"):
                dw, db = np.outer(a[-1], g[-1]), g[-1]
            if self.makes("mean for sum"):
                db = g.mean(0)
            if self.makes("bias summed over every axis"):
                db = np.full_like(db, g.sum())
            store(dw, db)
            if is_data:
                return
            through = w
            if w.shape[0] == w.shape[1] and self.makes("W for W.T"):
                through = w.T
            if self.makes("dW for W"):
                through = dw
            if self.makes("updated early"):
                through = w - 0.37 * dw
            if shifted is not None and self.makes("wrong column"):
                through = shifted
            x.grad += g @ through.T / (M if self.makes("1/m twice") else 1)

        self.steps.append(backward)
        return out

    def dense(self, x, w, b):
        def store(dw, db):
            w.grad += dw
            b.grad += db

        self.biases.append((b, np.s_[:]))
        return self._affine(x, w.value, b.value, store)

    def theta(self, x, theta):
        def store(dw, db):
            theta.grad += np.column_stack([db, dw.T])

        self.biases.append((theta, np.s_[:, 0]))
        t = theta.value
        return self._affine(x, t[:, 1:].T, t[:, 0], store, shifted=t[:, :-1].T)

    def activate(self, kind, z, name):
        a = var(FUNCTIONS[kind](z.value), z.value)
        self.inputs.append(z.value)

        def backward():
            slope = FROM_OUTPUT[kind](a.value)
            others = [x for x in self.inputs if x.shape == z.value.shape and x is not z.value]
            if self.makes("derivative left out"):
                slope = 1
            if kind != "relu" and self.makes("derivative at the output"):
                slope = FROM_OUTPUT[kind](FUNCTIONS[kind](a.value))
            if kind != "relu" and self.makes("derivative at the input"):
                slope = FROM_OUTPUT[kind](z.value)
            if kind != "sigmoid" and self.makes("another derivative"):
                slope = FROM_OUTPUT["sigmoid"](a.value)
            if kind == "relu" and self.makes("ReLU mask inverted"):
                slope = z.value <= 0
            if kind == "relu" and self.makes("ReLU mask from the gradient"):
                slope = a.grad > 0
            if (
                kind == "relu"
                and others
                and not self.chances
                and self.makes("another layer's mask")
            ):
                slope = others[0] > 0
            z.grad += a.grad * slope

        self.steps.append(backward)
        return a

    def dropout(self, x, mask):
        out = var(x.value * mask / KEEP)

        def backward():
            kept = 1 if self.makes("dropout mask left out") else mask
            kept = ~mask if self.makes("dropout mask inverted") else kept
            through = kept / (1 if self.makes("1/keep left out") else KEEP)
            x.grad += out.grad * (1 if self.makes("dropout left out") else through)

        self.steps.append(backward)
        return out

    def embed(self, table, index):
        out = var(table.value[index].reshape(M, -1))

        def backward():
            g = out.grad.reshape(*index.shape, -1)
            if self.makes("repeated index"):
                table.grad[index] += g
            else:
                np.add.at(table.grad, index, g)

        self.steps.append(backward)
        return out

    def norm(self, x, gain, shift):
        scale = 1 / np.sqrt(x.value.var(0) + 1e-5)
        unit = (x.value - x.value.mean(0)) * scale
        out = var(unit * gain.value + shift.value)

        def backward():
            gain.grad += (out.grad * unit).sum(0)
            shift.grad += out.grad.sum(0)
            g, count = out.grad * gain.value, M - self.makes("m - 1")
            x.grad += scale * (g - g.mean(0) - unit * (g * unit).sum(0) / count)

        self.steps.append(backward)
        return out

    def add(self, a, b):
        out = var(a.value + b.value)

        def backward():
            a.grad += 0 if self.makes("= at a fan-out") else out.grad
            b.grad += out.grad

        self.steps.append(backward)
        return out

    def _loss(self, z, p, labels, is_softmax):
        y = np.eye(CLASSES)[labels - self.makes("labels off by one")]
        error = y - p if self.makes("sign") else p - y
        if self.makes("extra sigmoid derivative"):
            error *= p * (1 - p)
        if is_softmax and self.makes("softmax diagonal"):
            error = -y / p * p * (1 - p)
        z.grad += error / (1 if self.makes("1/m missing") else M)

    def softmax_loss(self, z, labels):
        self._loss(z, np.exp(z.value) / np.exp(z.value).sum(1, keepdims=True), labels, True)

    def sigmoid_loss(self, z, labels):
        self._loss(z, sigmoid(z.value), labels, False)

    def penalised(self, loss, weights, thetas=()):
        for step in reversed(self.steps):
            step()
        rate = L2 / M
        for mistake, factor in {"penalty left out": 0, "penalty halved": 0.5, "lambda": M}.items():
            rate *= factor if self.makes(mistake) else 1
        parts = [(w, np.s_[:]) for w in weights] + [(t, np.s_[:, 1:]) for t in thetas]
        for p, part in parts + self.biases * self.makes("bias regularised"):
            p.grad[part] += rate * p.value[part]

    def returned(self, name, g):
        if g.ndim == 2 and self.makes("transposed"):
            return g.T
        if g.ndim == 2 and self.makes("other order"):
            return g.ravel().reshape(g.shape, order="F")
        if name.startswith("b") and self.makes("not summed"):
            return np.random.default_rng(0).dirichlet(np.ones(M))[:, None] * g
        return g * 2 if self.mistake == "not zeroed" else g


_data = np.random.default_rng(1)
X, LABELS = _data.normal(size=(M, 3)), np.array([0, 1, 2, 1, 0, 2, 2])
TOKENS, MASK = _data.integers(0, 5, (M, 2)), _data.random((M, 4)) < KEEP


def course(L, T1, T2, T3):
    a1 = L.activate("sigmoid", L.theta(X, T1), 1)
    a2 = L.activate("sigmoid", L.theta(a1, T2), 2)
    return L.penalised(L.sigmoid_loss(L.theta(a2, T3), LABELS), [], [T1, T2, T3])


def skip(L, W1, b1, W2, b2, W3, b3):
    a1 = L.activate("relu", L.dense(X, W1, b1), 1)
    a2 = L.activate("relu", L.dense(a1, W2, b2), 2)
    z3 = L.dense(L.dropout(L.add(a1, a2), MASK), W3, b3)
    return L.penalised(L.softmax_loss(z3, LABELS), [W1, W2, W3])


def language(L, C, W1, b1, gain, shift, W2, b2, W3, b3):
    a1 = L.activate("tanh", L.norm(L.dense(L.embed(C, TOKENS), W1, b1), gain, shift), 1)
    a2 = L.activate("tanh", L.dense(L.dropout(a1, MASK), W2, b2), 2)
    return L.penalised(L.softmax_loss(L.dense(a2, W3, b3), LABELS), [W1, W2, W3])


def residual(L, C, T1, gain, shift, W2, b2, T3):
    e = L.embed(C, TOKENS)
    a1 = L.activate("relu", L.norm(L.theta(e, T1), gain, shift), 1)
    a2 = L.activate("relu", L.dense(L.add(e, a1), W2, b2), 2)
    return L.penalised(L.sigmoid_loss(L.theta(L.dropout(a2, MASK), T3), LABELS), [W2], [T1, T3])


def mixed(L, C, W1, b1, T2, gain, shift, W3, b3, T4):
    a1 = L.activate("sigmoid", L.dense(L.embed(C, TOKENS), W1, b1), 1)
    a2 = L.activate("relu", L.norm(L.theta(a1, T2), gain, shift), 2)
    a3 = L.activate("tanh", L.dense(L.add(a1, a2), W3, b3), 3)
    return L.penalised(L.softmax_loss(L.theta(a3, T4), LABELS), [W1, W3], [T2, T4])


_W, _B, _T, _C = (4, 4), (4,), (4, 5), (5, 2)
NETWORKS = {
    course: [(4, 4), _T, (3, 5)],
    skip: [(3, 4), _B, _W, _B, (4, 3), (3,)],
    language: [_C, _W, _B, _B, _B, _W, _B, (4, 3), (3,)],
    residual: [_C, _T, _B, _B, _W, _B, (3, 5)],
    mixed: [_C, _W, _B, _T, _B, _B, _W, _B, (3, 5)],
}
SPELLINGS = [Fused(), Layered(), Spelled()]


def parameters(network, seed=0):
    rng, names = np.random.default_rng(seed), network.__code__.co_varnames[1:]
    return {name: rng.normal(0.1, 0.7, shape) for name, shape in zip(names, NETWORKS[network])}


def by_hand(network, params, mistake=None, only=None):
    tape, variables = ByHand(mistake, only), {name: var(x) for name, x in params.items()}
    network(tape, **variables)
    return {name: tape.returned(name, v.grad) for name, v in variables.items()}


def loss_of(network, spelling):
    return lambda **params: network(spelling, **params)


def sigmoid_cost(thetas, X, Y, l2):
    a = X
    for theta in thetas:
        a = tg.sigmoid(a @ theta[:, 1:].T + theta[:, 0])
    penalty = l2 / 2 * sum((theta[:, 1:] ** 2).sum() for theta in thetas)
    return (F.binary_cross_entropy(a, Y, reduction="sum") + penalty) / len(X)


def sines(rows, columns):
    return np.sin(np.arange(1, rows * columns + 1)).reshape(rows, columns, order="F") / 10


def debug_network():
    """The course's 3-5-3 network for checking gradients: thetas, X and Y."""
    return [sines(5, 4), sines(3, 6)], sines(5, 3), np.eye(3)[[1, 2, 0, 1, 2]]
