"""A context's server and login, read afresh whenever they may have been rotated."""

import base64
import json
import math
import os
import subprocess
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from kubernetes import client, config
from kubernetes.config.kube_config import KUBE_CONFIG_DEFAULT_LOCATION, KubeConfigMerger

from scaleenv import InputError

IN_CLUSTER = "in-cluster"  # as a context: the service account of the pod that this runs in
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


class Login(NamedTuple):
    settings: Any
    pool: Any
    expires: float  # seconds since 1970


def log_in(context: str, kubeconfig: Path | None, timeout: float) -> Login:
    settings, file = client.Configuration(), str(kubeconfig) if kubeconfig else None
    expires = math.inf
    try:
        if context == IN_CLUSTER and not file:
            config.load_incluster_config(settings)
        else:
            merged = KubeConfigMerger(file or KUBE_CONFIG_DEFAULT_LOCATION).config
            if merged is None:
                raise config.ConfigException(f"{file or 'the kubeconfig'} is not there")
            expires = _run_plugin(merged, context, timeout)
            loader = config.kube_config.KubeConfigLoader(merged, context, config_base_path=None)
            loader.load_and_set(settings)
    except config.ConfigException as error:
        raise InputError(f"--context {context}: {error}") from None
    except Exception as error:  # the parser's own message would quote the file, tokens and all
        raise InputError(
            f"{file or 'kubeconfig'}: cannot be read ({type(error).__name__})"
        ) from None
    if urlsplit(settings.host).hostname in ("localhost", "127.0.0.1", "::1"):
        settings.proxy = None  # as with kubectl
    return Login(settings, client.ApiClient(settings).rest_client.pool_manager, expires)


def _run_plugin(merged: Any, context: str, timeout: float) -> float:
    """Put an exec plugin's answer in its place, since the client would wait for it for ever.

    Returns when the answer expires.
    """
    names = merged["contexts"].get_with_name(context)["context"]
    users = merged.safe_get("users") and merged["users"]
    entry = users and users.get_with_name(names.safe_get("user"), safe=True)
    user = entry and entry.safe_get("user")
    if not (user and (plugin := user.pop("exec", None))) or user.keys() & {"token", "tokenFile"}:
        return math.inf
    spec: dict[str, Any] = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        cluster = merged["clusters"].get_with_name(names["cluster"])["cluster"].value
        extensions = {one["name"]: one["extension"] for one in cluster.get("extensions") or ()}
        spec["cluster"] = cluster | {"config": extensions.get(_PLUGIN_EXTENSION)}
    info = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {one["name"]: one["value"] for one in plugin.get("env") or ()}
    try:
        answer = subprocess.run(
            [plugin["command"], *(plugin.get("args") or ())],
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": json.dumps(info, default=str)},
            cwd=Path(entry.path).parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=timeout,
            check=True,
        )
        status = json.loads(answer.stdout)["status"]
    except (OSError, ValueError, KeyError, subprocess.SubprocessError) as error:
        # Neither its arguments nor its output are quoted, since they may hold a secret.
        cause = getattr(error, "strerror", None) or "it gave no credential"
        if isinstance(error, subprocess.TimeoutExpired):
            cause = f"no answer within {timeout:g} s"
        raise config.ConfigException(f"its plugin {plugin['command']}: {cause}") from None
    if status.get("token"):
        user["token"] = status["token"]
    for theirs, ours in (("clientCertificateData", "certificate"), ("clientKeyData", "key")):
        if status.get(theirs):
            user[f"client-{ours}-data"] = base64.b64encode(status[theirs].encode()).decode()
    stamp = status.get("expirationTimestamp")
    return datetime.fromisoformat(stamp).timestamp() if stamp else math.inf
