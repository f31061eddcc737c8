"""Services under the real HPA controller and Prometheus, and a policy as the chart runs it."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from prometheus_client import start_http_server

from scaleenv.formats.following import METRIC
from scaleenv.formats.prometheus import Prometheus
from scaleenv.scenario.autoscale import Service
from scaleenv_agents.operate.live.api import Object

from ..programs import FOLDER, Program, free_port, wait_for
from .control_plane import CONTEXT, ControlPlane, stamp
from .kubelet import Kubelet
from .metrics_api import metrics_api

CHART = Path(__file__).parents[2] / "chart"


def helm(*arguments: object) -> str:
    command = [FOLDER / "bin" / "helm", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout  # type: ignore[arg-type]


class Cluster:
    """A namespace for each of `services`, whose `current.manifest` is its HPA."""

    def __init__(
        self,
        folder: Path,
        stack: ExitStack,
        services: Mapping[str, Service],
        sync: int,
        scrape: int,
    ) -> None:
        self.folder, self.stack, self.services, self.sync = folder, stack, services, sync
        self.kube, self.policy_port = ControlPlane(folder, stack), free_port()
        self.kubelets, ports = dict[str, Kubelet](), [self.policy_port]
        for namespace, service in services.items():
            self.kube.namespace(namespace)
            count = service.replicas.initial or 1
            self.kube.deployment(namespace, service.name, count, nodeName="node")
            self.kubelets[namespace] = stack.enter_context(Kubelet(self.kube, namespace, service))
            self.kubelets[namespace].startup = min(service.startup, 2)  # for the first pods
            server = start_http_server(0, "127.0.0.1", self.kubelets[namespace].registry)[0]
            stack.callback(server.shutdown)
            ports.append(server.server_port)

        targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        job = {"job_name": "testbed", "scrape_interval": f"{scrape}s", "static_configs": targets}
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        address = f"127.0.0.1:{free_port()}"
        stack.enter_context(Program(folder, "prometheus", f"--web.listen-address={address}"))
        self.prometheus = Prometheus(f"http://{address}")
        self._cpu: dict[str, list[tuple[float, dict[str, float]]]] = {x: [] for x in services}
        stack.enter_context(metrics_api(self.kube, self._pod_metrics, self._external_metrics))
        controllers = "deployment,replicaset,horizontalpodautoscaling"
        period = f"--horizontal-pod-autoscaler-sync-period={sync}s"
        stack.enter_context(self.kube.controllers(controllers, period))
        wait_for(self._has_first_pods, "the first pods")
        for namespace, service in services.items():
            self.kubelets[namespace].startup = service.startup

    def create_hpas(self) -> None:
        for namespace, service in self.services.items():
            assert service.current
            self.kube.apply(service.current.manifest or {}, namespace)

    def replicas(self, namespace: str) -> int:
        return self.kube.replicas(namespace, self.services[namespace].name)

    def install(self, namespace: str, values: Path) -> list[str]:
        """Install the chart. Returns its container's arguments."""
        flags = ["--kubeconfig", self.kube.kubeconfig, "-n", namespace, "-f", values]
        flags += ["--set", f"image=none,prometheus.url={self.prometheus.url}"]
        flags += ["--set", f"port={self.policy_port}"]
        flags += ["--set", "serviceMonitor.enabled=false,alerts.enabled=false"]
        helm("install", "scaleenv", CHART, *flags)
        self.token = self.folder / "token"
        self.token.write_text(self.kube.token_of(namespace, "scaleenv"))
        made = self.kube.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/scaleenv")
        return made["spec"]["template"]["spec"]["containers"][0]["args"]

    def start_policy(self, arguments: list[str], mount: Path) -> Program:
        """As the chart's container would be, with its service account's token, but on loopback."""
        kubeconfig = self.kube.write_kubeconfig("policy", tokenFile=str(self.token))
        own = [one.replace("/policy", str(mount)) for one in arguments]
        own = [one for one in own if not one.startswith(("--host", "--context"))]
        main = "from scaleenv_agents.cli import main; main()"
        where = ("--kubeconfig", kubeconfig, "--context", CONTEXT)
        (folder := self.folder / "policy").mkdir(exist_ok=True)
        return self.stack.enter_context(Program(folder, sys.executable, "-c", main, *own, *where))

    def desired(self, namespace: str) -> int | None:
        answer = self.prometheus.query(f'max({METRIC}{{workload_namespace="{namespace}"}})')
        return int(answer[0].values[-1]) if answer else None

    def _has_first_pods(self) -> bool:
        return all(len(own.ready()) == self.replicas(x) for x, own in self.kubelets.items())

    def _external_metrics(self, namespace: str) -> list[Object]:
        """What prometheus-adapter answers under the manual's rule."""
        count, item = self.desired(namespace), {"metricName": METRIC, "metricLabels": {}}
        item["timestamp"] = stamp(time.time())
        return [] if count is None else [item | {"value": str(count)}]

    def _pod_metrics(self, namespace: str) -> list[Object]:
        """As metrics-server does: the CPU between its own last two readings of the kubelet."""
        readings, now = self._cpu[namespace], time.time()
        pods = self.kubelets[namespace].pods.copy().values()
        readings.append((now, {pod.name: pod.busy for pod in pods}))
        while len(readings) > 2 and now - readings[1][0] > 0.8 * self.sync:
            del readings[0]
        (then, before), items = readings[0], list[Any]()
        for name, busy in readings[-1][1].items():
            if name in before and now - then > self.sync / 2:
                usage = {"cpu": f"{1000 * (busy - before[name]) / (now - then):.0f}m"}
                item = {"metadata": {"name": name}, "timestamp": stamp(now)}
                item["window"] = f"{now - then:.0f}s"
                items.append(item | {"containers": [{"name": "app", "usage": usage}]})
        return items


def write_trial(files: Mapping[str, str], folder: Path) -> Path:
    """A verdict's files, side by side. Returns the chart's values."""
    folder.mkdir()
    for name, text in files.items():
        (folder / Path(name).name).write_text(text)
    return folder / "values.yaml"
