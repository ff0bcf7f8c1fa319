import json
import pkgutil
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import PEERS
from benchmarks.publish import publish
from tinygrad_edu.bench import contenders, runner
from tinygrad_edu.bench.contenders import CASES, OURS, Contender
from tinygrad_edu.bench.operations import OPERATIONS
from tinygrad_edu.bench.report import report
from tinygrad_edu.bench.results import new_results, ratio, read_results, write_results
from tinygrad_edu.bench.worker import _digest
from tinygrad_edu.cli import main

EAGER = OURS[1]


def peers_and_workloads():
    for peer in PEERS:
        for kind, name in {"mlp": "tiny", "cnn": "cnn", "gpt": "gpt", "gru": "gru"}.items():
            if kind in peer.kinds:
                marks = [pytest.mark.slow] * (peer.name in ("jax", "torch.compile", "mygrad"))
                yield pytest.param(peer, f"{name}-odd", id=f"{peer.name}-{kind}", marks=marks)
    yield pytest.param(PEERS[-1], "scalar-odd", id="micrograd")


@pytest.mark.parametrize(("peer", "name"), list(peers_and_workloads()))
def test_each_peer_trains_the_same_network(peer, name):
    if not peer.installed():
        pytest.skip(f"{peer.name} is not installed")
    workload = replace(CASES[name], batch=3, batches=1)
    ours, theirs = (pkgutil.resolve_name(c.prepare)(workload) for c in (EAGER, peer))
    losses = [ours() for _ in range(4)]
    assert losses[-1] < losses[0] * (1 - 10 * runner.TOLERANCE)
    np.testing.assert_allclose(losses, [theirs() for _ in range(4)], runner.TOLERANCE)


@pytest.mark.parametrize(
    "name", [o.name for o in OPERATIONS if o.name.endswith(("/1", "/10", "/16", "/500"))]
)
def test_each_small_operation_computes_what_pytorchs_does(torch, tmp_path, monkeypatch, name):
    from benchmarks import with_torch

    monkeypatch.chdir(tmp_path)
    ours, theirs = (_digest(side.eager(CASES[name])()) for side in (contenders, with_torch))
    np.testing.assert_allclose(ours, theirs, runner.TOLERANCE)


def test_a_contender_that_disagrees_or_fails_is_not_timed(tmp_path, monkeypatch):
    (tmp_path / "rivals.py").write_text(
        "import os\ndef wrong(case): print('noise'); return lambda: 0.7\n"
        "def raises(case): 1 / 0\ndef dies(case): os._exit(3)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    rivals = [Contender(n, f"rivals:{n}", ("mlp",), ()) for n in ("wrong", "raises", "dies")]
    ((_, entries),) = runner.run([CASES["tiny"]], [*rivals, EAGER], runner.Plan(2, 0, False))
    assert {name: len(entry.get("rounds", [])) for name, entry in entries.items()} == {
        "wrong": 0, "raises": 0, "dies": 0, "eager": 2,
    }  # fmt: skip
    assert "differ from eager's" in entries["wrong"]["error"]
    assert "ZeroDivisionError" in entries["raises"]["error"]
    assert "status 3" in entries["dies"]["error"]


@pytest.fixture
def results():
    rounds = {"jit": [1, 2, 1], "eager": [8, 8, 8], "torch": [4, 4, 4], "jax": [3, 3, 2]}
    entries = {n: {"rounds": r, "first_call": 1, "peak_memory": 5e7} for n, r in rounds.items()}
    entries["numpy"] = {"error": "no memory", "rounds": [0.1]}
    return {**new_results([]), "cases": {"tiny": {"suite": "standard", "entries": entries}}}


def test_ratios_pair_the_rounds_and_take_the_fastest_peer(results):
    entries = results["cases"]["tiny"]["entries"]
    assert ratio(entries, "jit") == ("jax", 2, 1.5, 3)
    assert ratio(entries, "eager") == ("torch", 0.5, 0.5, 0.5)
    assert "2.00x jax (1.50-3.00)" in report(results)
    assert "numpy failed on tiny: no memory" in report(results)
    alone = {name: entries[name] for name in ("jit", "eager")}
    assert (ratio(alone, "jit").against, ratio(alone, "eager")) == ("eager", None)


def test_publishing_replaces_only_the_results(results, tmp_path):
    pytest.importorskip("matplotlib")
    page = tmp_path / "page.md"
    page.write_text("before <!-- results -->stale<!-- end of results --> after")
    write_results(results, tmp_path / "run.json")
    publish([tmp_path / "run.json"], page)
    text = page.read_text()
    assert text.startswith("before") and text.endswith("after") and "stale" not in text
    assert report(results) in text and (tmp_path / "page.png").exists()


def test_results_of_another_format_are_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"benchmark_format": 2}))
    with pytest.raises(ValueError, match="format 1"):
        read_results(tmp_path / "run.json")


def test_the_command_measures_and_writes_its_results(tmp_path, capsys):
    path = tmp_path / "run.json"
    assert main(["bench", "tiny", "exp/16", "-q", "-c", "eager", "--json", str(path)]) == 0
    assert list(read_results(path)["cases"]) == ["tiny", "exp/16"]
    assert capsys.readouterr().out.strip() == report(read_results(path))


@pytest.mark.parametrize("options", [["tinny"], ["-c", "torch"], ["exp", "--profile"]])
def test_the_command_refuses_what_it_does_not_have(options, capsys):
    assert main(["bench", *options]) == 1
    assert max(options, key=lambda word: word[0] != "-") in capsys.readouterr().err
