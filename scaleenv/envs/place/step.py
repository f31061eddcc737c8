"""The two halves of a step: place this pod, and show the next."""

from ...control.placement.survey import RANDOM, Survey, random_device, survey_nodes
from ...jit import Bools, Floats, Ints, Records, step_kernel
from ...model.arrivals import start, wait_for_pod
from ...model.fragmentation import fragmented
from ...model.pods import NOBODY
from ...scenario.pods import DEVICE
from ...workloads.streams import uniform
from .accounts import settle
from .observation import Scales, observe

_DEVICE_STREAM = 0


@step_kernel
def place(
    survey: Survey, arrivals: Records, accounts: Records, actions: Floats, mask: Bools
) -> int:
    """Returns the first row whose action is outside the space, or -1."""
    pods, cluster = survey.pods, survey.pods.cluster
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
        pod = pods.table[env, ledger.current]
        account.pod_class, account.node, account.lifetime = (
            pod.pod_class,
            node,
            arrivals[env, pod.number].lifetime,
        )
        share, devices = cluster.classes[account.pod_class].share, choices[node].devices
        drawn = survey.rule == RANDOM and 0 < share < DEVICE
        if drawn:
            luck = uniform(ledger.key, _DEVICE_STREAM, pod.number, 0)
            devices = random_device(cluster.devices[env, node], share, luck)
        start(pods, env, ledger.current, node, devices, account.lifetime)
        account.gain, ledger.current = -choices[node].change, NOBODY
        if drawn:
            after = fragmented(cluster, survey.typical, ledger.main, env, node)
            account.gain = choices[node].fragmented - after
    return -1


@step_kernel
def report(
    survey: Survey,
    arrivals: Records,
    demand: Ints,
    scales: Scales,
    accounts: Records,
    filling: bool,
    mask: Bools,
    observations: Floats,
    terms: Floats,
    rewards: Floats,
) -> None:
    """Wait for the next pod, survey the nodes, price the last step, and stop rows that are over."""
    pods = survey.pods
    for env in range(len(mask)):
        if not mask[env]:
            continue
        ledger, account = pods.ledgers[env], accounts[env]
        if ledger.current == NOBODY:
            wait_for_pod(pods, arrivals[env], demand, env)
        over = ledger.current == NOBODY
        pod_class = -1 if over else pods.table[env, ledger.current].pod_class
        total = survey_nodes(survey, env, pod_class)
        observe(scales, survey, ledger, env, total, observations[env])
        settle(account, ledger, total, filling, over, terms[env])
        rewards[env] = terms[env, 0] + terms[env, 1]
        mask[env] = not over or account.steps == 0
