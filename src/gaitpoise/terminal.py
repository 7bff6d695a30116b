"""The one console for progress and summaries. It writes to standard error and shows text as given, never as markup."""

import re
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(plain_lines(text), **options)


console = _PlainConsole(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar(*columns: ProgressColumn, show: bool = True) -> Progress:
    """A bar with each task's description, its share done, any further `columns` and the time left."""
    description = TextColumn("{task.description}", markup=False)
    parts = (description, BarColumn(), TaskProgressColumn(), *columns, TimeRemainingColumn())
    return Progress(*parts, console=console, disable=not show, auto_refresh=console.is_terminal)


def skipped(error: Exception) -> None:
    console.print(f"Skipped: {error}")


def plain(text: str) -> str:
    """On one line, without control characters, and without the undecodable bytes that a file's name can hold."""
    return re.sub(r"[\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))


def plain_lines(text: str) -> str:
    return "\n".join(map(plain, text.split("\n")))


def counted(number: int, noun: str) -> str:
    """Such as `1 track` or `12 tracks`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
