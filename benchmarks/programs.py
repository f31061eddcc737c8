"""The real programs that the live tests and the testbed run. As a script, this installs them."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from scaleenv.caches import cache_folder

PACKAGES = ("kubernetes-server=1.34.3", "etcd=3.4.16", "prometheus=2.34.0", "kubernetes-helm=4.2.0")
FOLDER = cache_folder() / "programs" / "+".join(PACKAGES).replace("=", "-")
PATIENCE = 120  # seconds. Only a failing test waits this long, so it suits the slowest machine


def install() -> None:
    if (FOLDER / "installed").exists():
        return
    installer = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if not installer:
        sys.exit(f"the live tests need micromamba, mamba or conda, to install {' '.join(PACKAGES)}")
    shutil.rmtree(FOLDER, ignore_errors=True)
    source = ("--override-channels", "--channel", "conda-forge")
    subprocess.run([installer, "create", "-qy", "--prefix", FOLDER, *source, *PACKAGES], check=True)
    (FOLDER / "installed").touch()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition: Callable[[], Any], what: str, pause: float = 0.05) -> Any:
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return value


class Program:
    """A process that logs to a file in `folder`, and is stopped at the end of a `with`."""

    def __init__(self, folder: Path, name: str, *arguments: object) -> None:
        path = shutil.which(name, path=f"{FOLDER / 'bin'}{os.pathsep}{os.environ['PATH']}")
        assert path, f"{name} is not installed: see docs/development.md"
        self.path, self.folder, self.arguments = path, folder, list(map(str, arguments))
        self.log = folder / f"{Path(name).name}.log"
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [self.path, *self.arguments], cwd=self.folder, stdout=log, stderr=log
            )

    def wait_for(self, condition: Callable[[], Any], what: str) -> Any:
        def holds() -> Any:
            assert self.process.poll() is None, f"it ended:\n{self.log.read_text()[-3000:]}"
            try:
                return condition()
            except OSError:  # it is not listening yet
                return False

        return wait_for(holds, f"{what}; see {self.log}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


if __name__ == "__main__":
    install()
