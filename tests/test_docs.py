"""The README's and the docs' Python runs, top to bottom, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def python_of(page):
    """The page with all but its ```python blocks blanked, so that line numbers stay true."""
    lines, indent = [], None
    for line in page.read_text(encoding="utf-8").splitlines():
        if line.lstrip().startswith("```"):
            indent, line = line.index("`") if line.strip() == "```python" else None, ""
        lines.append("" if indent is None else line[indent:])
    return "\n".join(lines)


def run(page, folder):
    script = folder / f"{page.stem}_page.py"
    script.write_text(python_of(page), encoding="utf-8")
    env = os.environ | {"MPLBACKEND": "Agg", "PYTHONPATH": str(ROOT)}
    return subprocess.run([sys.executable, script], cwd=folder, env=env, capture_output=True)


@pytest.mark.parametrize("page", [p for p in PAGES if python_of(p).strip()], ids=lambda p: p.name)
def test_the_code_runs(page, tmp_path):
    done = run(page, tmp_path)
    assert done.returncode == 0, done.stderr.decode()


def test_a_broken_block_fails_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 0\n```\n```python no-run\ny\n```\ntext\n```python\n1 / x\n```")
    assert re.search(rb"line 9.*ZeroDivisionError", run(page, tmp_path).stderr, re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
