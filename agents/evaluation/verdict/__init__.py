"""Keep, retune or trial: the answer for a scenario that records how its services scale today."""
