import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the workers are the parallelism

# Seeded, and with no deadline: the first example may wait for a kernel to compile.
settings.register_profile("scaleenv", derandomize=True, deadline=None, database=None)
settings.load_profile("scaleenv")


@pytest.fixture(scope="session")
def data():
    """Finds a real data file: `data("requests/nasa_jul95.csv")`."""
    folder = os.environ.get("SCALEENV_DATA")
    if not folder:
        pytest.skip("needs real data: set SCALEENV_DATA to the folder that holds it")

    def find(name):
        path = Path(folder, name).resolve()
        if not path.exists():
            pytest.fail(f"SCALEENV_DATA is set, but {path} is missing")
        return path

    return find


@pytest.fixture(scope="session", autouse=True)
def private_tuning_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCALEENV_TUNING_CACHE", str(tmp_path_factory.mktemp("tuning")))
        yield
