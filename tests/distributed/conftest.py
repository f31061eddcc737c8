"""Two Ray nodes on loopback, each with a working folder and a tuning cache of its own."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray finds its address by a route to 8.8.8.8
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    # A lost node is noticed within seconds.
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_failure_threshold": "3",
}
_TABLES = ("tcp", "tcp6", "udp", "udp6")
_LOOPBACK = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}


class RayNode:
    def __init__(self, folder, *head_address):
        folder.mkdir()
        own = {"NODE": folder.name, "SCALEENV_TUNING_CACHE": str(folder / "tuning")}
        self.folder, script = folder, Path(__file__).with_name("ray_node.py")
        self.process = subprocess.Popen(
            [sys.executable, script, folder, *head_address],
            cwd=folder,
            env=os.environ | own,
            start_new_session=True,
        )

    def address(self):
        deadline = time.monotonic() + 120
        while not (self.folder / "address").exists():
            assert self.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        return (self.folder / "address").read_text()

    def processes(self):
        """Those of the session that we started."""
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.getsid(int(path.name)) == self.process.pid:
                    yield path

    def hosts(self):
        """Both ends of every socket that the node holds, with loopback by that name."""
        held = set()
        for process in self.processes():
            with suppress(OSError):
                for descriptor in (process / "fd").iterdir():
                    with suppress(OSError):
                        held.add(str(descriptor.readlink()))
        found = set()
        for table in filter(Path.exists, map(Path("/proc/net").joinpath, _TABLES)):
            for row in map(str.split, table.read_text().splitlines()[1:]):
                if f"socket:[{row[9]}]" in held:
                    ends = [row[1]] if row[2].endswith(":0000") else row[1:3]
                    found |= {end.partition(":")[0] for end in ends}
        return {"loopback" if host in _LOOPBACK else host for host in found}

    def kill(self):
        for _ in range(2):  # one may have been starting another
            for process in list(self.processes()):
                with suppress(ProcessLookupError):
                    os.kill(int(process.name), signal.SIGKILL)
        self.process.wait()


@pytest.fixture
def nodes(monkeypatch, tmp_path):
    """The head, and the other."""
    for name, value in (LOOPBACK_ONLY | {"SIGNALS": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    started = []
    # Short, because the path of a Unix socket is.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        monkeypatch.setenv("RAY_TMPDIR", folder)
        try:
            started.append(RayNode(Path(folder, "head")))
            started.append(RayNode(Path(folder, "other"), started[0].address()))
            started[1].address()
            yield started
        finally:
            for node in reversed(started):
                node.kill()
