"""The time to an environment's first step once it is compiled, and its memory over a long run.

python -m benchmarks.footprint Autoscale Reclaim
"""

import subprocess
import sys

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


def run(name: str, steps: int) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-c", _RUN, name, str(steps)])
    return [float(figure) for figure in printed.split()]


def main() -> None:
    print_header("", "First step, compiled", "Peak MiB after 20,000 and 200,000 steps")
    for name in sys.argv[1:] or BATCHES:
        run(name, 2000)  # compiles
        first, early, late = run(name, 200_000)
        print_row(f"`{name}-v0`", f"{first:.1f} s", f"{early:.0f} and {late:.0f}")


if __name__ == "__main__":
    main()
