"""The proactive analyser's predictor: its network, examples, training and run folders."""
