"""The report: one page that opens offline, with its tables and figures as files beside it."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2

from swarmsweep.analysis import glossary
from swarmsweep.analysis.contents import Chapter
from swarmsweep.analysis.figures.chart import FIGURE_FORMATS, Chart
from swarmsweep.analysis.output import FileSet, Writer
from swarmsweep.analysis.table import TABLE_FORMATS, Table


def prepare(environment: jinja2.Environment) -> jinja2.Environment:
    """Add what the templates for tables and figures need."""
    environment.tests["chart"] = lambda item: isinstance(item, Chart)
    environment.globals |= {"figure_formats": FIGURE_FORMATS, "table_formats": TABLE_FORMATS}
    return environment


def _items(chapters: list[Chapter]) -> Iterator[tuple[str, Table | Chart]]:
    for each in chapters:
        prefix = f"{each.results.name}-" if len(chapters) > 1 else ""
        yield from ((prefix + stem, item) for stem, item in each.items)


def _terms(chapter: Chapter) -> dict[Any, dict[str, str]]:
    """What to explain after each part. Sections are folded, so each explains all that the open parts have not."""
    known, found, earlier = glossary.meanings(chapter.results), {}, set[str]()
    for part, texts in (
        (
            "answer",
            [*map(str, chapter.answers), *chapter.results.notes, chapter.figure.caption if chapter.figure else ""],
        ),
        ("table", [chapter.main_table.caption if chapter.main_table else ""]),
        ("methods", [chapter.methods]),
    ):
        found[part] = glossary.explained(texts, known, earlier)
        earlier |= found[part].keys()
    folded: dict[Any, list[str]] = {
        "findings": chapter.findings,
        **{place: each.texts for place, each in enumerate(chapter.sections)},
    }
    return {**found, **{part: glossary.explained(texts, known, earlier) for part, texts in folded.items()}}


def write_page(title: str, lead: str, chapters: list[Chapter], missing: list[str], folder: Path, force: bool) -> Path:
    """`lead` and `missing`, the studies without results, are for a collection."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("swarmsweep.analysis"), autoescape=True, trim_blocks=True
    )
    page = prepare(environment).get_template("report.html")
    run_ids = (run_id for each in chapters for run_id in each.results.runs["run_id"])
    files = FileSet.of("report", chapters[0].results.study, run_ids)
    with Writer.beside(chapters[0].results.database, force).folder(folder, files) as staging:
        stems, images = {}, {}
        for stem, item in _items(chapters):
            stems[item] = stem
            item.save(staging, stem)
            if isinstance(item, Chart):
                images[item] = base64.b64encode((staging / f"{stem}.svg").read_bytes()).decode()
        text = page.render(
            title=title, lead=lead, chapters=chapters, missing=missing, stems=stems, images=images, terms_of=_terms
        )
        (staging / "index.html").write_text(text, "utf-8")
    return folder / "index.html"
