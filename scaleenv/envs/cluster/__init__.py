"""`scaleenv/Cluster-v0`."""
