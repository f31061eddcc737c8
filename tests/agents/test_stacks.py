import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO

from scaleenv import InputError, load_scenario
from scaleenv_agents import evaluate, make_agent, train
from scaleenv_agents.evaluation import tuning
from scaleenv_agents.evaluation.comparison import compare
from scaleenv_agents.evaluation.recipes import resolve

SCENARIO = load_scenario("cluster/gpu-inference", {"episode": "40m"})


def costs(*agents, scenario=SCENARIO):
    frame = evaluate(scenario, list(agents), episodes=4)
    return frame.groupby("agent", sort=False)["cost_index"].mean().tolist()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A barely trained run of each task."""
    folder = tmp_path_factory.mktemp("runs")
    brief = (
        "steps: 256\nenvs: 4\ntwins: 1\ncheckpoints: 1\nvalidation_episodes: 1\nreplica_steps: 1\n"
        "hyperparameters: {n_steps: 64, batch_size: 256}\n"
    )
    for name in "apnc":
        start = "search: {population: 4, generations: 1}" if name in "nc" else ""
        (folder / f"{name}.yaml").write_text(brief + start)
    worlds = {
        "a": load_scenario("autoscale/diurnal", {"episode": "10m"}),
        "p": load_scenario("place/gpu-sharing", {"sample_nodes": 8}),
        "n": load_scenario("provision/mixed-pools", {"episode": "1h"}),
        "c": SCENARIO,
    }
    return {
        name: str(train(world, folder / name, config=folder / f"{name}.yaml"))
        for name, world in worlds.items()
    }


def test_a_stack_of_rules_is_the_scenarios_own_controllers():
    controllers = {"replicas": "hpa:target=0.7", "placement": "pack", "nodes": "karpenter"}
    options = {"scenario": SCENARIO, "split": "test", "controllers": controllers}
    env = gym.make("scaleenv/Cluster-v0", control="placement", **options)
    env.reset(seed=0)
    info = [env.step([1]) for _ in range(80)][-1][4]
    frame = evaluate(SCENARIO, ["hpa:target=0.7+pack+karpenter"], episodes=1)
    assert frame["cost_index"][0] == info["cost_index"]


def test_one_name_takes_the_other_roles_from_the_scenario():
    same = costs("karpenter", "hpa+spread+karpenter", "hpa+kube-scheduler+karpenter")
    assert len(set(same)) == 1


def test_each_tasks_policy_plugs_in_and_changes_the_outcome(runs):
    shop = load_scenario("cluster/shop", {"episode": "4h"})
    a, p, n = runs["a"], runs["p"], runs["n"]
    stacks = [
        "hpa+spread+karpenter",
        f"{a}+spread+karpenter",
        f"hpa+{p}+karpenter",
        f"hpa+spread+{n}",
    ]
    assert len(set(costs(*stacks, f"{a}+{p}+{n}", scenario=shop))) == 5


def test_a_clusters_run_is_the_stack_of_its_own_three_roles(runs):
    c = runs["c"]
    whole, stacked, swapped, start = costs(c, f"{c}+{c}+{c}", f"hpa+{c}+{c}", f"{c}/start")
    assert whole == stacked != swapped
    assert start > 1


def test_a_clusters_model_is_not_played_without_its_autoscaler(runs):
    made = make_agent(runs["c"], gym.make("scaleenv/Cluster-v0", scenario=SCENARIO))
    assert evaluate(SCENARIO, {"made": made, "run": runs["c"]}, 1)["return"].nunique() == 1
    with pytest.raises(InputError, match="does not set replicas"):
        evaluate(SCENARIO, {"zip": MaskablePPO.load(f"{runs['c']}/model.zip")}, 1)


def test_a_stack_runs_in_a_plain_loop(runs):
    name = f"{runs['a']}+pack+waste-cost"
    env = gym.make("scaleenv/Cluster-v0", scenario=SCENARIO, split="test")
    agent, (observation, _) = make_agent(name, env), env.reset(seed=0)
    for _ in range(80):
        observation, *_, info = env.step(agent.predict(observation)[0])
    assert info["cost_index"] == pytest.approx(evaluate(SCENARIO, [name], 1)["cost_index"][0])


def test_tuned_parts_are_searched_in_the_cluster_and_shown():
    one = load_scenario(SCENARIO, {"services": [SCENARIO.to_dict()["services"][0]]})
    comparison = compare(one, ["hpa+pack+karpenter", "hpa-tuned+pack+karpenter-tuned"], 8, 0)
    assert comparison.best_baseline() == "hpa-tuned+pack+karpenter-tuned"
    assert (
        "hpa-tuned: tuned on the training split: target="
        in comparison.recipes[comparison.best_baseline()].note
    )


def test_wrong_stacks_are_explained(runs):
    for name, message in [
        ("hpa+karpenter", "REPLICAS\\+PLACEMENT\\+NODES"),
        ("hpa+pack+carpenter", "did you mean 'karpenter'"),
        ("karpenter+pack+hpa", "rule for the replicas"),
        ("oracle+pack+karpenter", "rule for the replicas"),
        ("hpa+pack:x=1+karpenter", "no options"),
        (f"hpa+{runs['a']}+karpenter", "not trained to control the placement"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(SCENARIO, [name])


def test_a_stack_is_tuned_anew_when_a_parts_own_code_changes(tmp_path, monkeypatch):
    module, searches = tmp_path / "stacked.py", []
    module.write_text("def guess(history, ahead):\n    return history[:, -1]\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(tuning, "_search", lambda *given: searches.append(given) or {})
    for ending in ("", "", "# edited\n"):
        module.write_text(module.read_text() + ending)
        resolve("predictive:forecaster=stacked:guess+pack+karpenter-tuned", SCENARIO)
    assert len(searches) == 2


def test_a_misspelt_rule_is_looked_for_in_every_role():
    with pytest.raises(InputError, match="did you mean 'karpenter'"):
        evaluate("cluster/shop", ["carpenter"], 1)


def test_tuning_finds_the_same_on_any_number_of_cores(monkeypatch, tmp_path):
    two = load_scenario(
        SCENARIO, {"services": SCENARIO.to_dict()["services"][:2], "episode": "10m"}
    )
    found = []
    for cores in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        monkeypatch.setenv("SCALEENV_TUNING_CACHE", str(tmp_path / cores))
        found.append(resolve("reactive-tuned+pack+karpenter", two).options)
    assert found[0] == found[1] != {}


def test_a_stack_may_be_longer_than_a_files_name():
    keys = ("min", "band", "slack", "catch_up", "burst")
    options = "".join(f":{own.name}.{key}=1" for own in SCENARIO.services for key in keys)
    assert len(options) > 255
    assert (
        len(set(costs(f"predictive{options}+spread+cluster-autoscaler", f"predictive{options}")))
        == 1
    )
