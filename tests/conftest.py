import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support import SHARED

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the benchmark images are not at ../shared/data")
    return SHARED / "data"


@pytest.fixture(autouse=True)
def _no_real_index(monkeypatch, tmp_path):
    monkeypatch.setenv("COMO_INDEX", str(tmp_path / "default-index"))
