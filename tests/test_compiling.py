import copy
import logging
import pickle

import numpy as np
import pytest

from scaleenv import compiling
from scaleenv.jit import inline, kernel, record
from scaleenv.structs import Struct

ROW = record(count=np.int32, share=np.float64)


class Inner(Struct):
    rows: np.ndarray
    doubled: bool


class Outer(Struct):
    inner: Inner
    grid: np.ndarray
    weight: float


@inline
def _count(inner, row):
    return inner.rows[row].count * (2 if inner.doubled else 1)


@kernel
def _fill(outer):
    for i in range(outer.grid.shape[0]):
        for j, line in enumerate(outer.grid[i]):
            line[len(line) - 1] = outer.weight * _count(outer.inner, i) + j


def filled(outer):
    _fill(outer)
    return outer.grid[..., -1].tolist()


def build():
    return Outer(
        Inner(np.array([(1, 0), (5, 0)], ROW), False), np.zeros((2, 2, 3), np.float32), 0.5
    )


def test_kernels_see_what_python_last_gave_a_struct():
    outer = build()
    assert filled(outer) == [[0.5, 1.5], [2.5, 3.5]]
    outer.weight, outer.inner.doubled, outer.grid = 3.0, True, np.zeros((1, 3, 1), np.float32)
    assert filled(outer) == [[6, 7, 8]]


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_a_copy_points_at_its_own_arrays(copied):
    outer = build()
    assert filled(copied(outer)) == [[0.5, 1.5], [2.5, 3.5]]
    assert not outer.grid.any()


@pytest.mark.parametrize("grid", [np.zeros((2, 2, 3)), np.zeros((2, 2, 6), np.float32)[..., ::2]])
def test_a_field_keeps_its_type(grid):
    with pytest.raises(TypeError, match="grid"):
        build().grid = grid


def test_a_long_compilation_says_how_far_it_is(monkeypatch, caplog):
    def twice(inner):
        return _count(inner, 0) * 2

    twice.__module__ = "scaleenv.trial"
    monkeypatch.setattr(compiling.PROGRESS, "next_message", 0.0)
    with caplog.at_level(logging.WARNING, "scaleenv"):
        assert compiling.CPUDispatcher(twice, targetoptions={"nopython": True})(build().inner) == 2
    assert "compiling, on first use only: trial.twice" in caplog.text
    assert " of 2 functions" in caplog.text
