"""Steps a second against CartPole in the same run, start-up times, and memory over a long run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np

import scaleenv  # noqa: F401

BATCHES = {
    "scaleenv/Autoscale-v0": 256,
    "scaleenv/Place-v0": 64,
    "scaleenv/Provision-v0": 64,
    "scaleenv/Cluster-v0": 64,
    "scaleenv/Reclaim-v0": 256,
}
ROUNDS = 7


def stepper(env_id: str, size: int | None) -> Callable[[], float]:
    """A function that takes random actions for a while, resets included, and gives their rate."""
    env = gym.make_vec(env_id, size) if size else gym.make(env_id)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(1500 if size else 20_000)]

    def run() -> float:
        began = time.process_time()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if not size and (terminated or truncated):
                env.reset()
        return len(actions) * (size or 1) / (time.process_time() - began)

    run()
    return run


def first_step_seconds(env_id: str, cache: str) -> float:
    """From a new interpreter's start to its first step's end."""
    code = f"import gymnasium as g; e = g.make('scaleenv:{env_id}'); e.reset()"
    code += "; e.step(e.action_space.sample())"
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"SCALEENV_CACHE": cache}
    )
    return time.perf_counter() - began


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def main() -> None:
    cartpole = stepper("CartPole-v1", None)
    for env_id in sys.argv[1:] or BATCHES:
        print(env_id)
        alone = stepper(env_id, None)
        for label, run in (
            ("alone", alone),
            (f"{BATCHES[env_id]} in a batch", stepper(env_id, BATCHES[env_id])),
        ):
            # In turns, so that a busy machine slows both alike.
            ours, theirs = np.array([(run(), cartpole()) for _ in range(ROUNDS)]).T
            ratio = np.median(ours / theirs)
            print(f"  {label}: {np.median(ours):,.0f} steps/s, {ratio:.2f} x CartPole")
        before = resident_mib()
        for _ in range(50):
            alone()
        print(f"  memory over a million steps: {before:.1f} to {resident_mib():.1f} MiB")
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = first_step_seconds(env_id, cache), first_step_seconds(env_id, cache)
        print(f"  first step: {cold:.1f} s cold, {warm:.1f} s compiled")


if __name__ == "__main__":
    main()
