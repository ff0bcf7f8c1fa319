"""Time tinygrad_edu beside whichever peers are installed."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from tinygrad_edu.cli import USER_ERRORS, bench

from . import PEERS

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
bench.add_arguments(parser)
args = parser.parse_args()
if not (args.quick or args.contenders):  # a full run always leaves its files
    folder = Path(__file__).with_name("results")
    args.json = args.json or folder / "latest.json"
    args.chart = args.chart or find_spec("matplotlib") and folder / "latest.png"
try:
    sys.exit(bench.run(args, PEERS))
except USER_ERRORS as error:
    sys.exit(f"benchmarks: {error}")
