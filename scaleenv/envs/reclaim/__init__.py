"""`scaleenv/Reclaim-v0`: how many cores to keep for latency-critical pods."""
