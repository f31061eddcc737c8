"""How much any policy that cannot see ahead could gain on a rule of the form a x load + b.

The load is the patterns' fast noise round a constant level, and backlog is left out. Load, size and
pause are then the whole state, so value iteration gives the optimum, and the cost of each rule.
"""

import math
from itertools import product

import numpy as np
from scipy.stats import norm

from scaleenv import load_scenario
from scaleenv.envs.reclaim.batch import ReclaimBatch
from scaleenv.jit import Floats, Ints
from scaleenv.workloads.patterns import NOISE_TIME
from scaleenv_agents.baselines.core_oracle import step_costs
from scaleenv_agents.baselines.paths import Moves, moves_of

from .common import print_header, print_row

DEVIATIONS = np.linspace(-4, 4, 161)
SWEEPS = 200


def mean_cost(costs: Floats, chances: Floats, moves: Moves, rule: Ints | None = None) -> float:
    """`costs` is [load, even size], and a `rule` the change that it asks for there, in pairs."""
    sizes = np.arange(costs.shape[1])
    changes = range(-moves.fall // 2, moves.rise // 2 + 1)
    values, gain = np.zeros((moves.pause, *costs.shape)), 0.0
    for _ in range(SWEEPS):
        ahead = chances @ (costs + values)
        for pause in range(moves.pause):
            options = np.array(
                [
                    ahead[-1][:, np.clip(sizes + change, 0, sizes[-1])]
                    if change > 0 or (change < 0 and pause == 0)
                    else ahead[max(pause - 1, 0)]
                    for change in changes
                ]
            )
            if rule is None:
                values[pause] = options.min(axis=0)
            else:
                chosen = np.clip(rule, changes[0], changes[-1]) - changes[0]
                values[pause] = np.take_along_axis(options, chosen[None], axis=0)[0]
        gain = values[0, len(costs) // 2, 0]
        values -= gain
    return float(gain)


def main() -> None:
    print_header("Noise of", "Best rule", "Optimum", "Gain")
    for name in ("shared-node", "bursty"):
        batch = ReclaimBatch.build(1, load_scenario(f"reclaim/{name}"))
        pool, kept = batch.scenario.services[0], math.exp(-batch.interval / NOISE_TIME)
        edges = np.r_[-np.inf, (DEVIATIONS[1:] + DEVIATIONS[:-1]) / 2, np.inf]
        chances = np.diff(norm.cdf((edges - kept * DEVIATIONS[:, None]) / math.sqrt(1 - kept**2)))
        noise, mean_rps = getattr(pool.load, "noise", 0.0), batch.demand.mean_rps[0]
        rps = mean_rps * np.exp(noise * (DEVIATIONS - noise / 2))
        sizes = np.arange(pool.cores.min, batch.scenario.node.available + 1, 2)
        costs = step_costs(batch, 0, rps, np.zeros(len(rps)))[:, sizes]
        costs /= mean_rps * pool.cpu_per_request
        moves, work = (
            moves_of(batch.regulator.limits[0], batch.interval),
            rps * pool.cpu_per_request,
        )
        rules = (
            (np.ceil((a * work[:, None] + b) / 2) - sizes / 2).astype(int)
            for a, b in product(np.arange(1.2, 1.75, 0.05), range(9))
        )
        rule = min(mean_cost(costs, chances, moves, rule) for rule in rules)
        best = mean_cost(costs, chances, moves)
        print_row(name, f"{rule:.3f}", f"{best:.3f}", f"{1 - best / rule:.1%}")


if __name__ == "__main__":
    main()
