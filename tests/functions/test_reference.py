import re
from pathlib import Path

import tinygrad_edu as tg

PAGE = (Path(__file__).parents[2] / "docs" / "values.md").read_text(encoding="utf-8")


def test_the_reference_names_every_public_function_and_method():
    quoted = " ".join(re.findall(r"`([^`\n]+)`", PAGE))
    public = {*tg.functions.__all__, *(name for name in dir(tg.Value) if name[0] != "_")}
    assert public - set(re.findall(r"\w+", quoted)) == set()
