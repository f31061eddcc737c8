"""A rule's name with its options, as in `hpa:target=0.6:window=2m`."""

from ..errors import InputError


def parse_options(name: str, parts: list[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for part in parts:
        if "=" in part:
            key, options[key] = part.split("=", 1)
        elif options and key.endswith("forecaster"):  # its value is module:function
            options[key] += f":{part}"
        else:
            raise InputError(f"agent {name}: expected KEY=VALUE after the colon, not {part!r}")
    return options
