"""Kubernetes' Horizontal Pod Autoscaler, as of v1.34."""
