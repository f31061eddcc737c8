"""Each script in examples/, run as a script at a small size."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from moviepy import VideoFileClip

from scaleenv_agents.cli.commands import app

EXAMPLES = Path(__file__).parents[2] / "examples"
LEARNERS = {"sb3_ppo": "ppo", "sb3_dqn": "dqn", "sb3_sac": "sac"}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line):
        name, *arguments = line.split()
        script = str(EXAMPLES / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        with pytest.raises(SystemExit) as ending:
            runpy.run_path(script, run_name="__main__")
        assert ending.value.code == 0
        return capsys.readouterr().out

    return call


def table(printed):
    """The numbers of each agent's row."""
    rows = map(str.split, printed.splitlines()[2:])
    return {agent: [*map(float, numbers)] for agent, *numbers in rows}


def test_every_example_is_run_here_and_named_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in EXAMPLES.parent.glob("docs/*.md"))
    for script in EXAMPLES.glob("*.py"):
        assert f'"{script.stem}' in Path(__file__).read_text(encoding="utf-8")
        assert script.name in manual


def test_the_plain_loop_packs_well(run):
    printed = run("gymnasium_loop --episodes 1")
    assert 90 < float(re.search(r"([\d.]+)% of the GPUs", printed)[1]) < 100


@pytest.mark.parametrize(("script", "agent"), LEARNERS.items())
def test_a_learner_trains_and_is_compared(run, script, agent):
    rows = table(run(f"{script} --steps 320 --episodes 1"))
    assert rows.keys() == {"hpa", agent}
    assert 1 < rows[agent][0] < np.inf


@pytest.mark.parametrize(
    ("line", "agents"),
    [
        ("lagrangian_ppo --steps 8192 --episodes 1", {"hpa", "lagrangian"}),
        ("independent_ppo --steps 1024 --episodes 1", {"hpa", "ippo"}),
        ("multi_objective --steps 64 --episodes 1", {"thrifty", "punctual"}),
    ],
)
def test_a_research_example_trains_and_is_compared(run, line, agents):
    rows = table(run(line))
    assert rows.keys() == agents and all(0 < row[0] < np.inf for row in rows.values())


def test_the_planner_improves_on_its_rule(run):
    rows = table(run("rollout_planner --episodes 8 --futures 2"))
    assert rows["planner"][0] < rows["hpa"][0]


def test_a_clone_comes_near_its_teacher(run, monkeypatch):
    arguments = "dataset autoscale/diurnal --agents predictive --episodes 10 --out data"
    app(arguments.split(), standalone_mode=False)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "data")
    rows = table(run("behaviour_cloning --updates 1500 --episodes 3").split("load_dataset\n")[1])
    assert rows["clone"][0] == pytest.approx(rows["teacher"][0], rel=0.05)


def test_maskable_ppo_takes_no_masked_action(run):
    allocated, masked = table(run("sb3_maskable_ppo --steps 320 --episodes 2"))["maskable-ppo"]
    assert (allocated > 50, masked) == (True, 0)


def test_subproc_vec_env_trains_under_spawn(run):
    printed = run("subproc_vec_env --steps 256 --workers 1")
    assert float(re.search(r"split: (\S+),", printed)[1]) < 0


def test_spawned_processes_and_the_native_batch_agree(run):
    processes, batch = run("async_vector_env --steps 1000").splitlines()
    assert processes.removeprefix("processes:") == batch.removeprefix("one batch:")
    assert re.search(r"[1-9]", batch)


def test_the_video_has_a_frame_for_each_step_and_shows_the_cluster_filling(run, tmp_path):
    placed = int(run("record_video --nodes 1 --out film").split()[0])
    with VideoFileClip(tmp_path / "film/fgd-episode-0.mp4") as clip:
        assert (clip.size, round(clip.duration * clip.fps)) == ([960, 560], placed + 1)
        empty, *_, full = (frame.mean() for frame in clip.iter_frames())
    assert full < empty - 5  # a taken device is dark
