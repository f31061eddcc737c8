"""On fresh random HPAs, ours sets the count that the real controller sets, at every sync.

A sync waits for its metrics, so the test knows the two moments between which each was decided.
Syncs are paced to fall between the windows' ends. Where a slow machine leaves it in doubt whether
one sync lies in another's window, that HPA's later syncs are not used, and more are drawn.
"""

import random
import threading
import time
from dataclasses import dataclass

from control import hpa_driver as ours
from live.random_hpas import SHORT_SPANS, create_pods, random_answer, random_pods, random_spec

from benchmarks.programs import wait_for
from benchmarks.testbed.control_plane import deployments_in, hpas_in
from benchmarks.testbed.metrics_api import metrics_api
from scaleenv.control.hpa.proposal import UNAVAILABLE

WANTED, HPAS, SYNCS, MOST_ROUNDS = 300, 48, 10, 6
PACE, WINDOW = 2, 3  # seconds
SPANS = (*SHORT_SPANS, 15)  # with the period of the default policies


@dataclass
class Sync:
    before: int
    metrics: list
    earliest: float
    latest: float | None = None
    after: int | None = None


class Case:
    def __init__(self, kube, seed):
        self.kube, self.seed, self.rng = kube, seed, random.Random(seed)
        self.namespace, self.created = kube.namespace(), time.time()
        self.pods, self.initial = random_pods(self.rng), self.rng.randint(1, 12)
        kube.deployment(self.namespace, "app", self.initial)
        create_pods(kube, self.namespace, self.pods, self.created)
        self.asked = random_spec(self.rng)
        hpa = {"metadata": {"name": "app"}, "spec": self.asked}
        self.spec = kube.create(hpas_in(self.namespace), hpa)["spec"]
        self.syncs, self.answers, self.began = [], [], None
        self.done, self.released = False, threading.Event()

    def next_items(self):
        """A sync asks once for each of its metrics."""
        if not (self.answers or self.done):
            self._begin_sync()
        if self.done:
            self.released.wait()
            return []
        return self.answers.pop(0)

    def _begin_sync(self):
        asked, path = time.monotonic(), f"{deployments_in(self.namespace)}/app"
        scale = self.kube.get(f"{path}/scale")
        current = scale["spec"]["replicas"]
        if self.syncs:
            self.syncs[-1].latest, self.syncs[-1].after = asked, current
        if len(self.syncs) == SYNCS:
            self.done = True
            return
        # An average target goes by the count in the status, which no controller keeps here.
        targets = [one["external"]["target"] for one in self.spec["metrics"] if "external" in one]
        averaged = any(target["type"] == "AverageValue" for target in targets)
        lagging = averaged and scale["status"]["replicas"] != current
        if lagging:
            self.kube.patch(f"{path}/status", {"status": {"replicas": current}})
        drawn = [
            random_answer(self.rng, metric, self.pods, current, self.created, lagging)
            for metric in self.asked["metrics"]
        ]
        self.answers = [items for items, _ in drawn]
        # What the controller noted on first seeing the HPA has left every short window by then.
        self.began = self.began or asked
        time.sleep(max(self.first_sync - time.monotonic(), 0))
        time.sleep((self.first_sync - time.monotonic()) % PACE if self.syncs else 0)
        self.syncs.append(Sync(current, [metric for _, metric in drawn], time.monotonic()))

    @property
    def first_sync(self):
        return self.began + max(SHORT_SPANS) + 0.1 + PACE * random.Random(self.seed).random()

    def certain_syncs(self):
        for i, sync in enumerate(self.syncs):
            gaps = [
                (sync.earliest - old.latest, sync.latest - old.earliest) for old in self.syncs[:i]
            ]
            if self.initial != self.syncs[0].before:  # it was put right at some time before `began`
                gaps.insert(0, (sync.earliest - self.began, sync.latest - self.not_before))
            if any(least <= span <= most for least, most in gaps for span in SPANS):
                return self.syncs[:i]
        return self.syncs

    def check(self):
        """Returns the syncs that were compared."""
        controller = ours.controller_for(self.spec, self.initial, WINDOW, period=PACE)
        syncs = self.certain_syncs()
        # A count outside the bounds is put right without any metric.
        assert controller.sync(0, self.initial, ours.failed()) == self.syncs[0].before, self.spec
        for i, sync in enumerate(syncs):
            count = controller.sync(sync.earliest - self.began, sync.before, *sync.metrics)
            history = [(round(s.earliest - self.began), s.before, s.after) for s in syncs[: i + 1]]
            assert count == sync.after, f"{self.seed}\n{self.spec}\n{sync.metrics}\n{history}"
        return syncs


def record(kube, cases):
    for case in cases:
        case.not_before = time.monotonic()
    with kube.controllers(
        "horizontalpodautoscaling",
        "--horizontal-pod-autoscaler-sync-period=100ms",
        f"--horizontal-pod-autoscaler-downscale-stabilization={WINDOW}s",
        f"--concurrent-horizontal-pod-autoscaler-syncs={len(cases)}",
    ):
        wait_for(lambda: all(case.done for case in cases), "the HPAs' syncs", pause=0.3)
    for case in cases:
        case.released.set()
        kube.delete(hpas_in(case.namespace))


def test_every_sync(kube, seed, record_property):
    by_namespace, compared = {}, []
    with metrics_api(kube, lambda namespace: by_namespace[namespace].next_items()):
        for number in range(MOST_ROUNDS):
            cases = [Case(kube, f"{seed} {number} {i}") for i in range(HPAS)]
            by_namespace |= {case.namespace: case for case in cases}
            record(kube, cases)
            syncs = [sync for case in cases for sync in case.check()]
            compared += [s for s in syncs if any(m["kind"] != UNAVAILABLE for m in s.metrics)]
            if len(compared) >= WANTED:
                break
    rises = sum(sync.after > sync.before for sync in compared)
    falls = sum(sync.after < sync.before for sync in compared)
    record_property("compared", f"{len(compared)} syncs of the real HPA ({rises} up, {falls} down)")
    assert len(compared) >= WANTED and min(rises, falls) >= 10
