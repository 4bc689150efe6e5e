"""What every page takes from its request."""

from flask import current_app, g, request

from swarmsweep.analysis.results import StoredResults
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.dashboard.source import Source


def source() -> Source:
    found: Source = current_app.config["SOURCE"]
    return found


def chosen_results() -> StoredResults:
    """Of the study in the address, or else the newest. The page's header lists the others."""
    g.studies = source().names()
    g.study = request.args.get("study") or g.studies[-1]
    g.state, results = source().results(g.study, request.args.get("state"))
    return results


def number_argument(name: str, least: int, most: int) -> int | None:
    text = request.args.get(name, "").strip()
    if text and not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
        raise SwarmsweepError(f"{name} must be a whole number from {least:,} to {most:,}.")
    return int(text) if text else None
