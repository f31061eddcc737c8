"""The kernels on either side of the wait for the next pod: place this one, and show that one."""

from ...control.placement.survey import RANDOM, Survey, random_device, survey_nodes
from ...jit import Bools, Floats, Records, step_kernel
from ...model.cluster import Cluster
from ...model.fragmentation import fragmented
from ...model.tenancy import NOBODY, Pods, start
from ...scenario.pods import DEVICE
from ...workloads.streams import uniform
from .accounts import settle
from .observation import Yardsticks, observe

_DEVICE_STREAM = 0


@step_kernel
def place(
    cluster: Cluster,
    pods: Pods,
    survey: Survey,
    accounts: Records,
    rule: int,
    actions: Floats,
    mask: Bools,
) -> int:
    """Returns the first row whose action is outside the space, or -1."""
    for env, action in enumerate(actions):
        if mask[env] and not (0 <= action < cluster.nodes.shape[1] and action == int(action)):
            return env
    for env in range(len(mask)):
        if not mask[env]:
            continue
        ledger, account, choices = pods.ledgers[env], accounts[env], survey.choices[env]
        account.steps += 1
        if ledger.current == NOBODY:  # not one of the episode's pods fits
            account.pod_class = account.node = NOBODY
            continue
        node = int(actions[env])
        if not choices[node].fits:
            account.masked += 1
            node = 0
            while not choices[node].fits:
                node += 1
        account.pod_class, account.node = pods.table[env, ledger.current].pod_class, node
        share, devices = cluster.classes[account.pod_class].share, choices[node].devices
        drawn = rule == RANDOM and 0 < share < DEVICE
        if drawn:
            luck = uniform(ledger.key, _DEVICE_STREAM, ledger.current, 0)
            devices = random_device(cluster.devices[env, node], share, luck)
        start(pods, cluster, env, ledger.current, node, devices)
        account.gain = -choices[node].change
        if drawn:
            after = fragmented(cluster, survey.typical, ledger.main, env, node)
            account.gain = choices[node].fragmented - after
    return -1


@step_kernel
def report(
    cluster: Cluster,
    pods: Pods,
    survey: Survey,
    yardsticks: Yardsticks,
    accounts: Records,
    rule: int,
    filling: bool,
    mask: Bools,
    observations: Floats,
    terms: Floats,
    rewards: Floats,
) -> None:
    """Survey the nodes for the next pod, price the last step, and stop the rows that are over."""
    for env in range(len(mask)):
        if not mask[env]:
            continue
        ledger, account = pods.ledgers[env], accounts[env]
        over = ledger.current == NOBODY
        pod_class = -1 if over else pods.table[env, ledger.current].pod_class
        total = survey_nodes(survey, cluster, pods.hosts, ledger.main, rule, env, pod_class)
        hosts, choices, seen = pods.hosts[env], survey.choices[env], observations[env]
        observe(yardsticks, cluster, ledger, hosts, choices, env, pod_class, total, seen)
        settle(account, ledger, total, filling, over, terms[env])
        rewards[env] = terms[env, 0] + terms[env, 1]
        mask[env] = not over or account.steps == 0
