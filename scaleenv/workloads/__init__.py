"""The outside world: seeded generators whose output no action can change."""
