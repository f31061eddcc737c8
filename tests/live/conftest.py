import pytest
from live.prometheus_server import PrometheusServer


@pytest.fixture(scope="session")
def prometheus(tmp_path_factory):
    """Has a `url` and `write`. Tests share it, so each keeps to series of its own."""
    with PrometheusServer(tmp_path_factory.mktemp("prometheus")) as server:
        server.wait_until_ready()
        yield server
