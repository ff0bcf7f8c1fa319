"""What the course's lessons share: their options, repeats over seeds, and saving the figure."""

import argparse
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.extras import MissingExtra, require


def options(script: str, doc: Any, argv: Any, file: str = "", seeds: int = 0) -> argparse.Namespace:
    """Read the command line, and seed the library. `file` says which file the lesson takes."""
    name = Path(script).stem.replace("_", "-")
    parser = argparse.ArgumentParser(prog=f"tinygrad-edu demo {name}", description=doc)
    if file:
        parser.add_argument("file", nargs="?", type=Path, help=f"{file}, in place of built-in data")
    if seeds:
        parser.add_argument("--seeds", type=int, default=seeds, help="how many runs to average")
    parser.add_argument("--seed", type=int, default=0, help="for the data, weights and shuffling")
    parser.add_argument(
        "--figure", type=Path, default=f"lesson-{name}.png", help="where to save it"
    )
    args = parser.parse_args(argv)
    if args.seed < 0 or getattr(args, "seeds", 1) < 1:
        parser.error("--seed must be 0 or more, and --seeds 1 or more")
    if not args.figure.parent.is_dir():
        parser.error(f"there is no folder {args.figure.parent} for the figure")
    tg.manual_seed(args.seed)
    return args


def over_seeds(
    trial: Callable[[int], dict[str, float]], args: argparse.Namespace, measure: str
) -> dict[str, list[float]]:
    """Run `trial` for each seed, and print the mean of each score with its standard error."""
    runs = []
    for seed in range(args.seed, args.seed + args.seeds):
        tg.manual_seed(seed)
        runs.append(trial(seed))
    scores = {name: [run[name] for run in runs] for name in runs[0]}
    print(f"{measure}, mean of {len(runs)} seeds:")
    for name, each in scores.items():
        spread = f" +- {np.std(each, ddof=1) / len(each) ** 0.5:.3f}" if len(each) > 1 else ""
        print(f"  {name:{max(map(len, scores))}}  {np.mean(each):.3f}{spread}")
    return scores


@contextmanager
def saving(path: Path) -> Iterator[None]:
    """The numbers are the lesson, so on a plain install say why there is no figure, and go on."""
    try:
        yield
        print(f"\nsaved {path}", file=sys.stderr)
    except MissingExtra as error:
        print(f"no figure: {error}", file=sys.stderr)


def save_figure(path: Path, draw: Callable[..., Any]) -> None:
    """Call `draw` with a panel for each of its parameters."""
    panels = len(inspect.signature(draw).parameters)
    rows = 1 + (panels > 3)
    size = 4 * panels / rows + 1, 3.4 * rows
    with saving(path):
        figure = require("matplotlib.figure", "plot").Figure(size, layout="constrained")
        draw(*np.ravel(figure.subplots(rows, panels // rows)))
        figure.savefig(path, dpi=90)
