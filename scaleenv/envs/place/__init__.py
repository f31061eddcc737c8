"""`scaleenv/Place-v0`."""
