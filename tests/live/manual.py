"""The manifests in the manual, so that what users copy is what was tested."""

import re
from pathlib import Path

import yaml

from benchmarks.programs import wait_for
from benchmarks.testbed.control_plane import CONTEXT
from scaleenv_agents.operate.live.api import Api

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "docs/live.md").read_text()
BLOCKS = [
    block
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
    if "apiVersion" in block
]
OBJECTS = [one for block in BLOCKS for one in yaml.safe_load_all(block)]


def printed(kind):
    (one,) = (one for one in OBJECTS if one["kind"] == kind)
    return one


def kubeconfig_of(kube, name):
    """Creates the manual's objects of that name. The kubeconfig has their rights and no others."""
    for one in OBJECTS:
        if one.get("metadata", {}).get("name", "").startswith(name):
            kube.apply(one)
            if one["kind"] == "ServiceAccount":
                namespace = one["metadata"]["namespace"]
    kubeconfig = kube.write_kubeconfig(name, token=kube.token_of(namespace, name))
    review = {"spec": {"resourceAttributes": {"namespace": namespace, "resource": "pods"}}}
    review["spec"]["resourceAttributes"]["verb"] = "list"
    api, path = Api(CONTEXT, kubeconfig), "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    wait_for(lambda: api.request("POST", path, review)["status"]["allowed"], "the role to count")
    return kubeconfig
