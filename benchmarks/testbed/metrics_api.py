"""The resource and external metrics APIs, answered by a function, behind the real API server."""

import json
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from scaleenv_agents.operate.live.api import Object

from ..programs import wait_for
from .control_plane import ControlPlane

Items = Callable[[str], list[Object]]  # of a namespace

_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
_LISTS = {"metrics.k8s.io": "PodMetricsList", "external.metrics.k8s.io": "ExternalMetricValueList"}


class _Handler(BaseHTTPRequestHandler):
    server: Any
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self) -> None:
        with suppress(OSError):  # the controller was stopped while it waited
            super().handle()

    def do_GET(self) -> None:
        status, content = 200, Object()
        match urlsplit(self.path).path.split("/")[2:]:
            case [group, "v1beta1"]:
                content = {"kind": "APIResourceList", "apiVersion": "v1", "resources": []}
                content["groupVersion"] = f"{group}/v1beta1"
            case [group, "v1beta1", "namespaces", namespace, _]:
                content = {"kind": _LISTS[group], "apiVersion": f"{group}/v1beta1"}
                content["items"] = self.server.items[group](namespace)
            case _:
                status = 404
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    items: dict[str, Items]


@contextmanager
def metrics_api(
    kube: ControlPlane, of_pods: Items, external: Items | None = None
) -> Iterator[None]:
    """The HPA's sync waits for each answer. Without `external`, one function gives both."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(kube.certificate, kube.key)
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.socket = tls.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        server.items = dict(zip(_LISTS, (of_pods, external or of_pods), strict=True))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            _register(kube, server.server_port)
            yield
        finally:
            server.shutdown()


def _register(kube: ControlPlane, port: int) -> None:
    namespace = kube.namespace()
    spec: Object = {"type": "ExternalName", "externalName": "localhost"}
    path = f"/api/v1/namespaces/{namespace}/services"
    kube.create(path, {"metadata": {"name": "metrics"}, "spec": spec})
    for group in _LISTS:
        spec = {"group": group, "version": "v1beta1", "insecureSkipTLSVerify": True}
        spec |= {"groupPriorityMinimum": 100, "versionPriority": 100}
        spec["service"] = {"namespace": namespace, "name": "metrics", "port": port}
        kube.create(_SERVICES, {"metadata": {"name": f"v1beta1.{group}"}, "spec": spec})

    def is_available(group: str) -> bool:
        status = kube.get(f"{_SERVICES}/v1beta1.{group}")["status"]
        return any(condition["status"] == "True" for condition in status.get("conditions", ()))

    wait_for(lambda: all(map(is_available, _LISTS)), "the metrics API")
