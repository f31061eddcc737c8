"""`scaleenv/Colocate-v0`."""
