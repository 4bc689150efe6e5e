"""The report: one page that opens offline, with its tables and figures as files beside it."""

import base64
from collections.abc import Iterator
from pathlib import Path

import jinja2

from swarmsweep.analysis.contents import Chapter, chapter
from swarmsweep.analysis.figures.chart import FIGURE_FORMATS, Chart
from swarmsweep.analysis.output import FileSet, Writer
from swarmsweep.analysis.results import load
from swarmsweep.analysis.table import TABLE_FORMATS, Table
from swarmsweep.db import backlog, studies
from swarmsweep.db.connection import Database
from swarmsweep.study.collections import COLLECTIONS


def prepare(environment: jinja2.Environment) -> jinja2.Environment:
    """Add what the templates for tables and figures need."""
    environment.tests["chart"] = lambda item: isinstance(item, Chart)
    environment.globals |= {"figure_formats": FIGURE_FORMATS, "table_formats": TABLE_FORMATS}
    return environment


def _chapters(database: Database, name: str) -> tuple[list[Chapter], list[str]]:
    """The chapters, and the studies of a collection that have no results."""
    with database.read() as session:
        members = studies.members(session, name)
        started = [study.name for study in members if backlog.has_runs(session, "done", study.id)]
    names = [study.name for study in members]
    if names == [name]:
        return [chapter(load(database, name))], []
    missing = [member for member in COLLECTIONS[name] if member not in started]
    return [chapter(load(database, member)) for member in started or names], missing


def _items(chapters: list[Chapter]) -> Iterator[tuple[str, Table | Chart]]:
    """Each table and figure with its files' stem, which holds no text of the user's."""
    for each in chapters:
        prefix = f"{each.results.name}-" if len(chapters) > 1 else ""
        yield prefix + each.provenance.name, each.provenance
        for section in each.sections:
            yield from ((prefix + section.prefix + item.name, item) for item in section.items)


def write_report(database: Database, name: str, folder: Path, force: bool = False) -> Path:
    chapters, missing = _chapters(database, name)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("swarmsweep.analysis"), autoescape=True, trim_blocks=True
    )
    page = prepare(environment).get_template("report.html")
    run_ids = (run_id for each in chapters for run_id in each.results.runs["run_id"])
    files = FileSet.of("report", chapters[0].results.study, run_ids)
    with Writer.beside(database, force).folder(folder, files) as staging:
        stems, images = {}, {}
        for stem, item in _items(chapters):
            stems[item] = stem
            item.save(staging, stem)
            if isinstance(item, Chart):
                images[item] = base64.b64encode((staging / f"{stem}.svg").read_bytes()).decode()
        text = page.render(title=name, chapters=chapters, missing=missing, stems=stems, images=images)
        (staging / "index.html").write_text(text, "utf-8")
    return folder / "index.html"
