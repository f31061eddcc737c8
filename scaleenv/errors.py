"""The one error that means "your input is wrong", as opposed to "scaleenv is wrong"."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause."""


class InputWarning(UserWarning):
    """Input that can be used, but probably not in the way its author meant."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest choice, or all of them."""
    names = list(choices)
    nearest = get_close_matches(wrong, names, n=1, cutoff=0.7)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
