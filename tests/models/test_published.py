"""The figures that the two courses and NIST publish, through the public calls."""

import csv
import json
from decimal import Decimal

import numpy as np
import pytest
import scipy.io

import tinygrad_edu as tg
from tinygrad_edu import evaluation, manual, models


@pytest.fixture(scope="module")
def cases(shared_data):
    return json.loads((shared_data / "expected.json").read_text())


@pytest.fixture(scope="module")
def matches(cases):
    def check(name, *found):
        case, found = cases[name], np.hstack([np.ravel(part) for part in found])
        if case["published"] is None:
            return np.testing.assert_allclose(found, case["recomputed"], rtol=1e-6)
        assert len(found) == len(case["published"])
        for number, text in zip(found, case["published"]):
            half_a_digit = 0.5 * 10.0 ** Decimal(text).as_tuple().exponent
            assert abs(number - float(text)) <= case.get("atol", half_a_digit), (name, text)

    return check


@pytest.fixture(scope="module")
def exercise(shared_data):
    def load(name):
        table = np.loadtxt(shared_data / "ng" / f"{name}.txt", delimiter=",")
        return table[:, :-1], table[:, -1]

    return load


def cost_and_gradient(cost, theta, *args):
    return tg.value_and_grad(cost)(np.array(theta, dtype=float), *args)


def theta_of(model):
    return np.append(model.intercept_, model.coef_)


def test_ng_linear_regression(matches, exercise):
    X, y = exercise("ex1data1")
    matches("ng_ex1_cost", [models.linear_cost(t, X, y).item() for t in ([0.0, 0], [-1.0, 2])])
    with pytest.warns(tg.ConvergenceWarning):
        found = tg.minimize(
            lambda theta: models.linear_cost(theta, X, y), [0, 0], "gd", lr=0.01, max_iter=1500
        )
    matches("ng_ex1_gd_theta", found.x)
    for solver in ("exact", "gd", "adagrad"):
        matches("ng_ex1_optimum", theta_of(models.LinearRegression(solver=solver).fit(X, y)))
    model = models.LinearRegression().fit(*exercise("ex1data2"))
    matches("ng_ex1_multi", theta_of(model), model.predict([[1650, 3]]))


def test_ng_logistic_regression(matches, exercise):
    X, y = exercise("ex2data1")
    matches("ng_ex2_zero", *cost_and_gradient(models.logistic_cost, [0, 0, 0], X, y))
    matches("ng_ex2_test_theta", *cost_and_gradient(models.logistic_cost, [-24, 0.2, 0.2], X, y))
    model = models.LogisticRegression().fit(X, y)
    cost = evaluation.error_of(model, X, y, evaluation.log_loss)
    admitted = model.predict_proba([[45, 85]])[0, 1]
    matches("ng_ex2_optimum", cost, theta_of(model), admitted, 100 * model.score(X, y))

    X = np.arange(1, 16).reshape(5, 3, order="F") / 10
    small = cost_and_gradient(models.logistic_cost, [-2, -1, 1, 2], X, [1, 0, 1, 0, 1], 3)
    matches("ng_ex3_small", *small)


def test_ng_regularised_logistic_regression(matches, exercise):
    X, y = exercise("ex2data2")
    terms = models.polynomial_features(X, 6)
    for name, theta, l2 in [("zero", np.zeros(28), 1), ("ones", np.ones(28), 10)]:
        cost, gradient = cost_and_gradient(models.logistic_cost, theta, terms, y, l2)
        matches(f"ng_ex2reg_{name}", cost, gradient[:5])
    model = models.LogisticRegression(degree=6, l2=1).fit(X, y)
    matches("ng_ex2reg_accuracy", 100 * model.score(X, y))
    _, gradient = cost_and_gradient(models.logistic_cost, theta_of(model), terms, y, 1)
    assert np.abs(gradient).max() < 1e-6


@pytest.fixture(scope="module")
def digits(shared_data):
    file = np.load(shared_data / "ng" / "ex4digits.npz")
    return file["X"], file["y"].ravel().astype(int)


def test_ng_network_with_the_supplied_weights(matches, digits, shared_data):
    X, y = digits
    file = scipy.io.loadmat(shared_data / "ng" / "ex4weights.mat")
    thetas, Y = [file["Theta1"], file["Theta2"]], np.eye(10)[y - 1]
    matches("ng_ex4_cost", [models.network_cost(thetas, X, Y, l2).item() for l2 in (0, 1, 3)])
    gradient = manual.unroll(tg.grad(models.network_cost)(thetas, X, Y, 1), "F")
    matches("ng_ex4_gradient", np.linalg.norm(gradient), gradient[:5])
    outputs = manual.sigmoid_forward(thetas, X)[1][-1]
    matches("ng_ex3_nn_accuracy", 100 * evaluation.accuracy(y, outputs.argmax(axis=1) + 1))


@pytest.mark.parametrize("l2", [0, 3])
def test_ng_gradient_check(matches, l2):
    def filled(*shape):
        return np.sin(np.arange(1, np.prod(shape) + 1)).reshape(shape, order="F") / 10

    def cost(vector):
        thetas = manual.roll(vector, [(5, 4), (3, 6)])
        return models.network_cost(thetas, filled(5, 3), np.eye(3)[[1, 2, 0, 1, 2]], l2)

    at = manual.unroll([filled(5, 4), filled(3, 6)])
    numeric = [(cost(at + e) - cost(at - e)).item() / 2e-4 for e in 1e-4 * np.eye(len(at))]
    exact = tg.grad(cost)(at)
    difference = np.linalg.norm(numeric - exact) / np.linalg.norm(numeric + exact)
    matches(f"ng_ex4_gradcheck_lambda{l2}", difference)


def test_ng_network_trained_from_random_weights(digits):
    network = models.MLPClassifier(
        25, activation="sigmoid", output="sigmoid", l2=1, standardize=False, solver="lbfgs"
    )
    with pytest.warns(tg.ConvergenceWarning, match="max_iter"):
        assert network.set_params(max_iter=50).fit(*digits).score(*digits) >= 0.95


@pytest.mark.slow
def test_ng_one_vs_all(digits):
    model = models.LogisticRegression(l2=0.1, output="sigmoid").fit(*digits)
    assert model.score(*digits) == pytest.approx(0.9646, abs=0.0005)


@pytest.mark.filterwarnings("ignore:.*more coefficients")
def test_ng_curves(matches, cases, shared_data):
    file = scipy.io.loadmat(shared_data / "ng" / "ex5data1.mat")
    X, y, validation = file["X"], file["y"], (file["Xval"], file["yval"])
    matches("ng_ex5_cost_grad", *cost_and_gradient(models.linear_cost, [1, 1], X, y.ravel(), 1))
    model = models.LinearRegression(degree=8, l2=3, standardize=True).fit(X, y)
    matches("ng_ex5_test_error", evaluation.error_of(model, file["Xtest"], file["ytest"]) / 2)
    lambdas = cases["ng_ex5_validation_curve"]["lambdas"]
    curve = evaluation.validation_curve(model, X, y, "l2", lambdas, validation=validation)
    matches("ng_ex5_validation_curve", curve.validation / 2)
    assert curve.best == 3
    curve = evaluation.learning_curve(
        models.LinearRegression(), X, y, range(2, 13), validation=validation, shuffle=False
    )
    matches("ng_ex5_learning_curve", curve.validation / 2)


@pytest.fixture(scope="module")
def pokemon(shared_data):
    with open(shared_data / "lee" / "pokemon.csv") as file:
        rows = list(csv.DictReader(file))

    def load(picked, *columns):
        X = np.array([[rows[i][column] for column in columns] for i in picked])
        return X, np.array([float(rows[i]["cp_new"]) for i in picked])

    return load


def average_error(model, X, y):
    return np.sqrt(evaluation.error_of(model, X, y) / len(y))  # the slides' sqrt(SSE) / n


def test_lee_degrees(matches, cases, pokemon):
    case = cases["lee_degree_test"]
    train, test = pokemon(case["train_rows"], "cp"), pokemon(case["test_rows"], "cp")
    fits = [models.LinearRegression(degree).fit(*train) for degree in range(1, 6)]
    matches("lee_coefficients", *map(theta_of, fits[:3]))
    matches("lee_degree_train", [average_error(model, *train) for model in fits])
    matches("lee_degree_test", [average_error(model, *test) for model in fits])


def test_lee_species_and_lambda(matches, cases, pokemon):
    case = cases["lee_lambda_test"]
    train, test = (pokemon(case[rows], "species", "cp") for rows in ("train_rows", "test_rows"))
    model = models.CategoryRegression().fit(*train)
    matches("lee_species_model", average_error(model, *train), average_error(model, *test))

    columns = "species", "cp", "hp", "weight", "height"
    train, test = pokemon(case["train_rows"], *columns), pokemon(case["test_rows"], *columns)
    fits = [
        models.CategoryRegression(2, root**2, shared=[2, 3, 4], interactions=False).fit(*train)
        for root in case["lambdas"]
    ]
    matches("lee_lambda_train", [average_error(model, *train) for model in fits])
    matches("lee_lambda_test", [average_error(model, *test) for model in fits])


def test_lee_adagrad(matches, cases, pokemon):
    X, y = pokemon(cases["lee_adagrad_demo"]["train_rows"], "cp")
    x, y, point = tg.tensor(X.astype(float).ravel()), tg.tensor(y), tg.Value([-120.0, -4.0])
    optimizer = tg.optim.Adagrad([point], lr=1, eps=0)

    @tg.jit
    def step():
        optimizer.zero_grad()
        ((y - point[0] - point[1] * x) ** 2).sum().backward()
        optimizer.step()

    for _ in range(100_000):
        step()
    matches("lee_adagrad_demo", point.data)


def right_digits(found, case):
    certified = np.array(case["published"], dtype=float)
    return -np.log10(np.max(np.abs(found / certified - 1)) + 1e-16)


def nist(shared_data, name):
    table = np.loadtxt(shared_data / "nist" / f"{name}.dat", skiprows=60)
    return table[:, 1:], table[:, 0]


DEGREES = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Filip": 10, "Longley": 1}


@pytest.mark.parametrize("name", [*DEGREES, *(f"Wampler{k}" for k in range(1, 6))])
def test_nist_linear(cases, shared_data, name):
    model = models.LinearRegression(DEGREES.get(name, 5), fit_intercept="NoInt" not in name)
    model.fit(*nist(shared_data, name))
    found = theta_of(model) if model.fit_intercept else model.coef_
    assert right_digits(found, cases[f"nist_{name}"]) >= 7


CURVES = {
    "Misra1a": lambda b, x: b[0] * (1 - np.exp(-b[1] * x)),
    "BoxBOD": lambda b, x: b[0] * (1 - np.exp(-b[1] * x)),
    "Chwirut2": lambda b, x: np.exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "Rat42": lambda b, x: b[0] / (1 + np.exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + np.exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Eckerle4": lambda b, x: b[0] / b[1] * np.exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "MGH09": lambda b, x: b[0] * (x * x + x * b[1]) / (x * x + x * b[2] + b[3]),
    "Thurber": lambda b, x: (
        sum(b[k] * x**k for k in range(4)) / (1 + sum(b[3 + k] * x**k for k in range(1, 4)))
    ),
}


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", CURVES)
def test_nist_nonlinear(cases, shared_data, name, start):
    (X, y), case = nist(shared_data, name), cases[f"nist_{name}"]
    found = tg.minimize(
        lambda b: CURVES[name](b, X[:, 0]) - y, case["starts"][start], "least_squares"
    )
    assert found.converged and right_digits(found.x, case) >= 6
    assert found.cost == pytest.approx(float(case["published_sse"]), rel=1e-9)
