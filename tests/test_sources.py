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
