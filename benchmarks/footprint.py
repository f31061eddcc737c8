"""The time to an environment's first step, cold and compiled, and its memory over a long run.

python -m benchmarks.footprint Autoscale Reclaim
"""

import os
import subprocess
import sys
import tempfile

from .common import print_header, print_row
from .speed import BATCHES

# It imports nothing else, so that the time and the memory are the environment's own. Linux only.
_RUN = """
import re, sys, time, gymnasium
env = gymnasium.make(f"scaleenv:scaleenv/{sys.argv[1]}-v0")
env.reset(seed=0)
env.step(env.action_space.sample())
print(time.process_time())
for step in range(1, int(sys.argv[2]) + 1):
    if any(env.step(env.action_space.sample())[2:4]):
        env.reset()
    if step in (20_000, 200_000):
        print(int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1024)
"""


def run(name: str, cache: str, steps: int) -> list[float]:
    command, variables = [sys.executable, "-c", _RUN, name, str(steps)], {"SCALEENV_CACHE": cache}
    printed = subprocess.check_output(command, env=os.environ | variables)
    return [float(figure) for figure in printed.split()]


def main() -> None:
    print_header("", "First step, cold", "Compiled", "Peak MiB after 20,000 and 200,000 steps")
    for name in sys.argv[1:] or BATCHES:
        with tempfile.TemporaryDirectory() as cache:
            (cold,), (warm, early, late) = run(name, cache, 0), run(name, cache, 200_000)
        print_row(f"`{name}-v0`", f"{cold:.0f} s", f"{warm:.1f} s", f"{early:.0f} and {late:.0f}")


if __name__ == "__main__":
    main()
