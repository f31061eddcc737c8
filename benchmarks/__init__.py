"""Scripts that measure what docs/results.md reports. Run them as `python -m benchmarks.NAME`."""
