"""Kubernetes' `behavior`, written plainly over lists that forget nothing."""

import math

DEFAULT_UP = {
    "window": 0,
    "select": "Max",
    "policies": [
        {"type": "Pods", "value": 4, "period": 15},
        {"type": "Percent", "value": 100, "period": 15},
    ],
}
DEFAULT_DOWN = {
    "window": 300,
    "select": "Max",
    "policies": [{"type": "Percent", "value": 100, "period": 15}],
}


class SlowBehavior:
    def __init__(self, initial, up, down):
        self.up, self.down = up, down
        self.requests, self.changes = [(0, initial)], []

    def allowed(self, now, current):
        """The lowest and highest count that the rate policies allow."""
        lows = [self._lowest(policy, now, current) for policy in self.down["policies"]]
        highs = [self._highest(policy, now, current) for policy in self.up["policies"]]
        low = {"Max": min(lows), "Min": max(lows), "Disabled": current}[self.down["select"]]
        high = {"Max": max(highs), "Min": min(highs), "Disabled": current}[self.up["select"]]
        return min(low, current), max(high, current)

    def grant(self, now, current, wanted, least, most):
        rise_to = min([wanted] + [n for t, n in self.requests if now - t < self.up["window"]])
        fall_to = max([wanted] + [n for t, n in self.requests if now - t < self.down["window"]])
        low, high = self.allowed(now, current)
        count = current
        if rise_to > current:
            count = min(rise_to, high, most)
        elif fall_to < current:
            count = max(fall_to, low, least)
        self.requests.append((now, wanted))
        self.changes.append((now, count - current))
        return count

    def _base(self, policy, now, current):
        return current - sum(change for t, change in self.changes if now - t < policy["period"])

    def _highest(self, policy, now, current):
        base, value = self._base(policy, now, current), policy["value"]
        return base + value if policy["type"] == "Pods" else math.ceil(base * (1 + value / 100))

    def _lowest(self, policy, now, current):
        base, value = self._base(policy, now, current), policy["value"]
        return base - value if policy["type"] == "Pods" else int(base * (1 - value / 100))
