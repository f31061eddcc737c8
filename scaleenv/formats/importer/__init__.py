"""From a user's Kubernetes objects to a scenario file. See docs/your-cluster.md."""
