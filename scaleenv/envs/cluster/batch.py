"""The whole cluster on the batch core: an autoscaling batch whose pods live on node pools."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...control.placement.profile import PROFILES, Profile
from ...control.pools.rule import NodeRule
from ...errors import InputError
from ...jit import Bools, Floats, Ints
from ...model.fleet import reset_fleet
from ...scenario.cluster import ROLES, ClusterScenario
from ...scenario.units import HOUR
from ...workloads.streams import Split
from ..autoscale.batch import AutoscaleBatch
from ..batch import Batch
from ..provision.pools import ObservedPools
from ..provision.timeline import Timeline, describe_nodes
from .controllers import RuleAutoscaler, node_rule, profile_number
from .placer import PolicyPlacer
from .step import ACCOUNT, TERMS, pay, set_replicas, start_bound_pods

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FROM_APPS = ("replica_hours", "late_pct", "dropped_pct", "p95_ms", "scale_events")


class ClusterBatch(Batch):
    task = "cluster"
    default_scenario = "cluster/shop"
    term_names = TERMS
    terminates = False
    scenario: ClusterScenario

    def __init__(self, scenario: ClusterScenario, size: int, split: Split, record: bool) -> None:
        super().__init__(scenario, size, split, record)
        self.pools = pools = ObservedPools(scenario, scenario.pod_classes(), size, one_batch=False)
        self.apps = apps = AutoscaleBatch(scenario, size, split, record=False)
        pools.make_room(apps.services.pods.table.shape[1])
        apps.services.pods, apps.running, self.notes = pools.pods, self.running, apps.notes
        # A request is worth the replica-time that it takes, callees included.
        hourly = [scenario.prices.of(s.cpu, s.memory, s.gpus) for s in scenario.services]
        specs = apps.services.specs
        self.request_prices = scenario.visits() @ (specs["own_work"] / specs["cpu"] * hourly / HOUR)
        unit = apps.base_rps @ self.request_prices * scenario.interval
        self.prices = (scenario.late_weight, float(unit or 1.0))
        self.accounts, self.terms = np.zeros(size, ACCOUNT), np.zeros((size, len(TERMS)))
        extra = ("rps", "replicas", "ready", "late_usd")
        self.timeline = Timeline(size, apps.steps * record, len(scenario.pools), extra)

        replicas: Any = apps.action_space
        self.choices = {
            "replicas": replicas.nvec if len(apps.names) > 1 else np.array([replicas.n]),
            "placement": np.array([len(PROFILES)]),
            "nodes": np.array([pools.pool_actions.n]),
        }
        held: list[str] = [role for role in ROLES if role in scenario.control]
        self.limits = np.concatenate([self.choices[role] for role in held])
        ends = np.cumsum([len(self.choices[role]) for role in held])
        self.columns = {
            role: slice(end - len(self.choices[role]), end)
            for role, end in zip(held, ends, strict=True)
        }
        self.action_space = spaces.MultiDiscrete(self.limits)
        self.actions = np.zeros((size, len(self.limits)))
        self.split_at = pools.observations.shape[1]
        width = self.split_at + apps.observations.shape[1]
        self.observations = np.zeros((size, width), np.float32)
        self.observation_space = spaces.Box(-1.0, 1.0, (width,), np.float32)

        # Those of the roles that the agent holds are built only to find faults in their names.
        self.autoscaler: Any = RuleAutoscaler(scenario.controllers.replicas, apps)
        self.provisioner: Any = node_rule(scenario.controllers.nodes, pools)
        self.profile = profile_number(scenario.controllers.placement)
        self.agents_roles = set(held)
        if "replicas" not in held:
            apps.set_action("replicas")

    def plug(self, role: str, controller: Any, action: str = "relative") -> None:
        """Hand a role to a controller, whoever had it. `action` is how an autoscaler answers."""
        if role not in ROLES:
            raise InputError(f"no role {role!r}; choose from {', '.join(ROLES)}")
        self.agents_roles.discard(role)
        if role == "replicas":
            self.autoscaler = controller
            self.apps.set_action(action)
        elif role == "nodes":
            self.provisioner = controller
        elif isinstance(controller, Profile):
            self.pools.offer_profiles(controller)
            self.profile, self.pools.placer = len(PROFILES), None
        else:
            self.pools.placer = PolicyPlacer(controller, self.pools)

    def _begin(self, mask: Bools) -> None:
        apps, pools = self.apps, self.pools
        apps.episodes, self.accounts[mask] = self.episodes, 0
        apps.restart(mask)
        for row in np.flatnonzero(mask).tolist():
            span, hour = apps.steps * apps.interval, apps.clocks["time_of_day"][row]
            reset_fleet(pools.fleet, self.scenario, row, self.episodes[row], span, hour)
        set_replicas(apps.services, apps.clocks, apps.interval, apps.targets, mask)
        pools.add_first_nodes(mask)
        start_bound_pods(apps.services, apps.clocks, mask)
        apps.serve(mask)
        self._show(mask)

    def _advance(self, actions: Any) -> None:
        apps, pools, stepped = self.apps, self.pools, self.running.copy()
        chosen = self.take_choices(actions, self.actions, self.limits)
        own = {role: chosen[:, self.columns[role]] for role in self.agents_roles}
        if "replicas" in own:
            apps.decide(own["replicas"])
        else:
            apps.decide(self.autoscaler.predict(apps.observations, deterministic=True)[0])
        profiles = own["placement"][:, 0] if "placement" in own else self.profile
        pools.sheet.orders["profile"] = profiles
        if "nodes" in own:
            pools.act(own["nodes"].ravel().copy(), stepped)
        else:
            self._provision(stepped)
        set_replicas(apps.services, apps.clocks, apps.interval, apps.targets, stepped)
        pools.schedule(stepped)
        start_bound_pods(apps.services, apps.clocks, stepped)
        apps.serve(self.running)
        pay(
            self.accounts, apps.services, pools.fleet, self.request_prices, self.prices, stepped,
            self.terms, self.rewards,
        )  # fmt: skip
        self._show(stepped)
        if self.record:
            self._write_log(np.flatnonzero(stepped))

    def _provision(self, mask: Bools) -> None:
        pools = self.pools
        if isinstance(self.provisioner, NodeRule):
            return pools.command(self.provisioner.decide(pools.trial, mask), mask)
        # As in Provision-v0, a policy goes on until it waits. The slots bound how long that is.
        while mask.any():
            seen = pools.observations
            actions = np.ravel(self.provisioner.predict(seen, deterministic=True)[0])
            if not all(map(pools.pool_actions.contains, actions)) or len(actions) != self.size:
                raise InputError(f"the nodes' controller chose {actions}, not {pools.pool_actions}")
            mask = pools.act(actions.astype(np.int64), mask)
            pools.observe(mask)

    def _show(self, mask: Bools) -> None:
        self.pools.observe(mask)
        self.observations[:, : self.split_at] = self.pools.observations
        self.observations[:, self.split_at :] = self.apps.observations
        self.apps.updates += 1

    def _write_log(self, rows: Ints) -> None:
        readings, usage = self.apps.readings, self.apps.services.usage
        extra = {
            "rps": usage["outside"].sum(axis=1) / self.apps.interval,
            "replicas": readings["replicas"].sum(axis=1),
            "ready": readings["ready"].sum(axis=1),
            "late_usd": self.accounts["late"],
        }
        self.timeline.write(self.pools, rows, extra)

    def action_masks(self) -> Bools:
        def masks(role: str) -> Bools:
            if role not in self.agents_roles or role == "placement":
                return np.ones((self.size, self.choices[role].sum()), np.bool_)
            return self.apps.action_masks() if role == "replicas" else self.pools.masks()

        return np.hstack([masks(role) for role in self.columns])

    def metrics(self, row: int) -> dict[str, float]:
        account, apps, nodes = self.accounts[row], self.apps.metrics(row), self.pools.metrics(row)
        totals = self.pools.fleet.totals[row]
        base = self.prices[1] * max(totals["step"], 1)
        return {
            "cost_index": float((nodes["bill_usd"] + account["late"]) / base),
            "bill_index": float(nodes["bill_usd"] / base),
            **{name: apps[name] for name in _FROM_APPS},
            "pending_pct": float(100 * account["pending"] / max(account["replicas"], 1)),
            **nodes,
            "masked_actions": apps["masked_actions"] + float(totals["masked"]),
            "load_index": float(account["work"] / base),
        }

    def view(self, observation: Floats) -> dict[str, Floats]:
        pools, services = np.split(np.asarray(observation), [self.split_at], axis=-1)
        own = {f"service_{name}": part for name, part in self.apps.view(services).items()}
        return self.pools.view(pools) | own

    def overlap(self) -> Floats:
        return self.apps.overlap()

    def history(self, row: int) -> dict[str, Any]:
        return self.timeline.history(self.pools, row)

    def draw(self, row: int, figure: "Figure") -> None:
        above = {"rps": "requests/s", "replicas": "replicas"}
        self.timeline.draw(figure, self.pools, row, above, "late_usd")

    def describe(self, row: int) -> str:
        return self.apps.describe(row) + describe_nodes(self.pools, row)
