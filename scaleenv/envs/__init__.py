"""Gymnasium's views of the model: a package for each task, on one batch core."""
