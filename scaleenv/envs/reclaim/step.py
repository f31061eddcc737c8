"""A reset and a step, each as one kernel: every call from Python costs."""

import math

from ...control.cores.regulator import Regulator, fit
from ...jit import Bools, Floats, Records, inline, kernel, step_kernel
from ...model.core_pools import CorePools, first_size, serve
from ...model.core_readings import measure
from ...structs import Struct
from .accounts import Accounts, settle
from .actions import decide, in_space
from .observation import observe


class Tables(Struct):
    pools: CorePools
    regulator: Regulator
    accounts: Accounts
    clocks: Records  # [env]
    rates: Floats  # [env, pool, step]; the first is the lead-in
    readings: Records  # [env, pool]
    trends: Records  # [env, pool]
    decisions: Records  # [env, pool]
    scratch: Floats  # [env, pool]


@kernel
def begin(tables: Tables, mask: Bools, observations: Floats) -> None:
    """Size the pools for the lead-in. Serving it is free, and gives the first readings."""
    pools = tables.pools
    for env in range(len(mask)):
        if not mask[env]:
            continue
        states, rates = pools.states[env], tables.rates[env, :, 0]
        for pool in range(len(states)):
            states[pool].size = first_size(pools.specs[pool], rates[pool])
            states[pool].last_up = states[pool].last_down = -math.inf
            states[pool].backlog = states[pool].wait = 0.0
        fit(tables.regulator, pools.node[0].available, pools.specs, states, tables.scratch[env])
        serve(pools, env, rates)
        for pool in range(len(states)):
            states[pool].backlog = 0.0
        _report(tables, env, observations[env])


@step_kernel
def advance(
    tables: Tables,
    mode: int,
    actions: Floats,
    running: Bools,
    mask: Bools,
    observations: Floats,
    terms: Floats,
    rewards: Floats,
) -> int:
    """Moves the masked rows and returns -1, unless a running row's action is outside the space."""
    pools = tables.pools
    for env in range(len(running)):
        for pool in range(len(pools.specs)):
            if running[env] and not in_space(mode, actions[env, pool], pools.node[0].available):
                return env
    for env in range(len(running)):
        if not mask[env]:
            continue
        clock, seen, decisions = tables.clocks[env], tables.readings[env], tables.decisions[env]
        scratch = tables.scratch[env]
        decide(mode, actions[env], tables.regulator, pools, env, seen, decisions, scratch)
        serve(pools, env, tables.rates[env, :, clock.step + 1])
        rewards[env] = settle(tables.accounts, pools, env, clock.step, seen, decisions, terms[env])
        clock.step += 1
        _report(tables, env, observations[env])
        mask[env] = clock.step < tables.rates.shape[2] - 1
    return -1


@inline
def _report(tables: Tables, env: int, observation: Floats) -> None:
    pools, limits = tables.pools, tables.regulator.limits[0]
    measure(pools, env, tables.clocks[env], tables.readings[env])
    for pool in range(len(pools.specs)):
        reading, trend = tables.readings[env, pool], tables.trends[env, pool]
        observe(pools.node[0], pools.specs[pool], limits, reading, trend, observation, pool)
