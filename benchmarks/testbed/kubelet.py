"""A stand-in for the kubelet, kube-proxy and cAdvisor: a real server for each pod.

A server sleeps for its work, so that dozens fit on two cores, and its busy time counts as its CPU.
"""

import asyncio
import random
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from scaleenv.scenario.autoscale import Service
from scaleenv_agents.operate.live.api import ApiError, Object

from ..programs import Program, free_port
from .control_plane import ControlPlane, pods_in

_POLL = 0.25


@dataclass
class _Pod:
    name: str
    port: int
    server: Program
    started: float
    ready: bool = False
    deleted: bool = False
    open_requests: int = 0
    busy: float = 0.0  # seconds


class Kubelet:
    """Runs one namespace's pods of `service`, for as long as a `with` lasts."""

    def __init__(self, kube: ControlPlane, namespace: str, service: Service) -> None:
        self.kube, self.namespace, self.service = kube, namespace, service
        self.pods: dict[str, _Pod] = {}
        self.startup, self.exports = service.startup, True
        self.answers: list[tuple[float, bool]] = []  # when each was due, and whether it was late
        self.registry = CollectorRegistry()
        self.latency = Histogram(
            "http_request_duration_seconds", "", ("namespace", "pod", "code"), registry=None,
            buckets=[service.slo * factor for factor in (0.1, 0.2, 0.4, 0.7, 1, 2, 4, 10, 40)],
        )  # fmt: skip
        self.registry.register(self)
        self._over, self._thread = threading.Event(), threading.Thread(target=self._follow)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()
        for pod in self.pods.values():
            pod.server.stop()

    def ready(self) -> list[_Pod]:
        return [pod for pod in self.pods.copy().values() if pod.ready and not pod.deleted]

    def send(self, plan: Iterable[tuple[float, float]]) -> None:
        """Each request's work at its time since 1970, whatever became of the earlier ones."""

        async def send_all() -> None:
            async with asyncio.TaskGroup() as requests:
                for due, work in plan:
                    await asyncio.sleep(due - time.time())
                    requests.create_task(self._request(due, work))

        asyncio.run(send_all())

    def collect(self) -> Iterator[Metric]:
        if not self.exports:
            return
        labels = ("namespace", "pod", "container")
        cpu = CounterMetricFamily("container_cpu_usage_seconds", "", labels=labels)
        memory = GaugeMetricFamily("container_memory_working_set_bytes", "", labels=labels)
        for pod in self.pods.copy().values():
            cpu.add_metric((self.namespace, pod.name, "app"), pod.busy)
            memory.add_metric((self.namespace, pod.name, "app"), 0.6 * self.service.memory)
        yield from (cpu, memory, *self.latency.collect())

    async def _request(self, due: float, work: float) -> None:
        pod, headers = random.choice(self.ready()), b""
        pod.open_requests += 1
        with suppress(OSError):
            reader, writer = await asyncio.open_connection("127.0.0.1", pod.port)
            deadline = due + self.service.longest_wait
            writer.write(f"GET /{work} HTTP/1.0\r\nDeadline: {deadline}\r\n\r\n".encode())
            headers = await reader.read()
            writer.close()
        pod.open_requests -= 1
        code, took = headers[9:12].decode() or "502", time.time() - due
        pod.busy += float(headers.partition(b"Busy:")[2] or 0)
        self.latency.labels(self.namespace, pod.name, code).observe(took)
        self.answers.append((due, code != "204" or took > self.service.slo))

    def _follow(self) -> None:
        while not self._over.wait(_POLL):
            with suppress(ApiError):  # the API server is restarting, or the pod has just gone
                selector = f"app={self.service.name}"
                for listed in self.kube.get(pods_in(self.namespace), labelSelector=selector)[
                    "items"
                ]:
                    self._run(listed["metadata"])

    def _run(self, metadata: Object) -> None:
        name, now = metadata["name"], time.time()
        if name not in self.pods:
            port, script = free_port(), Path(__file__).with_name("replica.py")
            server = Program(self.kube.folder, sys.executable, "-IS", script, port, "sleep")
            self.pods[name] = _Pod(name, port, server, now)
            self.latency.labels(self.namespace, name, "204")
            self.kube.set_status(self.namespace, name, False, now)
        pod = self.pods[name]
        if "deletionTimestamp" in metadata:
            was_out, pod.deleted = pod.deleted, True
            if was_out and not pod.open_requests:
                pod.server.stop()
                self.kube.delete(f"{pods_in(self.namespace)}/{name}")
                del self.pods[name]
        elif not pod.ready and now - pod.started >= self.startup:
            self.kube.set_status(self.namespace, name, True, pod.started, now)
            pod.ready = True
