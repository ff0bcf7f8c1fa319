import re
import subprocess
import sys

import pytest

from tests.support.processes import run_python
from tinygrad_edu import cli
from tinygrad_edu.cli import demo
from tinygrad_edu.extras import require
from tinygrad_edu.lessons import digits


def accuracy(output):
    return float(re.search(r"^test accuracy: (\d+\.\d)%$", output, re.M)[1])


def test_the_digits_demo_trains_through_the_compiler(capsys):
    assert cli.main(["demo", "digits"]) == 0
    output = capsys.readouterr().out
    assert "gradcheck passed" in output and "compiled steps" in output
    assert accuracy(output) >= 96


def test_a_plain_install_lists_every_lesson_and_runs_the_digits_demo():
    code = "from tinygrad_edu.cli import main; main(['demo']); main('demo digits --seed 1'.split())"
    done = run_python(code, plain=True)
    assert "eager steps" in done.stdout and accuracy(done.stdout) >= 96, done.stderr
    for name, script in demo.scripts().items():
        assert demo.summary(script)
        assert re.search(f"{name} +{re.escape(demo.summary(script))}", done.stdout)


def test_an_unknown_lesson_through_python_m():
    command = [sys.executable, "-m", "tinygrad_edu", "demo", "digit"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch("tinygrad-edu: there is no lesson 'digit': .*digits.*\n", done.stderr)


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    "fail, status, message",
    [
        (lambda: require("no_such_library", "plot"), 1, 'pip install ".[plot]"'),
        (lambda: open("no such file"), 1, "no such file"),  # noqa: SIM115
        (lambda: int("one\ntwo"), 1, "invalid literal"),
        (interrupt, 130, "interrupted"),
    ],
)
def test_what_the_user_can_mend_takes_one_line(fail, status, message, monkeypatch, capsys):
    monkeypatch.setattr(digits, "main", lambda argv: fail())
    assert cli.main(["demo", "digits"]) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_no_command_prints_the_help(capsys):
    assert cli.main([]) == 0
    assert "demo" in capsys.readouterr().out
