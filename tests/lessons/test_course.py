"""Each lesson shows what it sets out to show, and saves its figure."""

import re

import pytest

from tests.support.processes import run_python
from tinygrad_edu import cli

slow = pytest.mark.slow


@pytest.fixture
def demo(tmp_path, capsys):
    pytest.importorskip("matplotlib")

    def run(*words):
        figure = tmp_path / "figure.png"
        assert cli.main(["demo", *map(str, words), "--figure", str(figure)]) == 0
        assert figure.read_bytes().startswith(b"\x89PNG")
        return capsys.readouterr().out

    return run


def rows(output, start):
    """The numbers in each line that starts so."""
    lines = re.findall(rf"^ *{start}(.*)", output, re.M)
    return [[float(n) for n in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", line)] for line in lines]


def row(output, start):
    return rows(output, start)[0]


@pytest.mark.parametrize(
    "name, better, worse",
    [
        ("regression", ["baseline"], ["linear"]),  # errors: the baseline's is the higher
        *(
            pytest.param(*case, marks=slow)
            for case in [
                ("unsupervised", ["baseline"], ["autoencoder"]),
                ("semi-supervised", ["self-training"], ["baseline"]),
                ("transfer", ["upright, then"] * 2, ["baseline: the 20", "baseline: upright"]),
                ("structured", ["as a whole"], ["baseline"]),
                ("reinforcement", ["learned"], ["baseline"]),
                (
                    "classification",
                    ["binary: network", "multi-class: network"],
                    ["binary: linear", "multi-class: linear"],
                ),
                (
                    "augmentation",
                    ["tilted digits, aug", "noisy notes, aug"],
                    ["tilted digits ", "noisy notes "],
                ),
            ]
        ),
    ],
)
def test_each_method_beats_its_baseline_beyond_the_error_bars(demo, name, better, worse):
    output = demo(name)
    for high, low in zip(better, worse):
        (high, high_bar), (low, low_bar) = row(output, high), row(output, low)
        assert high - high_bar > low + low_bar


def test_driving(demo):
    output = demo("driving")
    calm, stormy = rows(output, "with shifted views")
    assert calm[0] >= 19 and stormy[0] > rows(output, "without them")[1][0]
    assert [each[0] for each in rows(output, "constant steering")] == [0, 0]


def test_degree(demo):
    output = demo("degree")
    train, test = zip(*(row(output, f"{degree} ") for degree in range(1, 6)))
    assert list(train) == sorted(train, reverse=True) and min(test) < min(test[0], test[-1]) / 2


def test_categories(demo):
    output = demo("categories")
    assert row(output, "one per species")[1] < row(output, "one line")[1] / 2
    assert 0 < row(output, "best:")[0] < 100_000


def test_chain_rule(demo):
    pytest.importorskip("pygraphviz")
    by_hand = row(demo("chain-rule"), r"delta2 = .*a2\) ")
    assert len(by_hand) == 5 and by_hand[:2] == by_hand[3:]


def test_advice(demo):
    assert re.findall(r"^High (\w+)", demo("advice"), re.M) == ["bias", "variance"]


@slow
def test_logistic(demo):
    output = demo("logistic")
    costs, _, logistic, _ = zip(*(row(output, f"{l2} ") for l2 in (0.0001, 1, 100)))
    assert list(costs) == sorted(costs) and min(logistic) == logistic[1]


@slow
def test_network(demo):
    output = demo("network")
    assert row(output, "backprop")[0] < 1e-12 and row(output, "and against")[-1] < 1e-8
    assert row(output, "lbfgs")[2] > 95 and row(output, "cg")[2] > 95


@slow
def test_symmetry(demo):
    output = demo("symmetry")
    assert row(output, "zeros")[0] < 1e-9 and row(output, "uniform")[-1] > 90


@slow
def test_descent(demo):
    output = demo("descent")
    assert row(output, "exact") == row(output, "gd") == row(output, "adagrad")
    assert [ending[-1] > 0.5 for ending in rows(output, "from w")] == [False, True]


@slow
def test_estimators(demo):
    mean, variance, expected, s2, expected_s2 = row(demo("estimators"), "5 ")
    assert (mean, variance, s2) == pytest.approx((3, expected, expected_s2), rel=0.03)


@slow
def test_bias_variance(demo):
    table = [row(output, f"{degree} ") for output in [demo("bias-variance")] for degree in range(8)]
    assert all(abs(total - error) < bar for *_, total, error, bar in table)
    assert table[0][0] > table[7][0] and table[0][1] < table[7][1]


@slow
def test_validation(demo):
    output = demo("validation")
    assert row(output, "5 folds: degree")[1] < row(output, "the mean")[0] / 2


@slow
def test_leaderboard(demo):
    output = demo("leaderboard")
    public, private = row(output, "80 ")
    assert "scored 2 times" in output and private > public + 0.05


@slow
@pytest.mark.parametrize(
    "name, file, shown",
    [
        ("degree", "lee/pokemon.csv", "12.82      232.1"),
        ("categories", "lee/pokemon.csv", "3.8   14.3"),
        ("descent", "lee/pokemon.csv", "-188.433"),
        ("descent", "ng/ex1data1.txt", "-3.896"),
        ("advice", "ng/ex5data1.mat", "best: 3"),
        ("logistic", "ng/ex2data1.txt", "70 rows"),
        ("logistic", "ng/ex2data2.txt", "83 rows"),
        ("network", "ng/ex4digits.npz", "10,285 numbers"),
        ("regression", "lee/pm25_train.csv", "linear regression"),
    ],
)
def test_the_courses_own_files(demo, shared_data, name, file, shown):
    pytest.importorskip("pandas")
    assert shown in demo(name, shared_data / file)


@pytest.mark.parametrize("name", ["categories", "degree", "logistic", "regression", "advice"])
def test_another_file_is_refused_by_name(name, tmp_path, capsys):
    (file := tmp_path / "other.csv").write_text("a,b,c,d\n1,2,3,4\n5,6,7,8\n")
    assert cli.main(["demo", name, str(file)]) == 1
    assert re.match("tinygrad-edu: .*other.csv", capsys.readouterr().err.splitlines()[-1])


def test_a_plain_install_gives_the_numbers_without_the_figure():
    done = run_python(
        "from tinygrad_edu import cli; exit(cli.main(['demo', 'degree']))", plain=True
    )
    assert done.returncode == 0 and "lowest on the held-out rows" in done.stdout
    assert re.fullmatch(r"no figure: this needs matplotlib: .*\[plot\].*\n", done.stderr)
