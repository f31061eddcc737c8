"""The verdict: its statistics on known curves, and its answers on small imports."""

import json
import re
import shlex
from dataclasses import replace
from itertools import product
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import yaml
from importing.objects import as_yaml, cpu_metric, hpa, workload
from importing.scenarios import CASES, case
from importing.verdicts import KNOWN, MINUTES, PROPOSED, WAVE, verdict_on, with_load, write_load
from scipy.stats import lognorm

from scaleenv import load_scenario
from scaleenv.envs.playback import Outcome, Player
from scaleenv.model.conditions import Condition
from scaleenv_agents.cli.commands import app
from scaleenv_agents.core.statistics import estimate
from scaleenv_agents.evaluation import report
from scaleenv_agents.evaluation.recipes import resolve
from scaleenv_agents.evaluation.verdict.frontier import excess
from scaleenv_agents.evaluation.verdict.replay import check_replicas
from scaleenv_agents.evaluation.verdict.trials import Trials

SET = " ".join(f"--set {key}={value}" for key, value in KNOWN.items())
MONTH = 730 * 3600


def known(target, price=1.0, noise=(1.0, 1.0)):
    """Twenty months of an autoscaler that costs 100 / target, and is ten times as late each 0.2."""
    months = np.arange(21.0)
    dollars, late = price * 100 / target * noise[0], 10 ** (5 * target - 3) * noise[1]
    dollars, late = (np.append(0, np.cumsum(np.ones(20) * own)) for own in (dollars, late))
    return Outcome(months * MONTH, 100 * months, late, dollars, dollars, months)


def ladder(noise=(1.0, 1.0)):
    return [known(0.3 * 1.09**rung, noise=noise) for rung in range(15)]


@pytest.mark.parametrize("target", [0.43, 0.5, 0.612, 0.9])
def test_an_hpa_is_priced_at_the_lateness_of_a_policy(target):
    saved = excess(ladder(), known(target, price=0.8), 20).mean()
    assert saved == pytest.approx(20 / target, rel=0.02)
    assert excess(ladder()[-2:], known(0.5), 20) is None


@pytest.mark.property
def test_the_interval_holds_the_true_saving_when_lateness_is_noisy():
    rng, held = np.random.default_rng(0), 0
    for _ in range(300):
        load, ours, theirs = rng.lognormal(0, 0.3, 20), *rng.gamma(9, 1 / 9, (2, 20))
        point = known(0.65, noise=(load * rng.normal(1, 0.005, 20), ours))  # on the same curve
        held += not estimate(excess(ladder((load, theirs)), point, 20), 20).excludes_zero()
    assert 0.92 <= held / 300 <= 0.99


def changes(old, new, path=""):
    if isinstance(old, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not isinstance(new, dict):
        return {} if old == new else {path: (old, new)}
    found = (changes((old or {}).get(k), new.get(k), k) for k in {*(old or ()), *new})
    return {key: pair for own in found for key, pair in own.items()}


@pytest.mark.parametrize("name", PROPOSED)
def test_the_proposal_is_their_object_with_a_few_numbers_changed(name, tmp_path):
    verdict = verdict_on(with_load(name, tmp_path), max_late=1)
    theirs = next(one for one in case(name) if re.match("Horizontal|Scaled", one["kind"]))
    files = {name: yaml.safe_load(text) for name, text in verdict.proposal.files.items()}
    assert files["hpa-before.yaml"] == theirs
    changed = changes(theirs, files["hpa.yaml"])
    old, new = changed.pop("value" if name == "scaledobject" else "averageUtilization")
    assert type(old) is type(new) and int(old) != 80 and int(old) < int(new) <= 80
    assert changed.pop("stabilizationWindowSeconds", (0, 1200))[1] >= 1200
    assert changed == {}
    assert any(line[0] == "+" and str(new) in line for line in verdict.proposal.diff)


def late_and_cost(scenario, services, condition=Condition()):  # noqa: B008
    outcome = Player.of(scenario, "test").settings([(services, condition)])[0]
    return outcome.late, outcome.cost


def test_the_proposal_holds_in_scenarios_that_are_changed_by_hand(tmp_path):
    """The check of the conditions, without them."""
    scenario = with_load("checkout", tmp_path, **{"services.0.slo": "300ms"})
    verdict = verdict_on(scenario, max_late=1)
    (tmp_path / "new.yaml").write_text(
        as_yaml(case("checkout")[0]) + "---\n" + verdict.proposal.files["hpa.yaml"]
    )
    new = with_load(
        tmp_path / "new.yaml", tmp_path, *PROPOSED["checkout"], **{"services.0.slo": "300ms"}
    )
    assert verdict.drawn["proposed"].cost == late_and_cost(new, new.services)[1]
    for startup, cpu, limit in product((0.8, 1.2), (0.8, 1.2), (1, 2)):
        keys = {"startup": 60 * startup, "cpu_per_request": 0.0151 * cpu, "cpu_limit": limit}
        other = load_scenario(new, {f"services.0.{key}": value for key, value in keys.items()})
        late, cost = late_and_cost(other, other.services)
        condition = Condition(startup, cpu, held=limit == 1)
        assert late_and_cost(new, new.services, condition) == pytest.approx((late, cost))
        assert late <= 1
    advice = {row[0]: row for row in verdict.tables[0].rows}
    assert "advice only: by counting on CPU above the request" in advice
    assert "without your limits on scaling down" in verdict.reasons[-1]


def test_the_whole_test_split_is_played_once_from_a_warm_state(tmp_path):
    keys = {"services.0.replicas.initial": 3, "services.0.cpu_per_request": "20ms"}
    scenario = with_load("two-limit-ranges", tmp_path, **keys)
    (outcome,) = Player.of(scenario, "test").settings([(scenario.services, Condition())])
    cut = int(0.7 * len(WAVE))
    assert outcome.requests[-1] - outcome.requests[0] == pytest.approx(300 * WAVE[cut:].sum())
    assert outcome.times[0] == pd.Timestamp("2024-05-01").timestamp() + 60 * MINUTES[cut]
    # At 50% of 500m, each replica takes 12.5 requests a second. Three would drop some.
    assert outcome.replicas[0, 0] == pytest.approx(WAVE[cut] / 12.5, rel=0.12)
    assert outcome.late < 1e-6


def test_a_cron_trigger_follows_the_dates(tmp_path):
    scenario = with_load("scaledobject", tmp_path, rps=WAVE / 5)  # on a Wednesday
    (day,) = Player.of(scenario, "train").settings([(scenario.services, Condition())])
    hours = day.times % 86400 / 3600
    assert set(day.replicas[(hours > 7.1) & (hours < 19), 0]) == {12}
    assert set(day.replicas[hours < 7, 0]) == {4}


def test_what_fails_on_the_test_split_is_not_proposed(tmp_path):
    bursts = np.where((0.75 * MINUTES[-1] < MINUTES) & (MINUTES % 90 == 0), 1.8, 1)
    verdict = verdict_on(
        with_load(
            "two-limit-ranges", tmp_path, rps=WAVE * bursts, **{"services.0.cpu_limit": "500m"}
        )
    )
    assert (verdict.answer, verdict.proposal.files) == ("keep", {})
    assert re.search("best change is .* late where the goal is 0.1", verdict.reasons[0])


def test_a_goal_is_bought_only_where_it_is_missed(tmp_path):
    scenario = with_load("container-metric", tmp_path, rps=WAVE / 3, **{"services.0.slo": "400ms"})
    today = late_and_cost(scenario, scenario.services)[0]
    verdict = verdict_on(scenario, max_late=today / 2)
    assert re.match(r"Retune: .* costs [\d.]+% ± [\d.]+% more", verdict.headline)
    assert verdict.drawn["proposed"].late < today / 2
    assert verdict_on(scenario, max_late=today * 1.1).answer == "keep"


def test_lateness_that_no_replica_helps_neither_blocks_a_saving_nor_is_promised_away(tmp_path):
    keys = {"services.0.slo": "75.5ms", "services.0.balancer": "shared"}
    keys |= {"services.0.cpu_limit": 1, "services.0.cpu": 1, "services.0.idle_cpu": 0}
    scenario = with_load("no-scale-down", tmp_path, **keys)
    (today,) = Player.of(scenario, "test").settings([(scenario.services, Condition())])
    work = lognorm(np.sqrt(np.log(2)), scale=np.sqrt(0.5))  # of mean 1 and deviation 1
    assert today.least_late == pytest.approx(100 * work.sf(5))
    assert today.late == pytest.approx(today.least_late, rel=0.01)
    verdict = verdict_on(scenario)
    assert verdict.answer == "retune" and verdict.drawn["proposed"].late < 1.1 * today.late
    verdict = verdict_on(scenario, max_late=0.5)
    assert "0.94% of requests are late with no wait at all (as measured)" in verdict.headline
    assert verdict.proposal.files == {}


@pytest.mark.parametrize(
    ("ours", "fault"),
    [
        ([(0.6, 0.9), (0.6, 0.9)], ""),
        ([(0.6, 0.99), (0.6, 0.99)], "not clearly cheaper"),
        ([(0.6, 0.9), (0.61, 0.9)], "where the goal is 1%"),
        ([(0.6, 0.9), (0.6, 1.01)], "saves nothing"),
    ],
)
def test_a_change_has_to_hold_under_every_condition(ours, fault):
    trials = Trials.__new__(Trials)
    trials.conditions, trials.goals = [Condition(), Condition(1.2, 1.2)], [1.001, 1.001]
    trials.parts, trials.risk = 20, 0.05
    found = trials.fault([known(*own) for own in ours], [known(0.6)] * 2)
    assert fault in found and bool(found) == bool(fault)


def test_a_policy_is_trialled_only_if_no_hpa_is_as_good(tmp_path):
    """Two rules stand in for policies: one is an HPA, and the other knows the load's hours."""
    by_the_hour = np.where(MINUTES % 120 < 30, 900.0, 100.0)
    keys = {"services.0.cpu_limit": "500m", "services.0.slo": "2s"}
    scenario = with_load("two-limit-ranges", tmp_path, rps=by_the_hour, **keys)
    hpa_like = replace(resolve("hpa:target=0.4", scenario), role="learner")

    class Timetable:
        def __init__(self, env):
            self.batch = env.unwrapped.batch

        def predict(self, observation, **_):
            minute = (self.batch.readings["time_of_day"][:, 0] / 60 + 5) % 120
            return np.where(minute < 35, 50, 6), None

    recipes = {"plain": hpa_like, "timetable": replace(hpa_like, build=Timetable, batched=False)}
    verdict = verdict_on(scenario, 1, recipes)
    assert verdict.headline.startswith("Trial timetable: "), verdict.reasons
    assert list(verdict.drawn)[-1] == "timetable"
    assert re.search(r"plain: behind the HPA it costs .* than an HPA alone", str(verdict.reasons))
    assert "+        averageUtilization: 80" in verdict.trial.diff
    assert [command.split()[:2] for command in verdict.trial.apply + verdict.trial.undo] == [
        *(["kubectl", "create"], ["helm", "install"], ["kubectl", "apply"]),
        *(["kubectl", "apply"], ["helm", "uninstall"], ["kubectl", "delete"]),
    ]


def test_a_fixed_count_is_scaled_and_an_hpa_is_advice(tmp_path):
    (tmp_path / "in.yaml").write_text(as_yaml(workload(replicas=30, namespace="shop")))
    verdict = verdict_on(with_load(tmp_path / "in.yaml", tmp_path))
    scale = "kubectl scale deployment/web -n shop --replicas="
    # The peak of 600 requests a second takes 10.8 cores with 20% more CPU.
    assert 11 <= int(verdict.proposal.apply[0].removeprefix(scale)) <= 16
    assert (verdict.proposal.undo, verdict.proposal.files) == ([f"{scale}30"], {})
    assert verdict.tables[0].rows[-1][0] == "advice only: with an HPA in place of the fixed count"


def test_each_service_gets_its_own_answer(tmp_path):
    objects = [workload(), hpa(metrics=cpu_metric(averageUtilization=40))]
    objects += [workload("tight"), hpa("tight", metrics=cpu_metric(averageUtilization=80))]
    (tmp_path / "in.yaml").write_text(as_yaml(*objects))
    load, out = write_load(tmp_path / "load.csv"), tmp_path / "two.yaml"
    traces = [f"--trace={name}={load}" for name in ("web", "tight")]
    app(["import", str(tmp_path / "in.yaml"), *traces, f"--out={out}"], standalone_mode=False)
    keys = KNOWN | {key.replace("0", "1"): value for key, value in KNOWN.items()}
    proposal = verdict_on(load_scenario(out, keys)).proposal
    (changed,) = yaml.safe_load_all(proposal.files["hpa.yaml"])
    assert changed["metadata"]["name"] == "web"
    assert "add -n NAMESPACE" in proposal.remarks[-1]


def test_an_object_with_a_password_is_patched(tmp_path):
    deployment, scaler = case("scaledobject")
    queue = {"host": "amqp://me:hunter2@queue.example.com", "queueLength": "5"}
    scaler["spec"]["triggers"].append({"type": "rabbitmq", "metadata": queue})
    (tmp_path / "in.yaml").write_text(as_yaml(deployment, scaler))
    scenario = with_load(tmp_path / "in.yaml", tmp_path, "--metric", "rabbitmq=0")
    proposal = verdict_on(scenario, max_late=1).proposal
    *command, patch = shlex.split(proposal.undo[0])
    assert " ".join(command) == "kubectl patch scaledobject/api -n demo --type=json -p"
    assert {"op": "add", "path": "/spec/triggers/0/metadata/value", "value": "70"} in json.loads(
        patch
    )
    assert proposal.files == {} and "hunter2" not in repr(proposal)


@pytest.mark.parametrize(
    ("name", "flags", "known", "headline"),
    [
        ("two-limit-ranges", "", "", r"The load of web is invented\. .*rate\(.*--trace web=FILE"),
        ("two-limit-ranges", "--trace load.csv", "", "The CPU .* is guessed.*container_cpu.*--cpu"),
        ("checkout", "--trace load.csv", SET, "orders_queue_depth.*--metric"),
        ("sidecar-without-request", "--trace load.csv", SET, "cannot read .* stays at 5"),
    ],
)
def test_no_verdict_from_guesses(scaleenv, tmp_path, name, flags, known, headline):
    write_load(tmp_path / "load.csv")
    scaleenv(f"import {CASES / name}.yaml {flags} --out in.yaml")
    brief = "--set episode=10m --episodes 2 --agents current,hpa"
    said = scaleenv(f"evaluate in.yaml {known} {brief} --out out").out
    assert re.search(f"^Verdict: None yet\\. .*{headline}", said, re.MULTILINE)
    assert not re.search(
        r"\$\d|apply", said + (tmp_path / "out/report.html").read_text().split("<img")[0]
    )
    assert not (tmp_path / "out/hpa.yaml").exists()
    assert set(pd.read_csv(tmp_path / "out/episodes.csv")["agent"]) == {"current", "hpa"}


@pytest.fixture
def shop(scaleenv, tmp_path):
    """A wasteful HPA on 10 hours of load, which needs 6 and 12 replicas in turn at its target."""
    rows = [
        f"2024-05-01 {m // 60:02}:{m % 60:02},{57 * level},{6 * level},{9 * level}"
        for m in range(600)
        for level in [1 + m // 120 % 2]
    ]
    (tmp_path / "load.csv").write_text("\n".join(["time,rps,pods,more", *rows]))
    wasteful = hpa(namespace="shop", metrics=cpu_metric(averageUtilization=20))
    objects = workload(namespace="shop"), wasteful, workload("mail", "StatefulSet")
    (tmp_path / "in.yaml").write_text(as_yaml(*objects))
    scaleenv("import in.yaml --trace web=load.csv:rps --out shop.yaml")
    keys = "--set services.web.cpu_per_request=20ms --set services.web.slo=1s --set episode=20m"
    return f"shop.yaml {keys}"


def test_the_report_and_its_files(scaleenv, shop, tmp_path, tiny_config):
    trained = scaleenv(f"train {shop} --config {tiny_config} --out run")
    assert "note: invented load on mail; give the real one as --trace mail=" in trained.err
    said = scaleenv(f"evaluate {shop} --agents current,hpa-tuned,run --episodes 8 --out out").out
    page, proposed = ((tmp_path / "out" / name).read_text() for name in ("report.html", "hpa.yaml"))
    for text in (said, page):
        assert "Verdict: Retune: " in text
        assert "-        averageUtilization: 20" in text
        assert "kubectl apply -f out/hpa-before.yaml" in text
        assert "The test split is short: 3 h" in text
        assert "also has mail, whose load is invented" in text
    assert (
        page.index("Verdict") < page.index("The worst day: 2024-05-01") < page.index("All agents")
    )

    again = scaleenv(f"evaluate {shop} --episodes 3 --seed 7 --out out").out
    headline = re.compile("^Verdict.*$", re.MULTILINE)
    assert headline.findall(again) == headline.findall(said)
    assert (tmp_path / "out/hpa.yaml").read_text() == proposed

    (tmp_path / "out/hpa.yaml").write_text(edited := proposed + "# mine\n")
    refused = scaleenv(f"evaluate {shop} --out out", status=2)
    assert "hpa.yaml: is changed since" in refused.err and refused.out == ""
    assert (tmp_path / "out/hpa.yaml").read_text() == edited


def test_a_file_of_theirs_stays_and_a_full_disk_mixes_nothing(scaleenv, tmp_path, monkeypatch):
    (tmp_path / "steps.csv").write_text("theirs")
    command = "evaluate autoscale/bursty --agents static --set episode=10m --out . --episodes"
    scaleenv(f"{command} 1")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert before[tmp_path / "steps.csv"] == b"theirs"
    assert "steps.csv: is not on record" in scaleenv(f"{command} 1 --steps-csv", status=2).err
    monkeypatch.setattr(
        report, "_page_and_figures", Mock(side_effect=OSError("No space left on device"))
    )
    scaleenv(f"{command} 2", status=1)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize("goal", ["0.1", "0%", "100%", "nan%", "-1%", "''"])
def test_a_goal_is_a_percentage(scaleenv, shop, goal):
    assert "written as 0.1%" in scaleenv(f"evaluate {shop} --max-late={goal} --out o", status=2).err


@pytest.mark.filterwarnings("ignore::scaleenv.InputWarning")
def test_exported_counts_are_put_on_the_clock_of_the_load(shop, tmp_path):
    times = pd.date_range("2024-05-01", periods=600, freq="min", tz="Europe/Berlin")
    table = pd.read_csv(tmp_path / "load.csv").assign(time=times)
    table.to_csv(tmp_path / "load.csv", index=False)
    table.assign(time=times.tz_convert("UTC")).to_csv(tmp_path / "utc.csv", index=False)
    keys = {"services.web.cpu_per_request": "20ms", "services.web.slo": "400ms"}
    source = {"trace": str(tmp_path / "utc.csv"), "column": "pods"}
    assert check_replicas(load_scenario(tmp_path / "shop.yaml", keys), "web", source).gap < 0.5


def test_exported_counts_agree_or_there_is_no_verdict(scaleenv, shop, tmp_path):
    command = f"evaluate {shop} --episodes 2 --out out --replicas"
    assert "`current` agrees" in scaleenv(f"{command} load.csv:pods").out
    assert "Your replica counts: web" in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/hpa.yaml").exists()
    said = scaleenv(f"{command} web=load.csv:more").out
    assert "Verdict: None yet. Simulated `current` disagrees" in said
    assert "$" not in said and not (tmp_path / "out/hpa.yaml").exists()
    assert "no recorded load" in scaleenv(f"{command} mail=load.csv:pods", status=2).err
    (tmp_path / "old.csv").write_text((tmp_path / "load.csv").read_text().replace("2024", "2023"))
    assert "shares too little time" in scaleenv(f"{command} old.csv:pods", status=2).err
