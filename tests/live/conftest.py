import os
import secrets
from contextlib import ExitStack
from dataclasses import replace

import pytest
from live.prometheus_server import PrometheusServer

from benchmarks.testbed.control_plane import ControlPlane
from scaleenv import load_scenario
from scaleenv_agents import training
from scaleenv_agents.tasks import TASKS

SEED = int(os.environ.get("SCALEENV_LIVE_SEED") or secrets.randbelow(10**9))


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        for name, value in report.user_properties:
            terminalreporter.write_line(f"{name} {value}")
    terminalreporter.write_line(f"the random cases were those of SCALEENV_LIVE_SEED={SEED}")


@pytest.fixture
def seed():
    return SEED


@pytest.fixture(scope="session")
def prometheus(tmp_path_factory):
    """Has a `url` and `write`. Tests share it, so each keeps to series of its own."""
    with PrometheusServer(tmp_path_factory.mktemp("prometheus")) as server:
        server.wait_until_ready()
        yield server


@pytest.fixture(scope="module")
def kube(tmp_path_factory):
    with ExitStack() as stack:
        yield ControlPlane(tmp_path_factory.mktemp("kubernetes"), stack)


@pytest.fixture(autouse=True)
def quiet_connection_pools(caplog):
    caplog.set_level("ERROR", "urllib3")  # it warns whenever over ten threads ask at once


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """`trained(scenario, settings)` is the folder of a short run."""

    def train(scenario, settings):
        folder = tmp_path_factory.mktemp("run")
        (folder / "settings.yaml").write_text(settings)
        with pytest.MonkeyPatch.context() as patch:
            # Rivals are only drawn in TensorBoard, and take longer than the training.
            patch.setitem(TASKS, scenario.task, replace(TASKS[scenario.task], rivals=()))
            return training.train(scenario, folder / "run", config=folder / "settings.yaml")

    return train


@pytest.fixture(scope="session")
def autoscaler_run(trained):
    settings = "{steps: 1000000, checkpoints: 2, validation_episodes: 4}"
    return trained(load_scenario("autoscale/bursty"), settings)
