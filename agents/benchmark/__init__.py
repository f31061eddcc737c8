"""Suites of scenarios, agents and training seeds, computed a cell at a time."""
