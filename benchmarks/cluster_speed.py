"""How long a simulated day takes under the rule-based stack, for the shop and for 1,000 nodes."""

import resource
import time
from typing import Any

import gymnasium as gym
import numpy as np

from scaleenv_agents import make_agent

STACK = "hpa+kube-scheduler+cluster-autoscaler"
LARGE: dict[str, Any] = {
    "pools": [{"name": zone, "zone": zone, "machine": "m5.2xlarge", "max": 500} for zone in "abc"],
    "services": [
        {
            "name": f"service-{i}",
            "cpu": "350m",
            "memory": "1Gi",
            "cpu_per_request": "10ms",
            "replicas": {"max": 800},
            "load": {"pattern": "diurnal", "mean_rps": 3200},
        }
        for i in range(100)
    ],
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
    print(a_day(**LARGE))


if __name__ == "__main__":
    main()
