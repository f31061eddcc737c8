"""Other people's files, read into plain arrays."""
