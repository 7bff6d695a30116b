"""A report, and the folder that it is written to."""

import csv
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from rich.console import Console

from gaitpoise import __version__
from gaitpoise.evaluation.blocks import Block, Table, text
from gaitpoise.store.folder import Record, workspace

Line = Mapping[str, str | int | float | None]

COLUMNS = ("method", "occluder", "duration", "severity", "condition", "metric", "value")
"""The columns that `results.csv` always starts with."""


class ReportRecord(Record):
    file_name = "gaitpoise-report.json"

    facts: dict[str, str] = {}


@dataclass(frozen=True)
class Report:
    title: str
    facts: Mapping[str, str]
    """What was measured, and with which models and settings."""
    results: Sequence[Line]
    """One figure each, by `COLUMNS` and any further keys. Absent keys are empty cells."""
    summary: Sequence[Table]
    """The main tables, which also go to the terminal and to `tables.tex`."""
    sections: Mapping[str, Sequence[Block]] = field(default_factory=dict)
    """The rest of the page, by heading."""
    warnings: Sequence[str] = ()
    listings: Mapping[str, Sequence[Line]] = field(default_factory=dict)
    """Further CSV files, by name."""

    def write(self, folder: str | Path) -> None:
        """Replace an earlier report in `folder`, and leave every other file alone."""
        folder = Path(folder)
        pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
        pages.filters["text"] = text
        page = pages.get_template("report.html.jinja").render(report=self, version=__version__)
        with workspace(folder, "report") as staging:
            (staging / "report.html").write_text(page, encoding="utf-8")
            (staging / "tables.tex").write_text("\n".join(table.latex() for table in self.summary), encoding="utf-8")
            _write_csv(staging / "results.csv", self.results, COLUMNS)
            for name, lines in self.listings.items():
                if lines:
                    _write_csv(staging / name, lines)
            ReportRecord(facts=dict(self.facts)).publish(staging, folder)

    def print(self) -> None:
        """Show the facts, the main tables and the warnings on standard output."""
        console = Console(markup=False, highlight=False, emoji=False)
        if not console.is_terminal:
            console.width = 200
        for name, fact in self.facts.items():
            console.print(text(f"{name}: {fact}"), soft_wrap=True)
        for table in self.summary:
            console.print(f"\n{text(table.title)}", style="bold")
            console.print(table.terminal())
        for warning in self.warnings:
            console.print(text(f"Warning: {warning}"), style="yellow", soft_wrap=True)


def _write_csv(path: Path, lines: Sequence[Line], first: Sequence[str] = ()) -> None:
    columns = dict.fromkeys([*first, *(key for line in lines for key in line)])
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: _csv_cell(value) for key, value in line.items()} for line in lines)


def _csv_cell(value: str | int | float | None) -> str | int | float | None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(value, str):
        return f"'{text(value)}" if value.lstrip().startswith(("=", "+", "-", "@")) else text(value)
    if value is None or math.isnan(value):
        return None
    return value if isinstance(value, int) else round(float(value), 6)
