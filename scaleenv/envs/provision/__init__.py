"""`scaleenv/Provision-v0`."""
