"""Fonts for the letters that matplotlib's own lacks, such as Japanese."""

import logging
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure

USUAL = "DejaVu Sans"

log = logging.getLogger(__name__)


def _covered(path: str, letters: str) -> set[str]:
    return {letter for letter in letters if font_manager.get_font(path).get_char_index(ord(letter))}


@cache
def _style(letters: str) -> dict[str, Any]:
    families, missing = [USUAL], set(letters) - _covered(font_manager.findfont(USUAL), letters)
    for font in font_manager.fontManager.ttflist if missing else ():
        if "Last Resort" not in font.name and (found := _covered(font.fname, "".join(missing))):
            families, missing = [*families, font.name], missing - found
    if missing:
        log.warning(
            "No installed font has %s, so PDF and PNG figures show boxes. Install one, such as Noto, or use --label.",
            "".join(sorted(missing)),
        )
    # Left as text, an SVG is drawn with its reader's fonts.
    return {"font.family": families, "svg.fonttype": "none" if missing else "path"} if families[1:] or missing else {}


def style_for(figure: Figure) -> dict[str, Any]:
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
    labels = [text.get_text() for text in texts]
    for axes in figure.axes:  # findobj would make every tick, which is slow
        labels += [text.get_text() for text in (axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts)]
        labels += [
            text
            for axis in (axes.xaxis, axes.yaxis)
            for text in axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
        ]
    return _style("".join(sorted({letter for label in labels for letter in label if not letter.isascii()})))
