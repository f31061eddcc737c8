import sys

from scaleenv.caches import hash_package
from scaleenv.plugins import hash_code
from scaleenv_agents.core import identity


def test_a_key_follows_every_file_that_the_code_may_run(tmp_path, monkeypatch):
    """The callee is plain Python, in a folder with no __init__.py, and is imported late."""
    (tmp_path / "own_keys/inner").mkdir(parents=True)
    (tmp_path / "own_keys/__init__.py").write_text("def run():\n    from .inner import callee\n")
    monkeypatch.syspath_prepend(tmp_path)
    keys = []
    for text in ("return 1", "return 2"):
        (tmp_path / "own_keys/inner/callee.py").write_text(f"def value():\n    {text}\n")
        keys += [hash_code("own_keys:run"), hash_package.__wrapped__("own_keys")]
    del sys.modules["own_keys"]
    assert len(set(keys)) == 4


def test_a_result_is_kept_for_its_inputs_and_its_installation_alone(monkeypatch):
    assert [identity.cached(x, lambda n=n: n) for n, x in enumerate(("a", "a", "b"))] == [0, 0, 2]
    monkeypatch.setattr(identity, "installation", lambda: {"scaleenv": "edited"})
    assert identity.cached("a", lambda: 3) == 3
