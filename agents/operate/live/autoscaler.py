"""The loop of `scaleenv live autoscale`. Whatever goes wrong, the count stays as it is."""

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any

from scaleenv import InputError
from scaleenv.formats.prometheus import Prometheus

from ...core.terminal import say
from .api import ApiError
from .metrics import Measured, Meter, NoSample
from .pilot import Pilot
from .workload import Status, Workload

Line = dict[str, Any]  # of the log

_OTHER_SIZE = 1.25  # pods this many times larger or smaller than the scenario's are worth a note


class LiveAutoscaler:
    def __init__(
        self,
        pilot: Pilot,
        workloads: Mapping[int, Workload],
        prometheus: Prometheus,
        queries: Sequence[Mapping[str, str]],
        window: float | None,
        zone: tzinfo = UTC,
        apply: bool = False,
    ) -> None:
        self.pilot, self.workloads, self.zone, self.apply = pilot, workloads, zone, apply
        specs = pilot.batch.services.specs
        self.meters = {
            service: Meter(
                prometheus,
                {metric: queries[service][metric] for metric in pilot.metrics_read(service)},
                workload,
                specs[service],
                window,
            )
            for service, workload in workloads.items()
        }

    def check(self) -> list[str]:
        """Refuse at once what would fail, or do harm, later. Returns notes."""
        notes = []
        for service, workload in self.workloads.items():
            own, status = self.pilot.batch.scenario.services[service], workload.status()
            if self.apply and status.hpa:
                raise InputError(
                    f"--apply: the HPA {status.hpa.name} scales {workload} too, and the two would "
                    "fight; save it and delete it, or leave out --apply"
                )
            if self.apply and status.replicas > own.replicas.max:
                raise InputError(
                    f"--apply: {workload} has {status.replicas} replicas, and would be cut to the "
                    f"scenario's {own.replicas.max}; --set services.{service}.replicas.max=N"
                )
            if self.apply:
                workload.check_may_scale()
            for request in {pod.cpu_request for pod in status.pods} - {0.0}:
                if not 1 / _OTHER_SIZE < 1000 * request / own.cpu < _OTHER_SIZE:
                    notes.append(
                        f"{workload}: its pods ask for {request:g} CPU and the scenario's for "
                        f"{own.cpu / 1000:g}, so the agent will misjudge what a replica serves"
                    )
        return notes

    def run(self, steps: int | None = None) -> Iterator[Line]:
        """A step each interval. One that overruns skips the next, and never hurries it."""
        interval, start, step = self.pilot.batch.interval, time.monotonic(), 0
        for _ in itertools.count() if steps is None else range(steps):
            time.sleep(max(start + step * interval - time.monotonic(), 0))
            yield from self.step(step * interval, time.time())
            step = int((time.monotonic() - start) / interval) + 1

    def step(self, now: float, epoch: float) -> list[Line]:
        """`now` is in seconds since the first step, and `epoch` since 1970."""
        began, local = time.time(), datetime.fromtimestamp(epoch, self.zone)
        seen = {service: self._look(service, epoch) for service in self.workloads}
        for service, (status, measured, _) in seen.items():
            if measured and self.pilot.lacks_past(service):
                self._read_past(service, epoch)
            self.pilot.read(service, now, local, status, measured)
        wanted, lines = self.pilot.decide(), []
        for service, (status, measured, trouble) in seen.items():
            line = self._describe(service, local, status, measured)
            count = current = int(self.pilot.readings[service]["replicas"])
            if measured:
                count, trouble = self.pilot.restrain(service, int(wanted[service]))
                line["agent"] = count
            if self.apply and status and status.hpa:
                count, trouble = current, f"the HPA {status.hpa.name} has this target"
            changing = self.apply and count != current
            if changing and (refusal := self._scale(service, current, count, began)):
                count, trouble = current, refusal
            line["applied"] = self.apply and count != current
            self.pilot.record(service, now, count if line["applied"] else current)
            lines.append(line | {"held": trouble})
        return lines

    def _look(self, service: int, epoch: float) -> tuple[Status | None, Measured | None, Any]:
        status = None
        try:
            status = self.workloads[service].status()
            return status, self.meters[service].measure(status.pods, epoch), None
        except (ApiError, NoSample) as error:
            return status, None, str(error)

    def _read_past(self, service: int, epoch: float) -> None:
        try:
            self.pilot.set_past(service, self.meters[service].past(epoch))
        except NoSample as error:
            workload = self.workloads[service]
            say(f"note: {workload}: its past load is unknown, so seasons start from now: {error}")

    def _scale(self, service: int, before: int, after: int, began: float) -> str | None:
        if time.time() - began > self.meters[service].window:
            return "the step took so long that its metrics are stale"
        try:
            return self.workloads[service].scale(before, after)
        except ApiError as error:
            return str(error)

    def _describe(
        self, service: int, when: datetime, status: Status | None, measured: Measured | None
    ) -> Line:
        has_rps = measured and "rps" in self.meters[service].queries
        return {
            "time": when.isoformat(timespec="seconds"),
            "target": str(self.workloads[service]),
            "replicas": status and status.replicas,
            "ready": status and sum(pod.ready_since is not None for pod in status.pods),
            "rps": round(float(measured.sample["rps"]), 2) if measured and has_rps else None,
            "cpu": measured and round(float(measured.sample["ready_cpu"]), 3),
            "window": self.meters[service].window,
            "hpa": status.hpa.desired if status and status.hpa else None,
            "agent": None,
        }
