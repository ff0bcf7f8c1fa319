import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Workers fill every core, and idle BLAS threads would spin against them.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import tinygrad_edu as tg

settings.register_profile(
    "default",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=20,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("default"), max_examples=300)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "default"))


@pytest.fixture(autouse=True)
def seeded():
    tg.manual_seed(0)


@pytest.fixture(autouse=True, scope="session")
def private_compile_cache(tmp_path_factory):
    os.environ["TINYGRAD_EDU_CACHE"] = str(tmp_path_factory.mktemp("compiled"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of course and reference data, which may not be redistributed."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch")
