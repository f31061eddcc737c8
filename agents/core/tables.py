"""A table of text, for the terminal, Markdown or LaTeX."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tabulate import LATEX_ESCAPE_RULES, tabulate

from .terminal import print_table

_FLOAT = r"""\begin{table}
\centering
\caption{%s}
\label{tab:%s}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
%s}
\end{table}
"""
# What tabulate leaves. A row that starts with [ or * would be read as an option of \\.
_LATEX = {"±": r"$\pm$", r"\|": r"\textbar{}", r"(?<![^ \[])-(?=\d)": "$-$", r"^(?= *[\[*])": "{}"}


class Table(NamedTuple):
    name: str
    caption: str
    rows: list[list[str]]  # the first is the header
    labels: int = 1  # columns of text, before those of numbers

    def show(self) -> None:
        print(f"\n{self.caption}")
        print_table(self.rows, right=range(self.labels, len(self.rows[0])))

    def markdown(self) -> str:
        return f"{_markdown(self.caption)}\n\n{self._tabulated('pipe', _markdown)}\n"

    def latex(self) -> str:
        caption = "".join(LATEX_ESCAPE_RULES.get(one, one) for one in _one_line(self.caption))
        label = re.sub(r"[^A-Za-z0-9]+", "-", self.name)
        text = _FLOAT % (caption, label, self._tabulated("latex_booktabs", _one_line))
        for pattern, command in _LATEX.items():
            text = re.sub(pattern, command.replace("\\", r"\\"), text, flags=re.MULTILINE)
        return text

    def _tabulated(self, form: str, spell: Callable[[str], str]) -> str:
        header, *rows = [[*map(spell, row)] for row in self.rows]
        sides = ["left"] * self.labels + ["right"] * (len(header) - self.labels)
        return tabulate(rows, header, form, disable_numparse=True, colalign=sides if rows else None)


def as_markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    bullets = "".join(f"- {_markdown(note)}\n" for note in notes)
    return "\n".join(filter(None, [*(table.markdown() for table in tables), bullets]))


def as_latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    needs = r"Needs \usepackage{booktabs,graphicx}."
    comments = "".join(f"% {_one_line(note)}\n" for note in (needs, *notes))
    return "\n".join([comments, *(table.latex() for table in tables)])


def _markdown(text: str) -> str:
    return re.sub(r"([\\|*<`]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", _one_line(text))


def _one_line(text: str) -> str:
    return " ".join(text.split())
