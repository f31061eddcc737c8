"""The scheduling loop: next pod, choose, bind. Whoever chooses is called between two kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...control.placement.profile import SCORERS, Profile, named_profiles
from ...control.placement.scheduler import Scheduler
from ...control.placement.survey import TIGHTEST, Survey, build_survey, try_devices
from ...jit import Bools, Ints, Record, Records, inline, record, step_kernel
from ...model.binding import bind, fits, tightest_devices
from ...model.cluster import CPU, GPU, Cluster, resource_names
from ...model.fleet import FRESH, PENDING, Fleet
from ...model.fragmentation import fragmented
from ...model.node_life import note_pods, tick
from ...scenario.nodes import NodeGroup
from ...scenario.pods import PodClass

PROFILES = tuple(named_profiles())
NOBODY = -1

_TURN = record(next=np.int64, queued=np.int64, pod=np.int64, refused=np.int64)


class Scheduling:
    """`placer`, if it is set, is called with this object in place of the scheduler."""

    def __init__(
        self, groups: Sequence[NodeGroup], classes: Sequence[PodClass], cluster: Cluster
    ) -> None:
        self.main = GPU if any(pod.gpus for pod in classes) else CPU
        self.resources = resource_names(groups, classes)
        self.survey = build_survey(cluster, classes, self.main)
        self.turns = np.zeros(len(cluster.nodes), _TURN)
        self.queue: Ints = np.zeros((len(cluster.nodes), 0), np.int64)
        self.nominated: Ints = self.queue.copy()  # [env, pod]: a node to try first, or -1
        self.placer: Any = None
        self.use(cluster, None)

    def use(self, cluster: Cluster, own: Profile | None) -> None:
        """Offer the named profiles, and after them a user's own."""
        profiles = [*named_profiles().values(), *filter(None, [own])]
        self.scheduler = Scheduler(profiles, cluster, self.resources)
        # Fragmentation is worked out only for those who ask.
        self.curious = self.scheduler.profiles["weights"][:, SCORERS.index("fgd")] != 0

    def run(
        self, fleet: Fleet, cluster: Cluster, roster: Records, mask: Bools, at_once: bool = False
    ) -> None:
        """Bring the nodes up to the present, and bind the pending pods that fit."""
        if self.queue.shape != roster.shape:
            self.queue, self.nominated = np.zeros(roster.shape, np.int64), np.full(roster.shape, -1)
        orders, placer = self.scheduler.orders, None if at_once else self.placer
        if not _line_up(fleet, cluster, roster, self.queue, self.turns, orders, mask, at_once):
            return
        curious = self.curious | bool(placer)
        while _next_pods(
            fleet, cluster, roster, self.survey, self.queue, self.nominated, self.turns, orders,
            curious, self.main,
        ):  # fmt: skip
            if placer:
                orders["node"] = placer(self, fleet, cluster)
            else:
                self.scheduler.fill_orders(cluster, self.survey.choices)


@step_kernel
def _line_up(
    fleet: Fleet,
    cluster: Cluster,
    roster: Records,
    queue: Ints,
    turns: Records,
    orders: Records,
    mask: Bools,
    at_once: bool,
) -> bool:
    anyone = False
    for env, turn in enumerate(turns):
        turn.next = turn.queued = 0
        turn.pod = turn.refused = NOBODY
        if not mask[env]:
            continue
        tick(fleet, cluster, roster[env], env, at_once)
        for pod_class in fleet.order:
            count = fleet.census[env, pod_class]
            count.cursor, turn.queued = turn.queued, turn.queued + count.pending
        for place in range(roster.shape[1] if turn.queued else 0):
            if roster[env, place].node == PENDING:
                count = fleet.census[env, roster[env, place].pod_class]
                queue[env, count.cursor], count.cursor = place, count.cursor + 1
        orders[env].key, anyone = fleet.books[env].key, anyone or turn.queued > 0
    return anyone


@step_kernel
def _next_pods(
    fleet: Fleet,
    cluster: Cluster,
    roster: Records,
    survey: Survey,
    queue: Ints,
    nominated: Ints,
    turns: Records,
    orders: Records,
    curious: Bools,
    main: int,
) -> bool:
    """Bind each environment's pod to its order's node, and show the next that fits anywhere."""
    anyone = False
    for env, turn in enumerate(turns):
        order = orders[env]
        if turn.pod != NOBODY:
            node = nominated[env, turn.pod] if nominated[env, turn.pod] >= 0 else order.node
            _bind(fleet, cluster, survey.choices[env], env, roster[env, turn.pod], node)
        turn.pod = order.pod_class = NOBODY
        while turn.pod == NOBODY and turn.next < turn.queued:
            place, turn.next = queue[env, turn.next], turn.next + 1
            pod_class = roster[env, place].pod_class
            if pod_class == turn.refused:
                continue
            if _survey(survey, cluster, main, env, pod_class, curious[order.profile]):
                turn.pod, order.pod_class, anyone = place, pod_class, True
                order.step = (fleet.books[env].step << 24) + turn.next - 1
            else:
                turn.refused = pod_class
    return anyone


@inline
def _survey(
    survey: Survey, cluster: Cluster, main: int, env: int, pod_class: int, curious: bool
) -> bool:
    anywhere = False
    for node, choice in enumerate(survey.choices[env]):
        choice.fits = fits(cluster, env, pod_class, node)
        anywhere |= choice.fits
        if choice.fits and curious:
            choice.fragmented = fragmented(cluster, survey.typical, main, env, node)
            try_devices(choice, cluster, survey.typical, main, TIGHTEST, env, node, pod_class)
    return anywhere


@inline
def _bind(
    fleet: Fleet, cluster: Cluster, choices: Records, env: int, pod: Record, node: int
) -> None:
    """A node that does not fit stands for the first that does."""
    if not (0 <= node < len(choices) and choices[node].fits):
        node = 0
        while not choices[node].fits:
            node += 1
    pod.node, pod.due = node, FRESH
    pod.devices = tightest_devices(cluster.devices[env, node], cluster.classes[pod.pod_class])
    bind(cluster, env, pod)
    note_pods(fleet, env, node, 1)
    fleet.census[env, pod.pod_class].pending -= 1
