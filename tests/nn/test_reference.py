import inspect
import re
from pathlib import Path

import pytest

from tinygrad_edu import nn

PAGE = Path(__file__).parents[2] / "docs" / "nn.md"


@pytest.mark.parametrize("module", [nn, nn.functional], ids=lambda module: module.__name__)
def test_the_reference_has_every_public_name(module):
    public = {name for name, _ in inspect.getmembers(module, callable) if name[0] != "_"}
    assert public - set(re.findall(r"`(\w+)", PAGE.read_text(encoding="utf-8"))) == set()
