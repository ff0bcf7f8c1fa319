import os
from pathlib import Path

import pytest

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
ROOT = Path(__file__).parents[1]


def test_the_tutorial_runs_and_shows_its_reports_and_drawings(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    environment = {k: v for k, v in os.environ.items() if k != "MPLBACKEND"}
    client = nbclient.NotebookClient(notebook, timeout=120)
    client.execute(cwd=tmp_path, env=environment | {"PYTHONPATH": str(ROOT)})

    outputs = [*cell.get("outputs", ()) for cell in notebook.cells]
    kinds = [*output.get("data", ()) for output in outputs]
    text = "\n".join(o.get("text") or o["data"]["text/plain"] for o in outputs)
    assert (kinds.count("image/svg+xml"), kinds.count("image/png")) == (1, 2)
    assert not [output for output in outputs if output.get("name") == "stderr"]
    for words in ("A nudge", "W1 is wrong", "Your numbers match if", "accuracy: 9", "High bias"):
        assert words in text
