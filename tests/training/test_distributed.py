"""Training on real local ranks: it ends as one process does, or promptly and with the cause."""

import os

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.support import ranks
from tests.support.processes import run_python
from tests.support.training import frozen

pytestmark = pytest.mark.skipif(not ranks.MPIEXEC.exists(), reason="needs the mpich wheel")


def on_ranks(count, folder, *cases):
    status, output = ranks.finish(ranks.start(count, "-m", "tests.support.ranks", folder, *cases))
    assert (status, output) == (0, "")
    return [tg.load(folder / str(rank)) for rank in range(count)]


@pytest.fixture(scope="module", params=[2, 3])
def by_rank(request, tmp_path_factory):
    return on_ranks(request.param, tmp_path_factory.mktemp("ranks"))


def assert_as_one_process(case, by_rank):
    first, *others = (found[case] for found in by_rank)
    expected = ranks.run_case(case, distributed=False)
    assert first.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(first[name], expected[name], 1e-9, 1e-12, err_msg=name)
    assert all(frozen(other) == frozen(first) for other in others)


@pytest.mark.parametrize("case", ranks.CASES)
def test_every_rank_ends_as_one_process_does(case, by_rank):
    assert_as_one_process(case, by_rank)


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 5])
def test_more_ranks_and_slower_cases(count, tmp_path):
    cases = ranks.CASES | ranks.SLOW_CASES
    found = on_ranks(count, tmp_path, *cases)
    for case in cases:
        assert_as_one_process(case, found)


def test_ranks_that_differ_are_all_told_how(by_rank):
    for found in by_rank:
        for expected, message in found["refusals"].items():
            assert expected in str(message)


def test_dropout_masks_differ_by_rank_step_and_call_but_the_weights_agree(by_rank):
    masks = [mask.tobytes() for found in by_rank for mask in np.array(found["dropout"]["masks"])]
    assert len(set(masks)) == len(masks) == 4 * len(by_rank)
    assert frozen(by_rank[0]["dropout"]["weights"]) == frozen(by_rank[-1]["dropout"]["weights"])


def test_ranks_share_the_cores(by_rank):
    assert max(by_rank[0]["threads"]) <= max(os.cpu_count() // len(by_rank), 1)


def test_without_mpiexec_it_is_one_process():
    done = run_python(
        "from tests.support.ranks import *\n"
        "for case in ('every option', 'own loop'):\n"
        "    np.testing.assert_equal(run_case(case, True), run_case(case, False))"
    )
    assert done.returncode == 0, done.stderr


def test_without_the_extra_it_says_what_to_install():
    done = run_python(
        "import sys; sys.modules['mpi4py'] = None\n"
        "from tests.support.training import *\n"
        "quiet_fit(mlp(), *blobs(), distributed=True)"
    )
    assert 'pip install ".[mpi]"' in done.stderr


def failing(folder, how):
    return ranks.start(2, "-m", "tests.support.failing_ranks", folder, how)


CAUSES = {
    "raise": "ZeroDivisionError",
    "raise before": "ZeroDivisionError",
    "exit loop": "rank 1 left",
    "raise loop": "ZeroDivisionError",
    "exit": "rank 1 failed",
}
SLOW = ("raise loop", "exit")


@pytest.mark.parametrize(
    "how", [pytest.param(how, marks=[pytest.mark.slow] * (how in SLOW)) for how in CAUSES]
)
def test_any_failure_of_one_rank_ends_the_job_within_ten_seconds(how, tmp_path):
    status, output = ranks.finish(failing(tmp_path, how), seconds=10)
    assert status and CAUSES[how] in output


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    status, output = ranks.finish(failing(folder := tmp_path_factory.mktemp("unbroken"), "never"))
    assert status == 0 and output.count("epoch 0/4") == 1  # one progress bar
    return frozen(tg.load(folder / "0"))


@pytest.mark.parametrize("how, steps", [("kill", 10), ("interrupt", 12)])
def test_a_stopped_job_resumes_to_the_very_same_weights(how, steps, unbroken, tmp_path):
    assert ranks.finish(failing(tmp_path, how), seconds=10)[0] != 0
    status, output = ranks.finish(failing(tmp_path, "never"))
    assert status == 0 and output.count(f"after {steps} steps") == 1
    assert frozen(tg.load(tmp_path / "0")) == frozen(tg.load(tmp_path / "1")) == unbroken
