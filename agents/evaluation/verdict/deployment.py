"""What a trial of a policy needs: the chart's values, the policy's files and the edited HPA."""

import shlex
from pathlib import Path
from typing import Any

import yaml

from scaleenv.envs.playback import Settings
from scaleenv.formats.following import prometheus_of, workload_of
from scaleenv.formats.proposal import AFTER, BEFORE, Proposal, propose
from scaleenv.scenario.load import FunctionLoad, TraceLoad
from scaleenv.scenario.units import HOUR
from scaleenv.workloads.replay import read_load, without_traces, zone_of

from ...core.runs import RECORD, SCENARIO, WEIGHTS, read_run
from ...learning.pretraining.shipped import PRETRAINED
from ..recipes import without_late_weight

_FOLDER, _VALUES = "trial/", "values.yaml"
FILES = [_FOLDER + name for name in (AFTER, BEFORE, SCENARIO, _VALUES)]
_RELEASE, _MOUNT = "scaleenv", "/policy"


def deployment(whole: Any, hpas: Settings, source: str, folder: Path) -> Proposal:
    """`source` names the policy, and `hpas` are the services, each `following` it."""
    trial = propose(whole.services, hpas, folder, _FOLDER)
    scenario = whole.application() if whole.task == "cluster" else whole
    agent = without_late_weight(source)[0]
    is_run = agent != PRETRAINED and (Path(agent).expanduser() / RECORD).is_file()
    (first, *_), workloads = hpas, [workload_of(service) for service in hpas]
    assert first.current
    values = {
        "agent": source.replace(agent, _MOUNT, 1) if is_run else source,
        "prometheus": {"url": prometheus_of(first.current)},
        "timezone": zone_of(scenario) or _fixed_zone(scenario),
        "targets": [
            {"service": service.name, "namespace": namespace, "kind": kind.lower(), "name": name}
            for service, (namespace, kind, name) in zip(hpas, workloads, strict=True)
        ],
    }
    trial.files[_FOLDER + _VALUES] = yaml.safe_dump(values, sort_keys=False)
    trial.files[_FOLDER + SCENARIO] = without_traces(scenario).to_yaml()

    here, where = folder / _FOLDER, ["-n", workloads[0][0]] * bool(workloads[0][0])
    files = [here / SCENARIO, *[Path(agent).expanduser() / x for x in (RECORD, WEIGHTS)] * is_run]
    config = ["configmap", f"{_RELEASE}-policy", *where]
    install = ["helm", "install", _RELEASE, "chart", *where, "-f", str(here / _VALUES)]
    trial.apply[:0] = [
        shlex.join(["kubectl", "create", *config, *(f"--from-file={file}" for file in files)]),
        shlex.join([*install, "--set", "image=IMAGE"]),
    ]
    trial.undo += [
        shlex.join(["helm", "uninstall", _RELEASE, *where]),
        shlex.join(["kubectl", "delete", *config]),
    ]
    trial.remarks.append(
        "`chart` is in scaleenv's folder, and IMAGE is built from its Dockerfile. Check the "
        "address of Prometheus in these files. An HPA needs a metrics adapter: see docs/live.md."
    )
    code = [agent] if not is_run else read_run(Path(agent).expanduser()).settings.code
    if code := [name for name in code if name != PRETRAINED] + [
        x.function for x in scenario.loads() if isinstance(x, FunctionLoad)
    ]:
        trial.remarks.append(
            f"The image needs {', '.join(code)}, and the chart `extraArgs: [--allow-code]`."
        )
    return trial


def _fixed_zone(scenario: Any) -> str:
    """That of the traces' own stamps, to the hour. These zones' names have the sign reversed."""
    offsets = (read_load(x).utc_offset for x in scenario.loads() if isinstance(x, TraceLoad))
    hours = round((next(offsets, None) or 0) / HOUR)
    return f"Etc/GMT{-hours:+}" if hours else "UTC"
