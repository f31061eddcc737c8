"""A real etcd and kube-apiserver on loopback, and the controllers to start beside them."""

import json
import secrets
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from scaleenv_agents.operate.live.api import Api, ApiError, Object

from ..programs import Program, free_port, wait_for

NODES, CONTEXT = "/api/v1/nodes", "test"


def pods_in(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods"


def deployments_in(namespace: str) -> str:
    return f"/apis/apps/v1/namespaces/{namespace}/deployments"


def hpas_in(namespace: str) -> str:
    return f"/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers"


def stamp(epoch: float) -> str:
    return datetime.fromtimestamp(int(epoch), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class ControlPlane:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self.port, token = folder, free_port(), secrets.token_hex()
        self.certificate, self.key = folder / "tls.crt", folder / "tls.key"
        making = "openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -days 2"
        names = "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
        subprocess.run(f"{making} {names}".split(), cwd=folder, check=True, capture_output=True)
        (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        self.kubeconfig = self.write_kubeconfig("admin", token=token)
        self.api = Api(CONTEXT, self.kubeconfig)

        store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        etcd = Program(
            folder, "etcd", "--data-dir=etcd", "--unsafe-no-fsync",
            f"--listen-client-urls={store}", f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )  # fmt: skip
        stack.enter_context(etcd)
        etcd.wait_for(lambda: build_opener(ProxyHandler({})).open(f"{store}/health").read(), "etcd")
        self.server = Program(
            folder, "kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1",
            f"--secure-port={self.port}", "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.0.100.0/24",
            "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--anonymous-auth=false",
            "--service-account-issuer=https://localhost", "--service-account-key-file=tls.key",
            "--service-account-signing-key-file=tls.key",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,"
            "DefaultTolerationSeconds",
        )  # fmt: skip
        stack.enter_context(self.server)
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        def is_ready() -> bool:
            try:
                self.api.request("GET", "/readyz")
            except ApiError as error:
                return "not from Kubernetes" in str(error)  # its `ok` is no JSON
            return False

        self.server.wait_for(is_ready, "the API server")

    def write_kubeconfig(self, user: str, **login: Any) -> Path:
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.certificate),
        }
        content = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": login}],
            "contexts": [{"name": CONTEXT, "context": {"cluster": "test", "user": user}}],
            "current-context": CONTEXT,
        }
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(json.dumps(content))
        return path

    def controllers(self, names: str, *flags: str) -> Program:
        return Program(
            self.folder, "kube-controller-manager", f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0", "--bind-address=127.0.0.1", "--leader-elect=false",
            "--kube-api-qps=500", "--kube-api-burst=1000", f"--controllers={names}", *flags,
        )  # fmt: skip

    def scheduler(self, **settings: Any) -> Program:
        content = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 1000, "burst": 2000},
            "leaderElection": {"leaderElect": False},
        }
        (self.folder / "scheduler.json").write_text(json.dumps(settings | content))
        (self.folder / "kube-scheduler.log").unlink(missing_ok=True)
        return Program(
            self.folder, "kube-scheduler", "--config=scheduler.json", "--secure-port=0",
            "--bind-address=127.0.0.1", "--vmodule=schedule_one=10", "--logging-format=text",
        )  # fmt: skip

    def get(self, path: str, **query: Any) -> Object:
        return self.api.request("GET", path, **query)

    def create(self, path: str, content: Object) -> Object:
        return self.api.request("POST", path, content)

    def patch(self, path: str, content: Object) -> Object:
        return self.api.request("PATCH", path, content)

    def apply(self, one: Object, namespace: str = "default") -> Object:
        """Create a manifest's object. Unknown fields are refused, as kubectl has them."""
        root = "/api/v1" if one["apiVersion"] == "v1" else f"/apis/{one['apiVersion']}"
        kind = next(x for x in self.get(root)["resources"] if x["kind"] == one["kind"])
        scope = f"/namespaces/{one['metadata'].get('namespace', namespace)}" * kind["namespaced"]
        path = f"{root}{scope}/{kind['name']}"
        return self.api.request("POST", path, one, fieldValidation="Strict")

    def token_of(self, namespace: str, account: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.create(path, {})["status"]["token"]

    def delete(self, path: str) -> None:
        self.api.request("DELETE", path, {"gracePeriodSeconds": 0})

    def namespace(self, name: str | None = None) -> str:
        name = name or f"test-{secrets.token_hex(4)}"
        self.create("/api/v1/namespaces", {"metadata": {"name": name}})
        return name

    def deployment(
        self, namespace: str, name: str, replicas: int, cpu: str = "1", **pod_spec: Any
    ) -> Object:
        container = {"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}}}
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container]} | pod_spec}
        spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
        return self.create(deployments_in(namespace), {"metadata": {"name": name}, "spec": spec})

    def replicas(self, namespace: str, name: str) -> int:
        return self.get(f"{deployments_in(namespace)}/{name}")["spec"]["replicas"]

    def pod(self, namespace: str, name: str, labels: Object, cpu: str = "1", **spec: Any) -> Object:
        container = {"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}}}
        content: Object = {
            "metadata": {"name": name, "labels": labels},
            "spec": {"containers": [container]},
        }
        content["spec"] |= spec
        return self.create(pods_in(namespace), content)

    def set_status(
        self,
        namespace: str,
        name: str,
        ready: object,
        started: float,
        changed: float | None = None,
        phase: str = "Running",
    ) -> None:
        condition = {"type": "Ready", "status": str(ready)}
        condition["lastTransitionTime"] = stamp(started if changed is None else changed)
        status = {"phase": phase, "startTime": stamp(started), "conditions": [condition]}
        self.patch(f"{pods_in(namespace)}/{name}/status", {"status": status})

    def fate(self, namespace: str, name: str) -> Object:
        """The pod, once the scheduler has bound or refused it."""

        def decided() -> Object | None:
            pod = self.get(f"{pods_in(namespace)}/{name}")
            return pod if pod["spec"].get("nodeName") or pod["status"].get("conditions") else None

        return wait_for(decided, f"the scheduler to decide on {name}", pause=0.003)
