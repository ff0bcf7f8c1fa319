import pytest

import tinygrad_edu as tg
from tests.support.processes import run_python


def test_importing_the_package_loads_numpy_alone():
    done = run_python(
        "import sys; before = set(sys.modules); import tinygrad_edu\n"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before}"
        " - sys.stdlib_module_names)"
    )
    assert sorted(done.stdout.split()) == ["numpy", "tinygrad_edu"], done.stderr


@pytest.mark.parametrize("package", [tg, tg.data], ids=lambda package: package.__name__)
def test_every_name_that_is_listed_loads(package):
    assert all(hasattr(package, name) for name in dir(package))
    assert not hasattr(package, "no_such_name")
