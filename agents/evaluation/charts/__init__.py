"""The report's pictures, a module for each task."""

from importlib import import_module

import matplotlib

from ..comparison import Comparison
from .canvas import STYLE, Chart


def charts_of(comparison: Comparison) -> list[Chart]:
    with matplotlib.rc_context(STYLE):
        return list(import_module(f".{comparison.scenario.task}", __name__).charts(comparison))
