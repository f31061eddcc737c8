"""The provisioning task: its baselines and its metrics."""

from ..baselines import optimal, provisioners
from ..baselines.base import RandomAgent
from .base import Task

NODE_METRICS = {
    "bill_index": "The bill's part of cost_index.",
    "bill_usd": "What the nodes cost, from launch until they are gone.",
    "node_hours": "Nodes that boot, are ready or drain, over an episode.",
    "pending_pct": "The share of the pods' time spent without a node.",
    "launches": "Nodes added.",
    "drains": "Nodes drained on purpose.",
    "nodes_lost": "Nodes lost to interruptions, failures and outages.",
    "evictions": "Pods that a drain or a lost node made start again.",
    "masked_actions": "Orders that could not be carried out.",
    "return": "The sum of the rewards.",
}

TASK = Task(
    env_id="scaleenv/Provision-v0",
    headline="cost_index",
    columns=("bill_usd", "pending_pct", "evictions"),
    baselines={
        "cluster-autoscaler": provisioners.ClusterAutoscalerAgent,
        "karpenter": provisioners.KarpenterAgent,
        "waste-cost": provisioners.WasteCostAgent,
        "random": RandomAgent,
        "optimal": optimal.Optimal,
    },
    default_agents=("cluster-autoscaler", "karpenter", "waste-cost"),
    rivals=("cluster-autoscaler", "karpenter", "waste-cost"),
    agent_keys=("action",),
    actions=("pool", "nodes"),
    higher_is_better=(),
    glossary={
        "cost_index": "The bill, plus the prices of pending time and evictions, over the price of "
        "the resources that pods requested.",
        **NODE_METRICS,
    },
    bound="also places the pods",
    tuning_episodes=24,
)
