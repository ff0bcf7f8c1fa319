"""Python in a process of its own, optionally as if only the plain install were there."""

import subprocess
import sys
from pathlib import Path

EXTRAS = [
    "llvmlite", "matplotlib", "pygraphviz", "pandas", "openpyxl", "charset_normalizer", "sklearn",
    "joblib", "torch", "jax",
]  # fmt: skip


def run_python(code, plain=False):
    hide = f"import sys; sys.modules.update(dict.fromkeys({EXTRAS}))\n" if plain else ""
    command = [sys.executable, "-c", hide + code]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
