import csv
import io
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

import tinygrad_edu as tg
from tests.support.tables import garden
from tinygrad_edu import tabular
from tinygrad_edu.cli import main

TRAIN = ["train", "garden.csv", "--target", "size", "--drop", "height", "--model", "linear"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    garden(80).to_csv("garden.csv", index=False)
    return tmp_path


def test_a_new_process_with_reordered_columns_predicts_the_same(monkeypatch):
    model = tabular.train("garden.csv", "size", drop="height", hidden=[8], l2=3).model
    before = model.predict("garden.csv")
    model.save("model")
    respelled = garden(80).iloc[:, ::-1].rename(columns=str.upper)
    respelled.assign(SOIL=respelled["SOIL"].str.title()).to_csv("new.csv", index=False, sep="\t")
    monkeypatch.setenv("PYTHONPATH", str(Path(tg.__file__).parents[1]))
    command = [sys.executable, "-m", "tinygrad_edu", "predict", "model", "new.csv", "--no-inputs"]
    written = subprocess.run(command, capture_output=True, check=True).stdout
    after = pd.read_csv(io.BytesIO(written), converters=dict.fromkeys(before.columns[1:], float))
    pd.testing.assert_frame_equal(after, before, check_exact=True)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def test_users_text_stays_text_in_the_report_and_in_a_spreadsheet(capsys):
    markup, formula = "<script>alert(1)</script> $\\x$", "=1+1"
    table = garden(80).replace({"tall": markup, "small": formula, "clay": "@SUM(A1)"})
    table.rename(columns={"sun": "<b>sun", "water": "-water"}).to_csv("garden.csv", index=False)
    assert main(TRAIN) == main(TRAIN) == 0  # the second run replaces the first one's files
    assert "baseline" in capsys.readouterr().out
    page = Page(Path("garden-size.html").read_text(encoding="utf-8"))
    assert (
        markup.split()[0] in page.text and "<b>sun" in page.text and not page.tags & {"script", "b"}
    )
    assert len(page.links) >= 2 and all(link.startswith("data:image/") for link in page.links)
    assert "What to try next" in page.text

    assert main(["predict", "garden-size.safetensors", "garden.csv", "-o", "out.csv"]) == 0
    header, *rows = csv.reader(Path("out.csv").read_text(encoding="utf-8").splitlines())
    columns = dict(zip(header, zip(*rows)))
    assert len(rows) == 80 and "'-water" in header
    assert set(columns["prediction"]) == {markup, "'=1+1", "medium"}
    assert "'@SUM(A1)" in columns["soil"]
    assert list(map(float, columns["<b>sun"])) == table["sun"].tolist()


def test_an_unseen_category_and_a_far_value_are_notes_with_their_lines(capsys):
    main([*TRAIN, "--no-report"])
    Path("new.csv").write_text(
        "water,sun,soil,sown\n500,1,chalk,2023-02-01\n9e4,1,clay,2023-02-01\n"
    )
    capsys.readouterr()
    assert main(["predict", "garden-size.safetensors", "new.csv"]) == 0
    out, err = capsys.readouterr()
    far, unseen = err.splitlines()
    assert "90000" in far and "line 3" in far and "'chalk'" in unseen and "line 2" in unseen
    assert len(out.splitlines()) == 3


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train garden.csv --target sise", "did you mean 'size'"),
        ("train empty --target size", "empty"),
        ("train binary --target size", "binary"),
        ("train absent --target size", "absent"),
        ("train garden.csv --target size -o garden.csv", "would overwrite"),
        ("train garden.csv --target size -o page.html", "would overwrite"),
        ("train garden.csv --target size --report absent/page.html", "cannot write"),
        ("train garden.csv --target size -o diary.bin", "diary.html exists"),
        ("train garden.csv --target size --hidden 0", "hidden"),
        ("predict garden.csv garden.csv -o out.csv", "not a safetensors file"),
        ("predict model few.csv -o out.csv", "lacks 'sun', 'soil'"),
        ("predict model garden.csv -o garden.csv", "would overwrite"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(command, message, folder, capsys):
    Path("empty").touch()
    Path("diary.html").write_text("<p>Dear diary")
    Path("binary").write_bytes(bytes(range(256)))
    Path("few.csv").write_text("water,x\n1,2\n")
    fixture = Path(__file__).parents[1] / "tabular" / "fixtures" / "mlp_v1.safetensors"
    Path("model").write_bytes(fixture.read_bytes())
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(command.split()) == 1
    out, err = capsys.readouterr()
    (line,) = [line for line in err.splitlines() if not line.startswith("note:")]
    assert message in line and not out
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
