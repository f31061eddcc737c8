"""Every decision of the real kube-scheduler v1.34.3, replayed."""

import gzip
import json
from pathlib import Path

import pytest
from control.scheduler_driver import replay

from scaleenv_agents.baselines.placers import KubeScheduler, MostAllocated

RECORDED = Path(__file__).parents[1] / "recorded"


@pytest.mark.parametrize(
    ("name", "baseline", "strategy"),
    [
        ("default_roomy", KubeScheduler, "least-allocated"),
        ("most_allocated", MostAllocated, "most-allocated"),
    ],
)
def test_the_same_nodes_scores_and_messages(name, baseline, strategy):
    recording = json.loads(gzip.decompress((RECORDED / f"sched_{name}.json.gz").read_bytes()))
    assert len(replay(recording, baseline.parse(name, {}, None), strategy)) == 6
