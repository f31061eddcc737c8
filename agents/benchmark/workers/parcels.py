"""A job with every file that it reads, for a machine that shares no file system with ours."""

import json
import os
import re
import sys
from contextlib import chdir
from dataclasses import dataclass, replace
from importlib import invalidate_caches
from pathlib import Path
from tempfile import TemporaryDirectory

from scaleenv.plugins import sources_of

from ...core.files import files_in
from ...core.identity import installation
from .jobs import Job, Outcome, perform


@dataclass(frozen=True)
class Parcel:
    job: Job
    paths: list[str]  # absolute; their contents travel beside the parcel
    working_folder: str
    import_roots: list[str]
    installation: dict[str, str]


def pack(job: Job) -> Parcel:
    sources = [sources_of(reference) for reference in job.code]
    files = [file for name in job.inputs for file in files_in(Path(name))]
    files += [file for _, own in sources for file in own]
    roots = [str(root) for root, _ in sources if root]
    paths = sorted({os.path.abspath(file) for file in files})  # noqa: PTH100 (links stay as named)
    return Parcel(job, paths, str(Path.cwd()), roots, installation())


def perform_parcel(parcel: Parcel, *contents: bytes) -> Outcome:
    """Runs the job in a copy of those parts of the sender's file system."""
    if others := [k for k, own in installation().items() if parcel.installation.get(k) != own]:
        return Outcome(error=f"a node has another version of {', '.join(others)} than this machine")
    with TemporaryDirectory(prefix="scaleenv-") as name:
        root = str(Path(name).resolve())
        Path(root + parcel.working_folder).mkdir(parents=True, exist_ok=True)
        for path, content in zip(parcel.paths, contents, strict=True):
            Path(root + path).parent.mkdir(parents=True, exist_ok=True)
            Path(root + path).write_bytes(content)
        search_path = sys.path.copy()
        sys.path[:0] = [root + folder for folder in parcel.import_roots]
        invalidate_caches()
        try:
            with chdir(root + parcel.working_folder):
                outcome = perform(_moved(parcel.job, root))
        finally:
            sys.path[:] = search_path
            _forget_modules(root)
    return _moved_back(outcome, root)


def _moved(job: Job, root: str) -> Job:
    absolute = [Path(name) for name in job.inputs if Path(name).is_absolute()]
    if not absolute:
        return job
    # A path is a whole value or a part of an agent's name. A scenario may name a file's folder.
    spelt = [json.dumps(str(path))[1:-1] for path in absolute]
    spelt += [json.dumps(str(folder))[1:] for path in absolute for folder in path.parents[:-1]]
    pattern = f'(?<=["+=])(?:{"|".join(map(re.escape, spelt))})'
    text = re.sub(pattern, lambda found: root + found[0], json.dumps(job.arguments))
    return replace(job, arguments=json.loads(text))


def _moved_back(outcome: Outcome, root: str) -> Outcome:
    files = {
        name: content.replace(root.encode(), b"") if name.endswith((".json", ".yaml")) else content
        for name, content in outcome.files.items()
    }
    value = json.loads(json.dumps(outcome.value).replace(root, ""))
    texts = (text.replace(root, "") for text in (outcome.error, outcome.traceback))
    return Outcome(value, files, outcome.cpu_seconds, *texts)


def _forget_modules(root: str) -> None:
    """The next job may bring others of the same names."""
    for name, module in list(sys.modules.items()):
        own = getattr(module, "__dict__", {})
        if root in f"{own.get('__file__')} {own.get('__path__')}":
            del sys.modules[name]
