"""What a report is made of: tables, curves and pictures. All text is plain, and each format escapes it."""

import base64
import io
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import rich.box
import rich.table
from PIL import Image

from gaitpoise.terminal import plain


class Estimate(NamedTuple):
    """A figure with its confidence interval."""

    value: float
    low: float
    high: float


Cell = str | int | float | Estimate | None

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


def text(cell: Cell) -> str:
    """A cell on one line, without control characters. A missing figure is a dash."""
    if isinstance(cell, Estimate):
        return text(cell.value) + ("" if math.isnan(cell.low) else f" ({cell.low:.1f} to {cell.high:.1f})")
    if cell is None or isinstance(cell, float | np.floating):
        return "-" if cell is None or math.isnan(cell) else f"{cell:.1f}"
    return plain(str(cell))


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    shaded: bool = False
    """A heat map: in the page, figures of 0..100 are coloured."""

    def is_text(self, column: int) -> bool:
        return any(isinstance(row[column], str) for row in self.rows)

    def terminal(self) -> rich.table.Table:
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False)
        for column, heading in enumerate(self.header):
            table.add_column(text(heading), justify="left" if self.is_text(column) else "right", overflow="fold")
        for row in self.rows:
            table.add_row(*map(text, row))
        return table

    def latex(self) -> str:
        def escaped(cell: Cell) -> str:
            return text(cell).translate(str.maketrans(_LATEX))

        columns = "".join("l" if self.is_text(column) else "r" for column in range(len(self.header)))
        header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (self.header, *self.rows))
        caption = escaped(f"{self.title}. {self.note}".strip())
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{columns}}}"]
        body = [r"\hline", header, r"\hline", *rows, r"\hline"]
        return "\n".join([*opening, *body, r"\end{tabular}", r"\end{table}", ""])


@dataclass(frozen=True)
class Curves:
    title: str
    x_label: str
    y_label: str
    x: Sequence[float]
    series: Mapping[str, Sequence[float] | Sequence[Estimate]]
    """Each line's percentage at every `x`. Intervals are drawn as bands."""
    note: str = ""

    def data_url(self) -> str:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        style = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
        with rc_context(style), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
            figure = Figure((4.2, 2.9), layout="constrained")
            axes, lines = figure.subplots(), []
            for values in map(np.array, self.series.values()):
                middle, *band = values.reshape(len(self.x), -1).T
                lines += axes.plot(self.x, middle, marker="o" if len(self.x) < 12 else None, markersize=4)
                if band:
                    axes.fill_between(self.x, band[0], band[1], color=lines[-1].get_color(), alpha=0.12, linewidth=0)
            axes.set(xlabel=text(self.x_label), ylabel=text(self.y_label), ylim=(-2, 102))
            axes.locator_params("x", integer=max(self.x) > 2)
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25)
            axes.legend(lines, map(text, self.series), frameon=False)
            figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
        return _data_url("svg+xml", buffer)


@dataclass(frozen=True)
class Pictures:
    title: str
    images: Mapping[str, np.ndarray]
    """uint8 grey or RGB pictures by their labels, shown one below the other."""
    note: str = ""

    def data_urls(self) -> dict[str, str]:
        urls = {}
        for label, image in self.images.items():
            kind = "png" if image.ndim == 2 else "jpeg"
            Image.fromarray(image).save(buffer := io.BytesIO(), kind, quality=88)
            urls[label] = _data_url(kind, buffer)
        return urls


Block = Table | Curves | Pictures


def _data_url(kind: str, buffer: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
