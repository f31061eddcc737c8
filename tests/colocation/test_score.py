import gzip
import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from colocation.plain import flat, plain_score, write_world

from scaleenv import InputError
from scaleenv.formats.tianchi.dataset import no_jobs
from scaleenv.formats.tianchi.plans import MOVE, PIECE, Plan
from scaleenv.formats.tianchi.reader import read_dataset
from scaleenv.model.colocation.referee import score_plan
from scaleenv.scenario.tianchi import find_files

JOBS = ["j1,0.5,1,4,20,", "j2,1,1,1,10,j1"]


def test_the_small_cases_score_as_the_organisers_scored_them(data, score, tmp_path):
    cases = json.loads(data("tianchi-2018/small_cases.json").read_text())
    assert len(cases) == 24
    for number, case in enumerate(cases):
        tables = (case[key] for key in ("instance_deploy", "interference", "job_info"))
        result = score(case["submission"], write_world(tmp_path / str(number), *tables))
        if case["expected"] is None:
            assert "plan.csv" in result, case["what"]
        else:
            assert result == pytest.approx(case["expected"], abs=1e-6), case["what"]


@pytest.mark.parametrize(
    ("plan", "folder", "flags", "expected"),
    [
        ("a-batch-only", "semifinal", ["--dataset", "a"], 27471.305894),
        ("e-three-rounds", "semifinal", ["--dataset", "e"], 10888.440794),
        ("preliminary-b", "preliminary-b", [], 6849.335508),
    ],
)
def test_contestants_plans_score_as_the_organisers_scored_them(
    data, score, plan, folder, flags, expected
):
    result = score(
        data(f"tianchi-2018/plans/{plan}.csv.gz"), data(f"tianchi-2018/{folder}"), *flags
    )
    assert result == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "expected"),
    list(zip("abcde", (19307.284, 19197.301, 20915.807, 20972.198, 20418.457), strict=True)),
)
def test_the_starting_layouts_score_as_published(data, name, expected):
    world = read_dataset(find_files(data("tianchi-2018/semifinal"), name))
    nothing = Plan(np.zeros(0, MOVE), np.zeros(0, PIECE))
    assert score_plan(replace(world, jobs=no_jobs()), nothing) == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("plan", "complaint"),
    [
        (["1,c,m2", "2,a,m2"], "line 2: a (A) does not fit on m2: it needs 6 of CPU at minute 0"),
        (["1,a2,m3", "1,a,m2"], "line 2: a (A) does not fit on m2: it needs 6 of CPU at minute 0, "
         "and 4 is free (the copies that leave it stay until the round ends)"),
        (["", "2,b,m1"], "line 2: b (B) does not fit on m1: a machine with B holds at most 0 of C"),
        (["1,c,m2", "1,c,m3", "1,a,m2"], "line 2: c moves a second time in round 1"),
        (["1,c,m9"], "line 1: unknown machine 'm9'"),
        (["1,x,m1"], "line 1: unknown instance 'x'"),
        (["0,c,m2"], "line 1: round 0: there are rounds 1 to 3"),
        (["c,m2"], "line 1: expected `round,instance,machine`"),
        (["j1,m1,0,4", "j2,m3,19,1"], "line 2: j2 starts at minute 19; its parent j1 ends at 20"),
        (["j1,m1,1451,4"], "line 1: j1 ends at minute 1471"),
        (["j1,m1,0,3", "j1,m2,0,2"], "line 2: j1 runs more than its 4 instances"),
        (["j1,m1,0,4", "j2,m1,1.5,1"], "line 2: the start is 1.5, not a whole number"),
        (["j1,m1,0,4"], "runs 0 of the 1 instances of task j2"),
    ],
)  # fmt: skip
def test_the_first_line_that_breaks_a_rule_is_named_with_the_cause(
    score, tmp_path, plan, complaint
):
    world = write_world(tmp_path, ["a,A,m1", "a2,A,m2", "c,C,m1", "b,B,m3"], ["B,C,0"], JOBS)
    assert complaint in score(plan, world)


def test_a_shortage_names_its_resource_and_minute(score, tmp_path):
    spike = "|".join(["1"] * 40 + ["61.5"] + ["1"] * 57)
    apps = [f"A,{flat(1)},{spike},10,0,0,0", f"B,{flat(1)},{flat(3)},95,0,0,0"]
    world = write_world(tmp_path, ["a,A,m1", "b,B,m2", "b2,B,m3"], [], ["j,1,3,1,20"], apps)
    assert "3 of memory at minute 600, and 2.5 is free" in score(["1,b,m1"], world)
    assert "95 of disk, and 5 is free" in score(["1,b,m3"], world)
    assert "3 of memory at minute 600, and 2.5 is free" in score(["j,m1,581,1"], world)
    assert score(["j,m1,580,1"], world) == 3


def test_an_instance_that_ends_unplaced_is_named(score, tmp_path):
    assert "c ends unplaced" in score([], write_world(tmp_path, ["a,A,m1", "c,C,"]))


def test_a_file_for_several_sets_scores_their_mean(score, tmp_path):
    world = write_world(tmp_path, None)
    (world / "instance_deploy.a.csv").write_text("c,C,m1\nc2,C,m2\n")
    (world / "instance_deploy.b.csv.gz").write_bytes(
        gzip.compress(b"\xef\xbb\xbfc,C,m1\r\nc2,C,m2\r\n")
    )
    assert score(["1,c,m2", "#"], world) == 1.5
    assert [score(["1,c,m2", "#"], world, "--dataset", name) for name in "ab"] == [1, 2]
    assert "name one with --dataset" in score([], world)
    assert "no data set 'z'" in score([], world, "--dataset", "z")
    assert "has 3 parts" in score(["#", "#"], world)


def test_files_may_keep_their_published_names(score, tmp_path):
    for path in list(write_world(tmp_path / "w", ["c,C,"]).iterdir()):
        path.rename(path.with_name(f"scheduling_preliminary_b_{path.stem}_20180726.csv"))
    assert (
        score(["c,m1"], tmp_path / "w")
        == score(["1,c,m1"], tmp_path / "w", "--rules", "semifinal")
        == 1
    )


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ({"jobs": ["j0,1,1,1,5,", "j1,1,1,1,5,j2", "j2,1,1,1,5,j0,j1"]},
         "job_info.csv, line 2: tasks wait for each other in a cycle: j2 -> j1 -> j2"),
        ({"jobs": ["j1,1,1,1,5,j1"]}, "job_info.csv, line 1: tasks wait for each other in a cycle"),
        ({"jobs": ["j1,1,1,1,5,j7"]}, "job_info.csv, line 1: unknown parent task 'j7'"),
        ({"jobs": ["j1,1,1,1,900", "j2,1,1,1,900,j1"]}, "line 1: j1 and the tasks after it"),
        ({"jobs": ["j1,1,1,0,5"]}, "job_info.csv, line 1: the number of instances is 0"),
        ({"instances": ["a,A,m1", "z,Z,m1"]}, "instance_deploy.csv, line 2: unknown app 'Z'"),
        ({"instances": ["a,A,m7"]}, "instance_deploy.csv, line 1: unknown machine 'm7'"),
        ({"instances": ["a,A,m1", "a,B,m2"]}, "line 2: instance 'a' is listed twice"),
        ({"instances": ["a;A;m1"]}, "line 1: expected `instance,app,machine` between commas"),
        ({"instances": []}, "instance_deploy.csv: is empty"),
        ({"limits": ["A,Z,1"]}, "app_interference.csv, line 1: unknown app 'Z'"),
        ({"apps": [f"A,1|2,{flat(1)},1,0,0,0"]},
         "app_resources.csv, line 1: the CPU curve of A has 2 points"),
        ({"apps": [f"A,{flat(1)},{flat('nan')},1,0,0,0"]},
         "line 1: a point of the memory curve is 'nan'"),
        ({"machines": ["id,cpu,mem,disk,p,m,pm"]}, "line 1: CPU is 'cpu', not a number"),
        ({"machines": ["m1,0,1,1,1,1,1"]}, "machine_resources.csv, line 1: m1 has no CPU"),
    ],
)  # fmt: skip
def test_a_fault_in_the_data_names_its_file_and_line(score, tmp_path, tables, complaint):
    assert complaint in score([], write_world(tmp_path, **{"instances": ["a,A,m1"]} | tables))


@pytest.mark.property
@pytest.mark.parametrize("rules", ["preliminary", "semifinal"])
def test_plans_with_one_line_changed_are_judged_as_the_plain_rules_judge_them(rules):
    changes = {"rules": rules, "sample_machines": 8, "data.jobs": 0.005 * (rules == "semifinal")}
    env, rng = (
        gym.make("scaleenv/Colocate-v0", overrides=changes | {"data.load": 0.35}).unwrapped,
        np.random.default_rng(0),
    )
    env.reset(seed=1)
    while not env.step(rng.choice(np.flatnonzero(env.action_masks())))[2]:
        pass
    world, verdicts = env.batch.dataset(0), set()
    for _ in range(60):
        plan = env.batch.plan(0)
        table = plan.pieces if len(plan.pieces) and rng.random() < 0.5 else plan.moves
        field, end = ("start", 1470) if table is plan.pieces else ("machine", 8)
        table[field][rng.integers(len(table) * 2 // 3, len(table))] = rng.integers(end)
        expected = plain_score(world, plan)
        verdicts.add(expected is None)
        if expected is None:
            with pytest.raises(InputError):
                score_plan(world, plan)
        else:
            assert score_plan(world, plan) == pytest.approx(expected, abs=1e-9)
    assert verdicts == {True, False}
