"""Rules that choose a node, and a device on it, for a pod."""
