"""Paired runs, tuning, statistics and the report."""
