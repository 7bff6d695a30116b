"""The one console for progress and summaries. It writes to standard error and shows text as given, never as markup."""

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar(*columns: ProgressColumn, show: bool = True) -> Progress:
    """A bar with each task's description, its share done, any further `columns` and the time left."""
    description = TextColumn("{task.description}", markup=False)
    parts = (description, BarColumn(), TaskProgressColumn(), *columns, TimeRemainingColumn())
    return Progress(*parts, console=console, disable=not show)


def counted(number: int, noun: str) -> str:
    """Such as `1 track` or `12 tracks`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
