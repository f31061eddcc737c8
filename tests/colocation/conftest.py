import pytest

from scaleenv_agents.cli import main


@pytest.fixture
def score(capsys, tmp_path):
    """What `scaleenv score` prints for a plan's lines or file: a number, or its complaint."""

    def run(plan, folder, *flags):
        if isinstance(plan, list):
            (tmp_path / "plan.csv").write_text("".join(f"{line}\n" for line in plan))
            plan = tmp_path / "plan.csv"
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main(["score", str(plan), "--tianchi", str(folder), *flags])
        printed = capsys.readouterr()
        assert ending.value.code in (0, 2)
        return printed.err if ending.value.code else float(printed.out)

    return run
