"""The demo on an empty cache, against an earlier commit: `python -m benchmarks.demo 2871d4b`."""

import os
import subprocess
import sys
import tempfile
import time

from .common import packages_of

_DEMO = "from scaleenv_agents.cli import main; main(['demo'])"


def seconds(packages: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        keys, began = os.environ | {"PYTHONPATH": packages, "SCALEENV_CACHE": folder}, time.time()
        subprocess.run([sys.executable, "-c", _DEMO], env=keys, cwd=folder, check=True)
        return time.time() - began


with packages_of(sys.argv[1]) as earlier:
    now, then = seconds(""), seconds(earlier)
print(f"{now:.0f} s, against {then:.0f} s at {sys.argv[1]}: {now / then:.2f}")
