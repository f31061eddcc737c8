"""Each notebook, run from top to bottom at a small size."""

import base64
import io
import os
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
BRIEF_TUNING = "from scaleenv_agents.evaluation import tuning; tuning.TRIALS = 8"
# What runs after each one's parameters, and something that it must then print.
SMALL = {
    "1-first-autoscaler": (f"STEPS, EPISODES = 1, 2; {BRIEF_TUNING}", "runs/first: cost_index"),
    "2-gpu-fragmentation": ("NODES, EPISODES = 12, 2", "no CPU beside them"),
    "3-whole-cluster": ("EPISODE, EPISODES = '30m', 1", "pack+karpenter"),
    "4-your-own-cluster": ("EPISODE, STEPS, EPISODES = '10m', 1, 4", "Verdict: "),
}
every_notebook = pytest.mark.parametrize("name", sorted(p.stem for p in NOTEBOOKS.glob("*.ipynb")))


@every_notebook
def test_it_is_kept_without_outputs(name):
    cells = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@every_notebook
def test_it_runs_and_ends_in_a_picture(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    shutil.copytree(NOTEBOOKS / "sample", tmp_path / "sample")
    notebook, (small, expected) = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4), SMALL[name]
    (parameters,) = (c for c in notebook.cells if "parameters" in c.metadata.get("tags", ()))
    parameters.source += f"\n{small}"
    for cell in notebook.cells:
        if "!scaleenv" in cell.source:  # IPython goes on after a command fails
            cell.source += "\nassert _exit_code == 0"

    NotebookClient(notebook, timeout=900).execute(cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    texts = (own.get("text") or own.get("data", {}).get("text/plain", "") for own in outputs)
    assert expected in "".join(texts)
    warnings = [own.text for own in outputs if own.get("name") == "stderr"]
    assert [text for text in warnings if "ipywidgets" not in text] == []  # tqdm would like it
    png = base64.b64decode(notebook.cells[-1].outputs[-1].data["image/png"])
    assert len(Image.open(io.BytesIO(png)).getcolors(2**24)) > 100
