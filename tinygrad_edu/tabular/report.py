"""The HTML report. All text goes through `escape`, and each picture is an image inside the page."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from .. import evaluation
from ..data.tables.messages import listed
from ..extras import require
from ..views import plots
lazy from .result import Result

_MOST_POINTS = 1500


def page(result: Result) -> str:
    model, advice = result.model, result.advice
    columns = [[feature.name, feature.describe()] for feature in model.preprocessor.features]
    kind = f"the target: {listed(model.target.labels, 20) or 'a quantity'}"
    columns.insert(0, [model.target.name, kind])
    curves = [
        _figure(
            lambda ax: plots.curve(advice.curve, ax),
            "Learning curve. A gap that lasts means variance; two high lines that meet mean bias.",
        )
    ]
    if len(losses := getattr(result.best_single, "loss_curve_", ())) > 1:
        caption = "The loss, with its penalty, as the model was fitted."
        curves.append(_figure(lambda ax: plots.history(losses, ax), caption))
    template = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return template.substitute(
        title=escape(f"Predicting {model.target.name} from {result.source}"),
        heading=escape(f"{result.heading()} (seed {result.seed})."),
        verdict=escape(result.verdict()),
        scores=_table(result.score_table()),
        test_figure=_test_figure(result),
        diagnosis=escape(f"{advice.diagnosis.capitalize()}: {advice.evidence}"),
        remedies=_list(advice.lines()),
        advice_terms=escape(result.advice_terms()),
        curves="".join(curves),
        candidates=_table(result.candidate_table(), marked=model.description),
        columns=_table([["column", "used as"], *columns]),
        notes=_list(result.notes or ["None."]),
    )


def _test_figure(result: Result) -> str:
    target = result.model.target
    if target.labels:
        counts, codes = evaluation.confusion_matrix(
            *(target.encode(c) for _, c in result.test.items())
        )
        names = [" ".join(str(target.labels[code]).split())[:24] for code in codes]
        caption = "The test rows by true and predicted class. Those on the diagonal are right."
        return _figure(lambda ax: plots.confusion_matrix(counts, names, ax), caption)

    shown = result.test.sample(min(len(result.test), _MOST_POINTS), random_state=0)

    def draw(ax: Any) -> None:
        points = shown.to_numpy(np.float64)
        ax.plot(*points.T, ".", alpha=0.5 if len(points) > 100 else 1, markeredgewidth=0)
        ax.plot(*[[points.min(), points.max()]] * 2, color="0.4", linewidth=1)
        ax.set(xlabel="true", ylabel="predicted")
        ax.spines[["top", "right"]].set_visible(False)

    return _figure(draw, f"{len(shown):,} test rows. A perfect model would put all on the line.")


def _figure(draw: Callable[[Any], Any], caption: str) -> str:
    matplotlib, picture = require("matplotlib", "plot"), io.BytesIO()
    # The browser draws the text, and it has the scripts that matplotlib's font warns of lacking.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings(action="ignore"):
        figure = require("matplotlib.figure", "plot").Figure((4.8, 3.4), layout="constrained")
        draw(figure.subplots())
        figure.savefig(picture, format="svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    text = escape(caption)
    return f'<figure><img src="{source}" alt="{text}"><figcaption>{text}</figcaption></figure>'


def _table(rows: Sequence[Sequence[str]], marked: str | None = None) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        start = '<tr class="chosen">' if cells[0] == marked else "<tr>"
        return start + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    lines = [line(rows[0], "th"), *(line(row, "td") for row in rows[1:])]
    return "<table>\n" + "\n".join(lines) + "\n</table>"


def _list(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(item)}</li>\n" for item in items) + "</ul>"
