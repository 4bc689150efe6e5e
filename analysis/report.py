"""The report: one page that opens offline, with its tables and figures as files beside it."""

import base64
from collections.abc import Iterator
from pathlib import Path

import jinja2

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
    """Each table and figure with its files' stem, which holds no text of the user's."""
    for each in chapters:
        prefix = f"{each.results.name}-" if len(chapters) > 1 else ""
        yield prefix + each.provenance.name, each.provenance
        for section in each.sections:
            yield from ((prefix + section.prefix + item.name, item) for item in section.items)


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
        text = page.render(title=title, lead=lead, chapters=chapters, missing=missing, stems=stems, images=images)
        (staging / "index.html").write_text(text, "utf-8")
    return folder / "index.html"
