import re

import pandas as pd
import pytest

from scaleenv import list_scenarios
from scaleenv_agents.cli import demo


@pytest.fixture
def two_columns(tmp_path):
    rows = [f"2024-05-01 {m // 60:02}:{m % 60:02},{600 + m},{m % 3}" for m in range(600)]
    (tmp_path / "load.csv").write_text("\n".join(["time,web,errors", *rows]))


def test_list_names_every_scenario(scaleenv):
    assert set(list_scenarios()) <= set(scaleenv("list").out.split())


def test_an_ambiguous_trace_names_the_flag_that_then_works(scaleenv, two_columns):
    assert "--column" in scaleenv("inspect load.csv", status=2).err
    assert re.search(r"rows +600\n", scaleenv("inspect load.csv --column web").out)


@pytest.mark.parametrize("trace", ["web=load.csv:web", "load.csv:web", "web=a:b=c.csv:job:rps"])
def test_a_trace_names_its_column_after_a_colon(scaleenv, two_columns, tmp_path, trace):
    text = (tmp_path / "load.csv").read_text()
    (tmp_path / "a:b=c.csv").write_text(text.replace("web", "job:rps"))
    (tmp_path / "mine.yaml").write_text("{task: autoscale, episode: 10m}")
    world = f"mine.yaml --trace {trace} --values count"
    scaleenv(f"evaluate {world} --agents static --episodes 1 --steps-csv --out out")
    assert pd.read_csv(tmp_path / "out/steps.csv")["rps"].between(16, 21).all()


def test_training_and_evaluating_on_a_trace(scaleenv, two_columns, tiny_config, tmp_path):
    world = "autoscale/diurnal --trace load.csv --column web"
    trained = scaleenv(f"train {world} --config {tiny_config} --out run")
    assert "tensorboard --logdir run" in trained.out
    assert "mean_rps of 160" in trained.err
    printed = scaleenv(f"evaluate {world} --agents hpa,run --episodes 3 --steps-csv --out run/test")
    assert "shortened" in printed.err
    assert "another scenario" not in printed.err

    episodes = pd.read_csv(tmp_path / "run/test/episodes.csv")
    steps = pd.read_csv(tmp_path / "run/test/steps.csv")
    assert list(episodes["agent"]) == ["hpa"] * 3 + ["run"] * 3
    assert f"{episodes['cost_index'][:3].mean():.3f}" in printed.out
    assert list(steps)[:7] == ["agent", "episode", "step", "service", "rps", "replicas", "ready"]
    assert (steps.groupby(["episode", "step"])["rps"].agg("std") < 1e-6).all()


def test_the_report_is_offline_and_names_stay_text(scaleenv, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "task: autoscale\nepisode: 10m\ndescription: <script>alert(1)</script>\n"
        "services: [{name: '=SUM(A1) $\\frac$ <b>'}]\n"
    )
    scaleenv("evaluate mine.yaml --agents hpa --episodes 2 --steps-csv --out out")
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search('<script|<b>|<link|href=|src="(?!data:)', page)
    assert page.count("<img") == 2
    assert set(pd.read_csv(tmp_path / "out/steps.csv")["service"]) == {r"'=SUM(A1) $\frac$ <b>"}


@pytest.mark.parametrize(("name", "charts"), [("gpu-sharing", 2), ("churn", 2), ("constrained", 1)])
def test_a_placement_report(scaleenv, tmp_path, name, charts):
    scaleenv(f"evaluate place/{name} --set sample_nodes=9 --agents fgd --steps-csv --out out")
    page = (tmp_path / "out/report.html").read_text()
    assert page.count("<img") == charts + 1
    assert ("LP yardstick" in page) == (charts == 2)
    assert pd.read_csv(tmp_path / "out/steps.csv")["node"].max() == 8


@pytest.mark.parametrize("name", ["provision/batch", "provision/mixed-pools", "cluster/spot"])
def test_a_report_on_node_pools(scaleenv, tmp_path, name):
    scaleenv(
        f"evaluate {name} --set episode=30m --agents karpenter --episodes 2 --steps-csv --out out"
    )
    assert (tmp_path / "out/report.html").read_text().count("<img") == 2
    steps, episodes = (pd.read_csv(tmp_path / f"out/{own}.csv") for own in ("steps", "episodes"))
    assert list(steps.groupby("episode")["bill_usd"].last()) == pytest.approx(
        list(episodes["bill_usd"])
    )


def test_under_a_guard_the_best_baseline_is_also_shown_without_it(scaleenv, tmp_path):
    printed = scaleenv("evaluate autoscale/stabilized --set episode=1h --agents hpa,random --out o")
    assert "hpa (no guard)" in printed.out
    assert "hpa (no guard)" in (tmp_path / "o/report.html").read_text()
    assert set(pd.read_csv(tmp_path / "o/episodes.csv")["agent"]) == {"hpa", "random"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("autoscale/diurnl", "did you mean 'autoscale/diurnal'"),
        ("absent.yaml", "absent.yaml: No such file"),
        ("autoscale/diurnal --set services.0.startup=soon", "services.0.startup: 'soon' is not"),
        ("autoscale/diurnal --set episode", "expected KEY=VALUE"),
        ("autoscale/diurnal --trace absent.csv", "absent.csv"),
        ("autoscale/diurnal --trace cart=load.csv", "no service 'cart'"),
        ("autoscale/diurnal --column web", "needs --trace"),
        ("autoscale/diurnal --agents hpa,hpa", "named twice"),
        ("autoscale/diurnal --agents hpa,", "separated by commas"),
        ("autoscale/diurnal --agents .", "not a run folder"),
        ("autoscale/diurnal --pods pods.csv", "is for place scenarios"),
        ("place/churn --trace load.csv", "has no request load"),
        ("place/churn --nodes absent.csv", "absent.csv: cannot be read"),
        ("place/churn --set arrivals.kind=replay", "needs a file of pods"),
        ("place/churn --set pods.cpu_onyl=0.2", "did you mean 'cpu_only'"),
        ("autoscale/diurnal --episodes 0", "should be 1 to"),
        ("autoscale/diurnal --objective speed", "no such metric"),
    ],
)
def test_wrong_input_is_one_message_and_status_2(scaleenv, arguments, message):
    printed = scaleenv(f"evaluate {arguments} --out out", status=2)
    assert message in printed.err
    assert printed.err.count("\n") == 1


def test_the_demo_reports_and_does_not_train_twice(scaleenv, tmp_path, monkeypatch):
    (tmp_path / "brief.yaml").write_text("{task: autoscale, episode: 10m}")
    (tmp_path / "other.yaml").write_text("{base: place/gpu-sharing, sample_nodes: 4}")
    monkeypatch.setattr(demo, "_FIRST", "brief.yaml")
    monkeypatch.setattr(demo, "_SECOND", "other.yaml")
    first = scaleenv("demo --steps 100 --episodes 2")
    assert "tensorboard --logdir runs/demo" in first.out
    assert "hpa-tuned" in (tmp_path / "runs/demo/autoscale/test/report.html").read_text()
    assert "fgd" in first.out and list((tmp_path / "runs/demo/place/test/figures").glob("*.svg"))
    second = scaleenv("demo --steps 100 --episodes 2")
    assert second.out == first.out
    assert "training ppo" not in second.err
