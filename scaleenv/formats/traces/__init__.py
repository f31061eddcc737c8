"""Request traces as people have them, read onto a regular grid of requests a second."""

from scaleenv.formats.traces.reader import read_trace
from scaleenv.formats.traces.trace import Trace

__all__ = ["Trace", "read_trace"]
