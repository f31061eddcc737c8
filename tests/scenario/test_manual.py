"""The manual against the scenario's own models."""

import re
from pathlib import Path

import pytest

from scaleenv import load_scenario
from scaleenv.scenario.autoscale import AutoscaleScenario
from scaleenv.scenario.cluster import ClusterScenario
from scaleenv.scenario.place import PlaceScenario
from scaleenv.scenario.provision import ProvisionScenario

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "".join(
    (DOCS / page).read_text(encoding="utf-8")
    for page in (
        "scenarios.md",
        "constraints.md",
        "placement.md",
        "pools.md",
        "cluster.md",
        "your-cluster.md",
    )
)


@pytest.mark.parametrize(
    "model", [AutoscaleScenario, PlaceScenario, ProvisionScenario, ClusterScenario]
)
def test_every_key_is_explained(model):
    schema = model.model_json_schema()
    keys = {key for part in [schema, *schema["$defs"].values()] for key in part["properties"]}
    named = {word for code in re.findall(r"`([\w.]+)`", MANUAL) for word in code.split(".")}
    assert keys - named == set()


def test_the_first_example_loads(tmp_path):
    path = tmp_path / "example.yaml"
    path.write_text(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert load_scenario(path).services[0].load.mean_rps == 120
