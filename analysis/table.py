"""A table, and its forms as Markdown, CSV and LaTeX."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from swarmsweep.core.formatting import escape_formula, format_number

_NUMBER = re.compile(r"[-\[]?(\d|inf)[-+\d.,einf ()\[\]%]*")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`data` has the unrounded numbers, for CSV; `header` and `rows` are what a reader sees."""

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    bold: Collection[tuple[int, int]] = ()
    omission: str = ""  # a sentence, if `rows` leave some of `data` out

    @classmethod
    def of(cls, name: str, title: str, caption: str, data: pd.DataFrame, shown: pd.DataFrame | None = None) -> Table:
        shown = data if shown is None else shown
        rows = [[format_number(value) for value in row] for row in shown.astype(object).to_numpy().tolist()]
        omission = f"These are {len(rows):,} rows; the CSV form has all {len(data):,}." * (len(rows) < len(data))
        return cls(name, title, caption, data, [str(column) for column in shown.columns], rows, omission=omission)

    @property
    def numeric(self) -> list[bool]:
        """Which columns to align to the right."""
        return [all(not row[i] or _NUMBER.fullmatch(row[i]) for row in self.rows) for i in range(len(self.header))]

    def _lines(self, escape: Callable[[str], str], embolden: str) -> list[list[str]]:
        return [
            [embolden % escape(text) if (r, c) in self.bold else escape(text) for c, text in enumerate(row)]
            for r, row in enumerate([self.header, *self.rows], start=-1)
        ]

    def markdown(self) -> str:
        lines = self._lines(_markdown_text, "**%s**")
        lines.insert(1, ["--:" if right else "---" for right in self.numeric])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{self.omission}\n" * bool(self.omission)

    def csv(self) -> str:
        data = self.data.rename(columns=escape_formula)
        for index, kind in enumerate(data.dtypes):
            if not pd.api.types.is_numeric_dtype(kind):
                data.isetitem(index, pd.Series(list(map(escape_formula, data.iloc[:, index])), data.index, object))
        return str(data.to_csv(index=False, lineterminator="\n"))

    def latex(self) -> str:
        """A bare tabular, which needs no package."""
        header, *rows = (" & ".join(line) + r" \\" for line in self._lines(latex_text, r"\textbf{%s}"))
        columns = "".join("r" if right else "l" for right in self.numeric)
        rows += [r"\hline"] + [rf"\multicolumn{{{len(columns)}}}{{l}}{{{self.omission}}} \\"] * bool(self.omission)
        return "\n".join(
            [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\end{tabular}", ""]
        )

    @property
    def frame(self) -> pd.DataFrame:
        """The cells as text."""
        return pd.DataFrame(self.rows, columns=self.header).set_index(self.header[0])

    def __str__(self) -> str:
        return f"{self.markdown()}\n{_markdown_text(self.caption)}"

    _repr_markdown_ = __repr__ = __str__

    def render(self, suffix: str) -> str:
        return {"md": self.markdown, "csv": self.csv, "tex": self.latex}[suffix]()

    def save(self, staging: Path, stem: str) -> None:
        for suffix in TABLE_FORMATS:
            (staging / f"{stem}.{suffix}").write_text(self.render(suffix), "utf-8")


TABLE_FORMATS = ("md", "csv", "tex")


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def latex_text(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9 .,()=+-]*", text):
        from pylatexenc.latexencode import unicode_to_latex

        text = unicode_to_latex(text, unknown_char_policy="keep", unknown_char_warning=False)
        text = text.replace("|", r"\textbar{}").replace("''", "'{}'")
    return f"{{{text}}}" if text.startswith(("[", "*")) else text  # or a row's end would take it as its option


def latex_float(tabular: str, caption: str) -> str:
    """A whole table with its caption, shrunk if it is wider than the text."""
    return (
        "% \\usepackage{booktabs,graphicx}\n\\begin{table}\n\\centering\n"
        f"\\caption{{{latex_text(caption)}}}\n\\smallskip\\small\n"
        "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
        f"{tabular.rstrip()}}}\n\\end{{table}}\n"
    )


class CaptionedTable(Table):
    def latex(self) -> str:
        return latex_float(super().latex(), self.caption)
