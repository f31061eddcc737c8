"""Built-in scenarios and training settings, as YAML."""
