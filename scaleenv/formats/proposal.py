"""An edited autoscaler as a diff, as files and as commands: the way there, and the way back."""

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from pathlib import Path
from typing import Any

import yaml

from ..scenario.autoscale import Service
from ..scenario.current import Current

AFTER, BEFORE = "hpa.yaml", "hpa-before.yaml"


@dataclass
class Proposal:
    diff: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    apply: list[str] = field(default_factory=list)
    undo: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def propose(
    today: Sequence[Service], new: Sequence[Service], folder: Path, prefix: str = ""
) -> Proposal:
    """`folder` is where the files will lie, with `prefix` before their names."""
    proposal, whole, remarks = Proposal(), list[Any](), []
    for service, changed in zip(today, new, strict=True):
        old, own = service.current, changed.current
        if not (old and own) or old == own:
            continue
        before, after = (_text(_object(one)).splitlines() for one in (old, own))
        target = _target(old) or [f"`current` of {service.name}"]
        name = " ".join(target)
        proposal.diff += unified_diff(
            before, after, f"{name} (today)", f"{name} (proposed)", lineterm=""
        )
        if not _target(old):
            remarks.append(f"The scenario has no manifest for {service.name}: change it by hand.")
            continue
        remarks.append(
            "If Helm, Argo CD or the like owns it, make the change there, or it will be undone."
        )
        if "-n" not in target:
            remarks.append("Your manifest names no namespace, so add -n NAMESPACE.")
        if old.manifest and not old.withholds:
            whole.append((own.manifest, old.manifest))
        elif own.manifest and not old.manifest:
            whole.append((own.manifest, None))
            proposal.undo += [shlex.join(["kubectl", "delete", *_target(own)]), _command(old, old)]
        else:
            proposal.apply.append(_command(old, own))
            proposal.undo.append(_command(own, old))
    if whole:
        commands = (proposal.apply, proposal.undo)
        for name, own_commands, *objects in zip((AFTER, BEFORE), commands, *whole, strict=True):
            if text := "---\n".join(map(_text, filter(None, objects))):
                proposal.files[prefix + name], path = text, folder / (prefix + name)
                own_commands.insert(0, shlex.join(["kubectl", "apply", "-f", str(path)]))
    proposal.remarks = list(dict.fromkeys(remarks))
    return proposal


def _object(own: Current) -> dict[str, Any]:
    if own.manifest:
        return own.manifest
    if own.replicas is not None:
        return {"spec": {"replicas": own.replicas}}
    return own.model_dump(mode="json", exclude_defaults=True)


def _text(content: Any) -> str:
    return yaml.safe_dump(content, sort_keys=False, width=10**6)


def _target(own: Current) -> list[str]:
    """How kubectl names the object. Nothing, if the scenario was written by hand."""
    if own.manifest:
        metadata = own.manifest.get("metadata") or {}
        kind, name, namespace = (
            own.manifest["kind"],
            metadata.get("name"),
            metadata.get("namespace"),
        )
    elif own.workload and own.replicas is not None:
        (kind, name), namespace = own.workload.split("/")[-2:], own.namespace
    else:
        return []
    return [f"{kind.lower()}/{name}", *(["-n", str(namespace)] if namespace else [])]


def _command(old: Current, new: Current) -> str:
    """For a fixed count, or for an object whose passwords a file of ours would overwrite."""
    if not old.manifest:
        return shlex.join(["kubectl", "scale", *_target(old), f"--replicas={new.replicas}"])
    patch = json.dumps(list(_operations(old.manifest, new.manifest, "")), separators=(",", ":"))
    return shlex.join(["kubectl", "patch", *_target(old), "--type=json", "-p", patch])


def _operations(old: Any, new: Any, path: str) -> Iterator[dict[str, Any]]:
    """A JSON patch. Edits change a list's length only at its end, and no key with a slash."""
    if isinstance(old, dict) and isinstance(new, dict):
        yield from ({"op": "remove", "path": f"{path}/{key}"} for key in old if key not in new)
        for key in new:
            yield from _operations(old.get(key), new[key], f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list):
        for place, pair in enumerate(zip(old, new, strict=False)):
            yield from _operations(*pair, f"{path}/{place}")
        yield from ({"op": "add", "path": f"{path}/-", "value": one} for one in new[len(old) :])
        yield from ({"op": "remove", "path": f"{path}/{len(new)}"} for _ in old[len(new) :])
    elif old != new:
        yield {"op": "add", "path": path, "value": new}
