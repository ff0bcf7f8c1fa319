"""`tinygrad-edu demo`: the scripts in `tinygrad_edu.lessons`."""

import argparse
import ast
import importlib
from pathlib import Path

from .. import lessons


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="the lesson to run; leave it out for the list")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="its options: see NAME --help")


def scripts() -> dict[str, Path]:
    """Each lesson's file, by its name on the command line."""
    paths = sorted(Path(lessons.__file__).parent.glob("[!_]*.py"))
    return {path.stem.replace("_", "-"): path for path in paths}


def summary(script: Path) -> str:
    """The docstring's first line, read without importing what the lesson needs."""
    docstring = ast.get_docstring(ast.parse(script.read_bytes())) or ""
    return docstring.partition("\n")[0]


def run(args: argparse.Namespace) -> int | None:
    found = scripts()
    if args.name is None:
        print("Run a lesson with `tinygrad-edu demo NAME`:\n")
        for name, script in found.items():
            print(f"  {name:{max(map(len, found))}}  {summary(script)}")
        print(f"\nEach is a short script to read and copy, in {Path(lessons.__file__).parent}")
        return None
    if (name := args.name.replace("_", "-")) not in found:
        raise ValueError(f"there is no lesson {args.name!r}: choose from {', '.join(found)}")
    return importlib.import_module(f".{found[name].stem}", lessons.__name__).main(args.options)
