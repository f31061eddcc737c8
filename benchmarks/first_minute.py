"""What a newcomer waits for on an empty cache, against an earlier commit.

python -m benchmarks.first_minute 2871d4b
"""

import os
import subprocess
import sys
import tempfile

from .common import packages_of, print_header, print_row
from .speed import BATCHES

_STEP = """
import gymnasium, time
env = gymnasium.make("scaleenv:scaleenv/{}-v0")
env.reset(seed=0)
env.step(env.action_space.sample())
print(time.process_time())
"""
# Tuning is by the clock, since it may take every core, and with the kernels compiled.
_EVALUATE = """
import time
from scaleenv_agents import evaluate
evaluate("cluster/shop", ["hpa+pack+karpenter"])
print(time.process_time())
began = time.perf_counter()
evaluate("cluster/shop", ["hpa+pack+karpenter-tuned"], 1)
print(time.perf_counter() - began)
"""


def seconds(program: str, packages: str) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        keys = os.environ | {"PYTHONPATH": packages, "SCALEENV_CACHE": cache}
        printed = subprocess.check_output([sys.executable, "-P", "-c", program], env=keys)
    return [float(figure) for figure in printed.split()]


def main() -> None:
    (commit,) = sys.argv[1:]
    programs = {(f"`{name}-v0`'s first step",): _STEP.format(name) for name in BATCHES}
    shop = "A first `evaluate` of `cluster/shop` under Karpenter", "Tuning Karpenter there"
    print_header("", "Now", f"At {commit}", "Share")
    with packages_of(commit) as earlier:
        for titles, program in [*programs.items(), (shop, _EVALUATE)]:
            both = seconds(program, ""), seconds(program, earlier)
            for title, now, then in zip(titles, *both, strict=True):
                print_row(title, f"{now:.0f} s", f"{then:.0f} s", f"{now / then:.2f}")


if __name__ == "__main__":
    main()
