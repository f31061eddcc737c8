"""The autoscaler's training steps a second, over those of an earlier commit, on one core.

python -m benchmarks.training_speed 2871d4b
"""

import os
import subprocess
import sys
from pathlib import Path

from .common import packages_of

# With the default settings and one validation, after a short run that compiles.
TRAINING = """
import json, sys, time
from pathlib import Path
from scaleenv_agents import train

folder = Path(sys.argv[1])
(folder / "once.yaml").write_text("checkpoints: 1")
keys = {"config": folder / "once.yaml", "baselines": False, "overwrite": True}
train("autoscale/diurnal", folder / "run", steps=1, **keys)
began = time.process_time()
train("autoscale/diurnal", folder / "run", steps=1_000_000, **keys)
steps = json.loads((folder / "run/run.json").read_text())["validations"][-1]["steps"]
print(steps / (time.process_time() - began))
"""


def steps_a_second(folder: Path, packages: str) -> float:
    keys = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": packages}
    command = [sys.executable, "-P", "-c", TRAINING, str(folder)]
    return float(subprocess.check_output(command, env=keys))


def main() -> None:
    (commit,) = sys.argv[1:]
    with packages_of(commit) as name:
        now, then = (steps_a_second(Path(name), packages) for packages in ("", name))
    print(f"{now:,.0f} steps a second, against {then:,.0f} at {commit}: {now / then:.1f} x")


if __name__ == "__main__":
    main()
