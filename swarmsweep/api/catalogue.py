"""Studies by the names that users give: a file, a bundled study, or a collection of these."""

import math
import tomllib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from swarmsweep.core.errors import SwarmsweepError, UnavailableError, suggest
from swarmsweep.db import studies
from swarmsweep.db.address import Address
from swarmsweep.db.connection import Session
from swarmsweep.db.schema import open_database
from swarmsweep.db.studies import StoredStudy
from swarmsweep.papers.studies import COLLECTIONS, FILES

if TYPE_CHECKING:
    from swarmsweep.study.study import Study

_OWN = {path.stem: path for path in (Path(__file__).parents[1] / "study/bundled").glob("*.toml")}
BUNDLED = dict(sorted((FILES | _OWN).items()))


def summaries() -> dict[str, tuple[int, str]]:
    """The runs and description of each bundled study and collection, without reading or fetching data sets."""
    found = {}
    for name, path in BUNDLED.items():
        study = tomllib.loads(path.read_text("utf-8"))
        problems = [*study.get("datasets", ()), *study.get("functions", ())]
        levels = [*study.get("grid", {}).values(), study.get("variants", [None]), problems]
        runs = math.prod(map(len, levels)) * study.get("sobol", {}).get("points", 1) * study["seeds"]
        if "tune" in study:  # winners and defaults, and the races
            budgets = [(study["tune"] | each.get("tune", {}))["runs"] for each in study["variants"].values()]
            runs = 2 * runs + len(problems) * sum(budgets)
        found[name] = runs, study["description"]
    for name, members in COLLECTIONS.items():
        found[name] = sum(found[member][0] for member in members), f"All of: {', '.join(members)}"
    return found


def load(reference: str | Path) -> list["Study"]:
    from swarmsweep.study.file import read  # `status` needs this module, and no trainer

    path, name = Path(reference), str(reference).lower()
    if path.exists() and not path.is_dir():
        return [read(path)]
    if name not in (*BUNDLED, *COLLECTIONS):
        near = [*BUNDLED, *COLLECTIONS, *map(str, path.parent.glob("*.toml"))]
        raise SwarmsweepError(
            f"{reference} is neither a file nor a bundled or stored study. {suggest(str(reference), near)}"
        )
    return [read(BUNDLED[member], member) for member in COLLECTIONS.get(name, [name])]


def load_or_find(reference: str | Path, db: str, only_stored: bool = False) -> Sequence["Study | StoredStudy"]:
    """A file or a bundled study or else, with no file needed, a stored one."""
    known = Path(reference).is_file() or str(reference).lower() in (*BUNDLED, *COLLECTIONS)
    if only_stored or (not known and ((file := Address.parse(db).file) is None or file.exists())):
        try:
            with closing(open_database(db)) as database, database.read() as session:
                return stored(session, str(reference))
        except SwarmsweepError as error:
            if only_stored or isinstance(error, UnavailableError):
                raise
    return load(reference)


def stored(session: Session, name: str) -> list[StoredStudy]:
    """The study of that name or, for a collection, those of its studies that are stored."""
    names = studies.names(session)
    members = [] if name in names else [member for member in COLLECTIONS.get(name, ()) if member in names]
    return [studies.find(session, each) for each in members or [name]]
