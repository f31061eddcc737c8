"""Drawing machines without replacement, no more of them than are needed."""

from ...jit import Ints, inline


@inline
def shuffle_up(deck: Ints, at: int, luck: float) -> None:
    """One step of Fisher and Yates: any card from `at` on comes to lie there."""
    other = at + int(luck * (len(deck) - at))
    deck[at], deck[other] = deck[other], deck[at]
