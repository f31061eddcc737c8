"""`scaleenv live` as a user runs it: a process of its own, whose log is read as it grows."""

import json
import sys

from benchmarks.programs import PATIENCE, Program
from benchmarks.testbed.control_plane import CONTEXT


class Command(Program):
    def __init__(self, folder, kubeconfig, *arguments):
        main = "from scaleenv_agents.cli import main; main()"
        where = ("--kubeconfig", kubeconfig, "--context", CONTEXT)
        super().__init__(folder, sys.executable, "-c", main, "live", *arguments, *where)

    def lines(self):
        whole = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole if line.startswith("{")]

    def next_lines(self, count, condition, what):
        """The first `count` lines from now on that meet the condition."""
        seen = len(self.lines())

        def found():
            lines = list(filter(condition, self.lines()[seen:]))
            return lines[:count] if len(lines) >= count else None

        return self.wait_for(found, what)

    def terminate(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)
