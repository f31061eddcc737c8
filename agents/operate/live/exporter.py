"""The agent's counts and its health, for Prometheus. A count that is held or old has no series."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from scaleenv import InputError
from scaleenv.formats.following import METRIC

_LABELS = ("workload_namespace", "workload_kind", "workload")  # Prometheus sets `namespace` itself
_FRESH_STEPS = 3
_STUCK = 600.0  # seconds. Steps that wait out every timeout are slow, and no restart helps them


class Exporter:
    def __init__(self, interval: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.interval, self.clock, self.last_step = interval, clock, clock()
        self.latest: dict[str, tuple[float, dict[str, Any]]] = {}
        self.steps: Counter[str] = Counter()
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def listen(self, host: str, port: int) -> str:
        """Returns its address."""
        try:
            self.server = start_http_server(port, host, self.registry)[0]
        except OSError as error:
            raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        self.server.set_app(self._answer)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.server.server_port}"

    def take(self, line: dict[str, Any]) -> None:
        """A line of the log."""
        self.last_step = self.clock()
        self.steps[line["target"]] += 1
        self.latest[line["target"]] = (self.last_step, line)

    def collect(self) -> Iterator[Metric]:
        desired = GaugeMetricFamily(METRIC, "The replicas that the agent asks for", labels=_LABELS)
        holding = GaugeMetricFamily("scaleenv_holding", "1 while it asks for none", labels=_LABELS)
        steps = CounterMetricFamily("scaleenv_steps", "Steps taken, held or not", labels=_LABELS)
        for target, (when, line) in self.latest.copy().items():
            labels = target.split("/")
            holds = bool(line["held"]) and line["agent"] in (None, line["replicas"])
            holds |= self.clock() - when > _FRESH_STEPS * self.interval
            if not holds:
                desired.add_metric(labels, line["agent"])
            holding.add_metric(labels, holds)
            steps.add_metric(labels, self.steps[target])
        yield from (desired, holding, steps)

    def _answer(self, request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        if request["PATH_INFO"] != "/healthz":
            return make_wsgi_app(self.registry)(request, respond)
        is_stuck = self.clock() - self.last_step > _FRESH_STEPS * self.interval + _STUCK
        status = "503 Service Unavailable" if is_stuck else "200 OK"
        respond(status, [("Content-Type", "text/plain")])
        return [status.encode()]
