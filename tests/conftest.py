import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.browser", "tests.cluster"]

os.environ.setdefault("MPLBACKEND", "Agg")

# Seeded and quick. No deadline, because the first example compiles the kernels.
settings.register_profile(
    "nglab",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("nglab")


@pytest.fixture(scope="session")
def extra_data():
    """The folder of data sets that may not be redistributed: london/ and cluster-count/."""
    if not os.environ.get("NGLAB_EXTRA_DATA"):
        pytest.skip("NGLAB_EXTRA_DATA is not set, and this data set may not be redistributed")
    return Path(os.environ["NGLAB_EXTRA_DATA"])
