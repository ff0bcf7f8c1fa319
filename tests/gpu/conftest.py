import pytest

import tinygrad_edu as tg
from tests.support import stand_in_gpu


@pytest.fixture(autouse=True, scope="module")
def gpu():
    """The real one, or else a stand-in."""
    with pytest.MonkeyPatch.context() as patch:
        if not tg.cuda.is_available():
            stand_in_gpu.install(patch)
        yield
