import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Value, nn

pytest.importorskip("pygraphviz")

AWKWARD = ['say "hi"', "<script>alert(1)</script>", "</script><b>&amp;", "权重 θ"]
AWKWARD += ["a\\N\\", "{x|y}>", "$svg"]


def small_loss():
    a, b = Value(2.0, name="a"), Value(-3.0, name="b")
    return ((a * b).named("c") + a).named("total")


def awkward_loss():
    return sum(Value(1.0, name=name) * 2 for name in AWKWARD) * Value(3.0, False, name="<i>'k'")


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_each_format_needs_no_system_graphviz(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for suffix in ("svg", "png", "dot"):
        tg.draw(small_loss(), tmp_path / f"graph.{suffix}")
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "graph.dot").read_text().count("->") == 4
    shown = texts((tmp_path / "graph.svg").read_bytes())
    start = shown.index("a")
    assert shown[start : start + 3] == ["a", "value 2", "grad -2"]


def test_dot_needs_no_extra_and_the_rest_say_which(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    tg.draw(small_loss(), tmp_path / "graph.dot")
    with pytest.raises(ImportError, match=r"\[plot\]"):
        tg.draw(small_loss(), tmp_path / "graph.svg")
    with pytest.raises(ValueError, match="must end in .svg, .png, .dot or .html"):
        tg.draw(small_loss(), tmp_path / "graph.jpg")
    assert [path.name for path in tmp_path.iterdir()] == ["graph.dot"]


def test_names_stay_text():
    assert {*AWKWARD, "<i>'k'"} <= set(texts(tg.draw(awkward_loss())._repr_svg_()))
    assert "a  b" in " ".join(texts(tg.draw(Value(1.0, name="a\0\nb")).svg())).replace("\xa0", " ")


def test_a_large_graph_folds_by_module_and_is_then_cut():
    blocks = [nn.Sequential(nn.Linear(2, 2), nn.Tanh()) for _ in range(6)]
    loss = (model := nn.Sequential(*blocks))(np.ones((1, 2))).sum()
    assert "layer5.0.weight" in texts(tg.draw(loss).svg())
    assert "layer5.0: Linear" in texts(tg.draw(loss, max_nodes=13).svg())
    folded = tg.draw(loss, max_nodes=7)
    assert "layer0: Sequential" in texts(folded.svg()) and folded.dot.count("->") == 6
    assert "Only the 3 of 7 nodes nearest the loss" in tg.draw(loss, max_nodes=3).dot
    assert all(p.grad is None for p in model.parameters())


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser, tmp_path):
    page, surprises = browser.new_page(), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda surprise: surprises.append(surprise))
    page.on("request", lambda request: request.is_navigation_request() or surprises.append(request))

    def open_(loss, **options):
        tg.draw(loss, tmp_path / "graph.html", **options)
        page.goto((tmp_path / "graph.html").as_uri())
        return page

    yield open_
    assert surprises == []


def test_the_page_steps_forward_and_back(open_page):
    page = open_page(small_loss())

    def seen():
        return set(page.locator("svg .node text:visible").all_text_contents())

    assert "value 2" in seen() and not {"value -6", "grad 1"} & seen()
    assert page.is_disabled("#back")
    page.click("#next")
    assert page.inner_text("#heading") == "c = a * b = -6"
    assert "value -6" in seen() and "value -4" not in seen()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    assert page.inner_text("#direction").lower() == "backward pass"
    assert "da += dc * b = 1 × (-3) = -3" in page.inner_text("#text")
    assert "grad 1" in seen() and "grad -2" not in seen()
    page.keyboard.press("End")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#count") == "Step 6 of 6"
    assert "grad -2" in seen() and page.is_disabled("#next")
    page.click("#back")
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#count") == "Step 4 of 6" and "grad -2" not in seen()


def test_names_stay_text_in_the_page(open_page):
    page, headings = open_page(awkward_loss()), ""
    while page.is_enabled("#next"):
        page.keyboard.press("ArrowRight")
        headings += page.text_content("#heading")
    assert all(name in headings for name in AWKWARD)
    assert page.locator("script").count() == 1 and page.locator("b, i").count() == 0
