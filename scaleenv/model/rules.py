"""Constraints, compiled once into tables that kernels read.

Static ones become a verdict for each pod class and node kind. The others become rules about
counters. A counter counts the pods of some classes in each domain of a topology.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..jit import Bools, Ints, Records, record
from ..scenario.constraints import HOSTNAME, ZONE, PodTerm, Requirement, Selector, Spread, selects
from ..scenario.nodes import NodeGroup
from ..scenario.pods import PodTemplate

# Why a node refuses a pod, in the order in which kube-scheduler asks. Hard rules go by these too.
FITS, CORDONED, TAINTED, NOT_SELECTED, OTHER_MODEL, INSUFFICIENT, NO_DEVICE = range(7)
NO_TOPOLOGY, SPREAD, AFFINITY, ANTI_AFFINITY, REPELLED, INTERFERENCE = range(7, 13)
PREFERENCE, SOFT_SPREAD, DEFAULT_SPREAD, MEMBERSHIP = range(13, 17)

NO_DOMAIN, OWN_DOMAIN = -1, -2

STATIC = record(refusal=np.int16, soft_taints=np.int16, preference=np.int32)
RULE = record(
    kind=np.int64,
    counter=np.int64,
    limit=np.int64,  # a skew, a most, or a preference's weight
    itself=np.int64,  # 1 if the pod will be counted too
    other=np.int64,  # spread: the fewest domains. Interference: who sets the limit, or -1 for all
)

_HARD_AFFINITY_WEIGHT = 1  # what a pod's required affinity adds to the score of those it wants
_DEFAULT_SPREAD = (
    Spread(topology=HOSTNAME, max_skew=3, hard=False),
    Spread(topology=ZONE, max_skew=5, hard=False),
)
_STATIC_KEYS = ("gpu_models", "node_selector", "node_affinity", "tolerations")

Members = frozenset[int]


class Compiled(NamedTuple):
    rules: Records
    bounds: list[tuple[int, ...]]  # [pod class]: where its hard, soft and membership rules lie
    domains: Ints
    for_spread: Bools


def resolve_static(groups: Sequence[NodeGroup], templates: Sequence[PodTemplate]) -> Records:
    table = np.zeros((len(templates), len(groups)), STATIC)
    known: dict[tuple[object, ...], Records] = {}
    for row, template in zip(table, templates, strict=True):
        key = (template.gpus > 0, *(getattr(template, key) for key in _STATIC_KEYS))
        if key not in known:
            known[key] = np.array([_verdict(template, group) for group in groups], STATIC)
        row[:] = known[key]
    return table


def _verdict(template: PodTemplate, node: NodeGroup) -> tuple[int, int, int]:
    causes = {
        CORDONED: template.is_cordoned_off(node),
        TAINTED: template.untolerated(node, soft=False) > 0,
        NOT_SELECTED: not template.selects_node(node),
        OTHER_MODEL: not template.takes_model(node),
    }
    refusal = next((cause for cause, holds in causes.items() if holds), FITS)
    return refusal, template.untolerated(node, soft=True), template.preference_for(node)


def compile_rules(groups: Sequence[NodeGroup], templates: Sequence[PodTemplate]) -> Compiled:
    book = _RuleBook(groups, templates)
    for pod_class, template in enumerate(templates):
        book.add_spread(pod_class, template)
        book.add_affinity(pod_class, template)
        book.add_interference(pod_class, template)
    book.add_claims()
    for (members, _, _), counter in book.counters.items():
        for pod_class in members:
            book.add(pod_class, MEMBERSHIP, counter)

    rules: list[tuple[int, ...]] = []
    bounds = []
    for own in book.rules:
        below = [sum(rule[0] < kind for rule in own) for kind in (0, PREFERENCE, MEMBERSHIP)]
        bounds.append(tuple(len(rules) + count for count in (*below, len(own))))
        rules += sorted(own, key=lambda rule: rule[0])
    domains = np.array([key[1] for key in book.counters], np.int64).reshape(-1, len(groups))
    for_spread = np.array([key[2] for key in book.counters], np.bool_)
    return Compiled(np.array(rules, RULE), bounds, domains, for_spread)


class _RuleBook:
    def __init__(self, groups: Sequence[NodeGroup], templates: Sequence[PodTemplate]) -> None:
        self.groups, self.labels = groups, [template.all_labels() for template in templates]
        self.rules: list[list[tuple[int, ...]]] = [[] for _ in templates]
        self.counters: dict[tuple[Members, tuple[int, ...], bool], int] = {}
        # What running pods demand of newcomers: (kind, limit, topology, of whom) -> who does.
        self.claims: dict[tuple[int, int, str, Members], Counter[int]] = defaultdict(Counter)

    def add(
        self, to: int, kind: int, counter: int, limit: int = 0, itself: int = 0, other: int = -1
    ) -> None:
        self.rules[to].append((kind, counter, limit, itself, other))

    def matching(self, selector: Selector) -> Members:
        return frozenset(i for i, labels in enumerate(self.labels) if selects(selector, labels))

    def counter(
        self,
        members: Members,
        topology: str,
        counts_on: Callable[[NodeGroup], bool] = lambda node: True,
        for_spread: bool = False,
    ) -> int:
        numbers: dict[str, int] = {}

        def domain(node: NodeGroup) -> int:
            if topology not in node.all_labels() or not counts_on(node):
                return NO_DOMAIN
            if topology == HOSTNAME:
                return OWN_DOMAIN
            return numbers.setdefault(node.labels[topology], len(numbers))

        key = (members, tuple(map(domain, self.groups)), for_spread)
        return self.counters.setdefault(key, len(self.counters))

    def add_spread(self, pod_class: int, template: PodTemplate) -> None:
        by_default = getattr(template, "owned", False) and not template.spread
        for spread in _DEFAULT_SPREAD if by_default else template.spread:
            needed = {one.topology for one in template.spread if one.hard == spread.hard}

            def counts_on(node: NodeGroup, needed: set[str] = needed) -> bool:
                return template.selects_node(node) and needed <= node.all_labels().keys()

            selector = _exactly(self.labels[pod_class]) if spread.match is None else spread.match
            members = self.matching(selector)
            counter = self.counter(members, spread.topology, counts_on, spread.hard)
            kind = SPREAD if spread.hard else DEFAULT_SPREAD if by_default else SOFT_SPREAD
            itself = pod_class in members
            self.add(pod_class, kind, counter, spread.max_skew, itself, spread.min_domains)

    def add_affinity(self, pod_class: int, template: PodTemplate) -> None:
        # Only a pod that matches all the required terms satisfies any of them.
        required = [term for term in template.pod_affinity if not term.weight]
        for term in required:
            wanted = self.matching(tuple(part for one in required for part in one.match))
            counter = self.counter(wanted, term.topology)
            self.add(pod_class, AFFINITY, counter, itself=pod_class in wanted)
        for sign, term in _signed_terms(template):
            members = self.matching(term.match)
            if term.weight:
                own, claim, limit = PREFERENCE, PREFERENCE, sign * term.weight
            elif sign < 0:
                own, claim, limit = ANTI_AFFINITY, REPELLED, 0
            else:
                own, claim, limit = None, PREFERENCE, _HARD_AFFINITY_WEIGHT
            if own:
                self.add(pod_class, own, self.counter(members, term.topology), limit)
            self.claims[claim, limit, term.topology, members][pod_class] += 1

    def add_interference(self, pod_class: int, template: PodTemplate) -> None:
        for app, others in template.interference.items():
            members = self.matching(_exactly({"app": app}))
            itself = pod_class in members
            most = others + itself
            self.add(pod_class, INTERFERENCE, self.counter(members, HOSTNAME), most, itself)
            self.claims[INTERFERENCE, most, HOSTNAME, members][pod_class] += 1

    def add_claims(self) -> None:
        for (kind, limit, topology, members), holders in self.claims.items():
            # A class that states one preference twice counts twice.
            for times in range(max(holders.values())):
                holding = frozenset(one for one in holders if holders[one] > times)
                theirs = self.counter(holding, topology)
                for pod_class in members:
                    if kind == INTERFERENCE:
                        own = self.counter(members, topology)
                        self.add(pod_class, kind, own, limit, itself=1, other=theirs)
                    else:
                        self.add(pod_class, kind, theirs, limit)


def _exactly(labels: dict[str, str]) -> Selector:
    return tuple(Requirement(key=key, values=(value,)) for key, value in labels.items())


def _signed_terms(template: PodTemplate) -> Iterator[tuple[int, PodTerm]]:
    yield from ((1, term) for term in template.pod_affinity)
    yield from ((-1, term) for term in template.pod_anti_affinity)
