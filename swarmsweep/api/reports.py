"""The report of a study or a collection, beside the papers where it repeats one of theirs."""

from pathlib import Path

from swarmsweep.analysis.contents import chapter
from swarmsweep.analysis.report import write_page
from swarmsweep.analysis.results import load
from swarmsweep.api import catalogue
from swarmsweep.db import backlog
from swarmsweep.db.connection import Database
from swarmsweep.papers.sections import add_paper_sections
from swarmsweep.papers.studies import COLLECTIONS


def write_report(database: Database, name: str, folder: Path, force: bool = False) -> Path:
    with database.read() as session:
        members = catalogue.stored(session, name)
        started = [study.name for study in members if backlog.has_runs(session, "done", study.id)]
    missing = [] if members[0].name == name else [member for member in COLLECTIONS[name] if member not in started]
    chapters = [chapter(load(database, each)) for each in started or [members[0].name]]
    return write_page(name, add_paper_sections(chapters), chapters, missing, folder, force)
