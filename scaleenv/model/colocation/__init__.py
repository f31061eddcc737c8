"""Services with daily curves, and batch jobs, on the nodes and the fit check of every task."""
