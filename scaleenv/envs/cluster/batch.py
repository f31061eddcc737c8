"""The whole cluster on the batch core: an autoscaling batch whose pods live on node pools."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...control.placement.profile import PROFILES, Profile
from ...control.pools.rule import NodeRule
from ...errors import InputError
from ...jit import Bools, Floats, Ints
from ...model.fleet import redraw_fleet, reset_fleet
from ...scenario.cluster import ROLES, ClusterScenario
from ...scenario.units import HOUR
from ...workloads.streams import Episode, Split
from ..autoscale.actions import RATIO, RELATIVE, relative_counts
from ..autoscale.batch import AutoscaleBatch
from ..batch import Batch
from ..features import labelled
from ..provision.observation import POOL_FEATURES, TOTAL_FEATURES
from ..provision.pools import ObservedPools
from ..provision.timeline import Timeline, describe_nodes
from .controllers import RuleAutoscaler, node_rule, profile_number
from .outlook import OUTLOOK_FEATURES, ROOM_FEATURES, build_outlook, look_ahead
from .placer import PolicyPlacer
from .step import ACCOUNT, TERMS, add_until_served, pay, set_replicas, start_bound_pods

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FROM_APPS = ("replica_hours", "late_pct", "dropped_pct", "p95_ms", "scale_events")

# The part of the observation that is about nodes, as a head and a row for each pool.
NODES_HEAD, NODES_ROW = TOTAL_FEATURES + OUTLOOK_FEATURES, POOL_FEATURES + ROOM_FEATURES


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
        self.outlook = build_outlook(pools, apps)
        self.outlook_at = pools.observations.shape[1]
        self.services_at = (
            self.outlook_at + len(OUTLOOK_FEATURES) + len(ROOM_FEATURES) * len(scenario.pools)
        )
        width = self.services_at + apps.observations.shape[1]
        self.observations = np.zeros((size, width), np.float32)
        self.observation_space = spaces.Box(-1.0, 1.0, (width,), np.float32)

        named = self.view(np.arange(width))
        rows = np.stack([named[name] for name in NODES_ROW], axis=1)
        self.node_columns = np.append([named[name] for name in NODES_HEAD], rows)

        # Those of the roles that the agent holds are built only to find faults in their names.
        self.autoscaler: Any = RuleAutoscaler(scenario.controllers.replicas, apps)
        self.provisioner: Any = node_rule(scenario.controllers.nodes, pools)
        self.profile = profile_number(scenario.controllers.placement)
        self.agents_roles = set(held)
        self.foreseen: Any = None  # the autoscaler's next actions
        if "replicas" not in held:
            apps.set_action("replicas")

    def plug(self, role: str, controller: Any, action: str = "relative") -> None:
        """Hand a role to a controller, whoever had it. `action` is how an autoscaler answers."""
        if role not in ROLES:
            raise InputError(f"no role {role!r}; choose from {', '.join(ROLES)}")
        self.agents_roles.discard(role)
        if role == "replicas":
            self.autoscaler, self.foreseen = controller, None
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
        apps.episodes, self.accounts[mask], pools.gauges[mask] = self.episodes, 0, 0
        apps.restart(mask)
        for row in np.flatnonzero(mask).tolist():
            span, hour = apps.steps * apps.interval, apps.clocks["time_of_day"][row]
            reset_fleet(pools.fleet, self.scenario, row, self.episodes[row], span, hour)
        set_replicas(apps.services, pools.fleet, apps.clocks, apps.targets, mask)
        pools.add_first_nodes(mask)
        start_bound_pods(apps.services, apps.clocks, mask)
        apps.serve(mask)
        self._show(mask)

    def _redraw(self, row: int, future: Episode) -> None:
        self.apps._redraw(row, future)
        span = self.apps.steps * self.apps.interval
        redraw_fleet(self.pools.fleet, self.scenario, row, future, span)

    def _constants(self) -> list[Any]:
        return super()._constants() + self.apps._constants()

    def _advance(self, actions: Any) -> None:
        apps, pools, stepped = self.apps, self.pools, self.running.copy()
        chosen = self.take_choices(actions, self.actions, self.limits)
        own = {role: chosen[:, self.columns[role]] for role in self.agents_roles}
        if "replicas" in own:
            apps.decide(own["replicas"])
        else:
            apps.decide(self._autoscale() if self.foreseen is None else self.foreseen)
        profiles = own["placement"][:, 0] if "placement" in own else self.profile
        pools.sheet.orders["profile"] = profiles
        if "nodes" in own:
            orders = own["nodes"].ravel().copy()
            add_until_served(pools.trial, orders, pools.act(orders, stepped))
        else:
            self._ask_for(apps.targets)
            self._provision(stepped)
        set_replicas(apps.services, pools.fleet, apps.clocks, apps.targets, stepped)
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
            pools.observe(mask)
            actions = np.ravel(self.provisioner.predict(pools.observations, deterministic=True)[0])
            if not all(map(pools.pool_actions.contains, actions)) or len(actions) != self.size:
                raise InputError(f"the nodes' controller chose {actions}, not {pools.pool_actions}")
            mask = pools.act(actions.astype(np.int64), mask)

    def _autoscale(self) -> Any:
        return self.autoscaler.predict(self.apps.observations, deterministic=True)[0]

    def _ask_for(self, counts: Ints) -> None:
        np.maximum(counts - self.apps.readings["replicas"], 0, out=self.pools.fleet.asked)

    def foresee(self, actions: Ints) -> None:
        """Count the pods that the autoscaler's actions will ask for among those that need nodes."""
        replicas, most = self.apps.readings["replicas"], self.apps.services.specs["max_replicas"]
        wanted = np.reshape(actions, replicas.shape)
        if self.apps.mode == RELATIVE:  # `decide` refuses an action outside the space
            counts = relative_counts(most.max())
            wanted = counts[replicas, np.clip(wanted, 0, counts.shape[1] - 1)]
        self._ask_for(np.minimum(wanted, most))

    def observe_nodes(self, mask: Bools) -> None:
        self.pools.observe(mask)
        self.observations[:, : self.outlook_at] = self.pools.observations
        look_ahead(self.outlook, self.outlook_at, mask, self.observations)

    def _show(self, mask: Bools) -> None:
        self.apps.updates += 1
        self.observations[:, self.services_at :] = self.apps.observations
        # One with a memory cannot be asked ahead: a reset of other rows would ask it twice.
        is_pure = getattr(self.autoscaler, "stateless", False) and self.apps.mode != RATIO
        if is_pure and "nodes" in self.agents_roles and "replicas" not in self.agents_roles:
            self.foreseen = self._autoscale()
            self.foresee(self.foreseen)
        else:
            self.foreseen = None
        if self.observes or self.record:
            self.observe_nodes(mask)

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
        pools, outlook, services = np.split(
            np.asarray(observation), [self.outlook_at, self.services_at], axis=-1
        )
        own = {f"service_{name}": part for name, part in self.apps.view(services).items()}
        return self.pools.view(pools) | labelled(outlook, OUTLOOK_FEATURES, ROOM_FEATURES) | own

    def overlap(self) -> Floats:
        return self.apps.overlap()

    def history(self, row: int) -> dict[str, Any]:
        return self.timeline.history(self.pools, row)

    def draw(self, row: int, figure: "Figure") -> None:
        above = {"rps": "requests/s", "replicas": "replicas"}
        self.timeline.draw(figure, self.pools, row, above, "late_usd")

    def describe(self, row: int) -> str:
        return self.apps.describe(row) + describe_nodes(self.pools, row)
