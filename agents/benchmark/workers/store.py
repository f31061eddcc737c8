"""Finished jobs' answers, a file for each, named by a hash of the question."""

import json
from pathlib import Path
from typing import Any

from ...core.files import make_folder, write_text
from ...core.identity import installation
from .jobs import Outcome

FORMAT_VERSION = 1


class Store:
    def __init__(self, folder: Path, any_version: bool = False) -> None:
        """With `any_version`, what another installation computed counts too."""
        self.folder, self.any_version = folder, any_version
        self.from_other_versions: set[str] = set()

    def get(self, key: str) -> dict[str, Any] | None:
        """None also for a file that is damaged or of another format, which is then made again."""
        try:
            kept = json.loads((self.folder / f"{key}.json").read_bytes())
            if kept["format_version"] != FORMAT_VERSION:
                return None
            if kept["installation"] != installation():
                if not self.any_version:
                    return None
                self.from_other_versions.add(key)
            return dict(kept["value"])
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def put(self, key: str, title: str, value: dict[str, Any]) -> None:
        make_folder(self.folder)
        about = {"format_version": FORMAT_VERSION, "title": title, "installation": installation()}
        write_text(self.folder / f"{key}.json", json.dumps(about | {"value": value}) + "\n")
        (self.folder / f"{key}.log").unlink(missing_ok=True)

    def put_failure(self, key: str, title: str, outcome: Outcome) -> str:
        """Returns what to tell the user. A failure is not an answer, so it is tried again."""
        make_folder(self.folder)
        log = self.folder / f"{key}.log"
        write_text(log, f"{title}\n{outcome.traceback or outcome.error}\n")
        return f"{title} failed: {' '.join(outcome.error.split())[:400]} (see {log})"
