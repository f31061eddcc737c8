"""Rules from `scaleenv.control`, and yardsticks, behind `predict`."""
