"""Greedy rules for co-location, and the look at a machine that they share with observations."""
