"""Studies by the names that users give: a file, a bundled study, or a collection of these."""

import math
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING

from swarmsweep.core.errors import SwarmsweepError, suggest
from swarmsweep.db import studies
from swarmsweep.db.connection import Session
from swarmsweep.papers.studies import COLLECTIONS, FILES

if TYPE_CHECKING:
    from swarmsweep.study.study import Study

BUNDLED = dict(sorted({**FILES, "quickstart": Path(__file__).parents[1] / "study/quickstart.toml"}.items()))


def summaries() -> dict[str, tuple[int, str]]:
    """The runs and description of each bundled study and collection, without reading or fetching data sets."""
    found = {}
    for name, path in BUNDLED.items():
        study = tomllib.loads(path.read_text("utf-8"))
        levels = [*study.get("grid", {}).values(), study.get("variants", [None]), study["datasets"]]
        runs = math.prod(map(len, levels)) * study.get("sobol", {}).get("points", 1) * study["seeds"]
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
        raise SwarmsweepError(f"{reference} is neither a file nor a bundled study. {suggest(str(reference), near)}")
    return [read(BUNDLED[member], member) for member in COLLECTIONS.get(name, [name])]


def stored(session: Session, name: str) -> list[studies.StoredStudy]:
    """The study of that name or, for a collection, those of its studies that are stored."""
    names = studies.names(session)
    members = [] if name in names else [member for member in COLLECTIONS.get(name, ()) if member in names]
    return [studies.find(session, each) for each in members or [name]]
