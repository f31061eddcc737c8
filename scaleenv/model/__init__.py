"""State and physics. Nothing here knows of Gymnasium, rewards or agents."""
