"""Small worlds of node pools, in which a test says which pods come and when."""

import gymnasium as gym
import numpy as np

from scaleenv.envs.provision import batch as provision
from scaleenv.model.cluster import ABSENT
from scaleenv.workloads.pod_days import STAY
from scaleenv_agents import make_agent

WAIT = 0


def pool(cores=4, price=1.0, **keys):
    size = {"cpu": cores, "memory": f"{4 * cores}Gi"}
    return {"name": f"c{cores}", "price": price, "allocatable": size} | size | keys


def scripted(monkeypatch, pools, pods, stays, **options):
    """`stays` are (class, arrives, leaves), in minutes. A step is a minute."""
    table = np.array([(own, 60 * come, 60 * go) for own, come, go in stays], STAY)
    monkeypatch.setattr(provision, "draw_day", lambda *_: (table, 0.0))
    pods = [{"name": f"p{i}", "memory": "1Gi"} | pod for i, pod in enumerate(pods)]
    scenario = {"pools": pools, "pods": pods, "daemons": [], "episode": "1h"} | options
    env = gym.make("scaleenv/Provision-v0", record=True, **scenario).unwrapped
    env.reset(seed=0)
    return env


def nodes_by_pool(env):
    pools = env.batch.pools
    kinds = pools.cluster.nodes["kind"][0, pools.cluster.nodes["phase"][0] != ABSENT]
    return np.bincount(kinds, minlength=len(pools.fleet.pools)).tolist()


def run(env, act):
    """To the end. Returns the metrics, and the timeline's columns."""
    while env.batch.running[0]:
        info = env.step(act())[4]
    return info, env.batch.history(0) if env.batch.record else None


def ruled(env, name):
    agent = make_agent(name, env)
    return run(env, lambda: agent.predict(env.batch.observations[0].copy())[0])
