"""`scaleenv schema`."""


def schema() -> None:
    """Print the JSON Schema of scenario files, for an editor or a linter."""
    from scaleenv.scenario.schema import scenario_schema

    print(scenario_schema())
