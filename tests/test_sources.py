from scaleenv import sources


def hashed(folder):
    sources.hash_reachable.cache_clear()
    return sources.hash_reachable(folder / "top.py")


def test_a_cache_key_follows_callees_and_nothing_else(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "top.py").write_text("from .inner import (\n    middle,\n)\n@kernel")
    (tmp_path / "inner/middle.py").write_text("from ..callee import rule\n")
    (tmp_path / "callee.py").write_text("@inline")
    (tmp_path / "stranger.py").write_text("@inline")
    before = hashed(tmp_path)
    (tmp_path / "stranger.py").write_text("@inline  # edited")
    assert hashed(tmp_path) == before
    (tmp_path / "callee.py").write_text("@inline  # edited")
    assert hashed(tmp_path) != before


def test_of_plain_python_only_the_constants_count(tmp_path):
    (tmp_path / "top.py").write_text("from .units import HOUR\n@kernel")
    (tmp_path / "units.py").write_text("HOUR = 3600\n")
    before = hashed(tmp_path)
    (tmp_path / "units.py").write_text("HOUR = 3600\ndef spell(): ...\n")
    assert hashed(tmp_path) == before
    (tmp_path / "units.py").write_text("HOUR = 60\n")
    assert hashed(tmp_path) != before
