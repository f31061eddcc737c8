"""How long a simulated day takes under the rule-based stack: the shop, 1,000 nodes and 5,000."""

import resource
import sys
import time
from typing import Any

import gymnasium as gym
import numpy as np

from scaleenv_agents import make_agent

STACK = "hpa+kube-scheduler+cluster-autoscaler"


def large(thousands: int) -> dict[str, Any]:
    pool = {"machine": "m5.2xlarge", "max": 500 * thousands}
    service = {
        "cpu": "350m",
        "memory": "1Gi",
        "cpu_per_request": "10ms",
        "replicas": {"max": 800 * thousands},
        "load": {"pattern": "diurnal", "mean_rps": 3200 * thousands},
    }
    return {
        "pools": [pool | {"name": zone, "zone": zone} for zone in "abc"],
        "services": [service | {"name": f"service-{i}"} for i in range(100)],
    }


def a_day(**options: Any) -> str:
    env: Any = gym.make("scaleenv/Cluster-v0", episode="24h", record=True, **options)
    agent, began = make_agent(STACK, env), time.process_time()
    observation, truncated = env.reset(seed=0)[0], False
    while not truncated:
        observation, _, _, truncated, _ = env.step(agent.predict(observation)[0])
    seconds, history = time.process_time() - began, env.unwrapped.batch.history(0)
    nodes, pods = np.mean(history["nodes"]), np.mean(history["replicas"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    return f"{nodes:,.0f} nodes and {pods:,.0f} pods on average: {seconds:.2f} s, {peak:.0f} MiB"


def main() -> None:
    a_day()  # loads the kernels
    print(a_day())
    for thousands in sys.argv[1:] or ("1", "5"):
        print(a_day(**large(int(thousands))), flush=True)


if __name__ == "__main__":
    main()
