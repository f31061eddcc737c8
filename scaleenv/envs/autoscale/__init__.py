"""`scaleenv/Autoscale-v0`."""
