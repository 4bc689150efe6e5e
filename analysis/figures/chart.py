"""The look that all figures share, and their files."""

import io
import math
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from swarmsweep.analysis.figures import fonts
from swarmsweep.core.errors import SwarmsweepError

FIGURE_FORMATS = ("pdf", "svg", "png")
COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
MAX_PANELS = 24
LETTERS_PER_INCH = 12  # of a title, with room for the axes' labels
LABEL_LETTERS = 24

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#BBBBBB"

_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "text.parse_math": False,  # users' names stay text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "swarmsweep",
    "savefig.dpi": 300,
}
_DRAWING = threading.RLock()  # Matplotlib's style is global
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_TIMELESS: Any = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


@contextmanager
def _styled(more: Any = None) -> Iterator[None]:
    with (
        _DRAWING,
        matplotlib.rc_context(_STYLE | (more or {})),
        warnings.catch_warnings(action="ignore"),
    ):  # missing glyphs, no data
        yield


class Figure(matplotlib.figure.Figure):
    """Keeps our style when a user saves it, and shows in a notebook without pyplot."""

    caption = ""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png", dpi=130)
        return stream.getvalue()


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    title: str
    caption: str
    draw: Callable[[], Figure]

    def _drawn(self) -> tuple[Figure, dict[str, Any]]:
        """With the style that its letters need."""
        with _styled():
            figure = self.draw()
        if style := fonts.style_for(figure):
            with _styled(style):
                figure = self.draw()
        figure.caption = self.caption
        return figure, style

    def figure(self) -> Figure:
        return self._drawn()[0]

    def render(self, formats: Sequence[str] = FIGURE_FORMATS) -> dict[str, bytes]:
        (figure, style), files = self._drawn(), {}
        with _styled(style):
            if engine := figure.get_layout_engine():
                engine.execute(figure)  # once, and not again for each format
                figure.set_layout_engine(None)
            for suffix in formats:
                matplotlib.figure.Figure.savefig(
                    figure, stream := io.BytesIO(), format=suffix, metadata=_TIMELESS[suffix]
                )
                files[suffix] = stream.getvalue()
        return files

    def files(self, path: Path) -> dict[Path, bytes]:
        """The format that the path's ending names or, if it has none, all three."""
        suffix = path.suffix.lower().removeprefix(".")
        if suffix and suffix not in FIGURE_FORMATS:
            raise SwarmsweepError(f"{path}: a figure can be a .pdf, .svg or .png file.")
        paths = {suffix: path} if suffix else {each: Path(f"{path}.{each}") for each in FIGURE_FORMATS}
        return {paths[each]: content for each, content in self.render(list(paths)).items()}

    def save(self, staging: Path, stem: str) -> None:
        for path, content in self.files(staging / stem).items():
            path.write_bytes(content)


def _fill(line: str, width: int) -> str:
    """A long name breaks after an underscore, where it can."""
    parts = re.findall(rf".{{1,{width}}}$|.{{1,{width - 1}}}[ _=,-]|.{{{width}}}", line)
    return "\n".join(part.strip() for part in parts)


def wrapped(text: str, width: int) -> str:
    return "\n".join(_fill(line, width) for line in text.splitlines())


def panels(titles: Sequence[str], x_label: str, y_label: str, columns: int | None = None) -> tuple[Figure, list[Axes]]:
    """One column wide for one panel, and a page wide for more."""
    count = len(titles)
    columns = columns or (count if count <= 3 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4)
    rows = math.ceil(count / columns)
    size = (COLUMN_INCHES, 2.8) if count == 1 else (PAGE_INCHES, 0.8 + (1.9 if columns < 4 else 1.45) * rows)
    titles = [wrapped(title, int(LETTERS_PER_INCH * size[0] / columns)) for title in titles]
    extra = rows * 0.13 * max(title.count("\n") for title in titles)
    figure = Figure((size[0], size[1] + extra), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1, title=title) for index, title in enumerate(titles)]
    if count == 1:
        axes[0].set(xlabel=x_label, ylabel=y_label)
    else:
        figure.supxlabel(x_label)
        figure.supylabel(y_label)
    return figure, axes


def _tick_text(value: float, _position: int) -> str:
    if value <= 0 or 1e-3 <= value < 1e4:
        return f"{value:g}"
    digit, exponent = f"{value:.0e}".split("e")
    return f"{digit}×".removeprefix("1×") + "10" + str(int(exponent)).translate(_SUPERSCRIPT)


def log_scale(axes: Axes, which: str, ticks: int = 6) -> None:
    """Call it after drawing: the ticks suit the range of the data."""
    if not 0 < getattr(axes.dataLim, f"minpos{which}") < math.inf:  # nothing to show on such a scale
        return
    getattr(axes, f"set_{which}scale")("log")
    axis, (low, high) = getattr(axes, f"{which}axis"), getattr(axes, f"get_{which}lim")()
    decades = math.log10(high / low)
    steps = (1.0,) if decades > 2.2 or ticks < 6 else (1.0, 3.0) if decades > 1.3 else (1.0, 2.0, 5.0)
    axis.set_major_locator(LogLocator(subs=steps, numticks=ticks) if decades > 0.7 else MaxNLocator(ticks - 2))
    axis.set_major_formatter(FuncFormatter(_tick_text if decades > 0.7 else lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def legend(figure: Figure, entries: Sequence[tuple[str, dict[str, Any]]]) -> None:
    """Above the panels, in as many columns as the labels leave room for."""
    entries = [(wrapped(label, 2 * LABEL_LETTERS), style) for label, style in entries]
    handles = [Line2D([], [], **style) for _, style in entries]
    widest = 0.5 + 0.055 * max(len(line) for label, _ in entries for line in label.split("\n"))
    rows = math.ceil(len(entries) / max(1, int(figure.get_figwidth() / widest)))
    columns = math.ceil(len(entries) / rows)
    figure.legend(handles, [label for label, _ in entries], loc="outside upper center", ncols=columns, columnspacing=1)
