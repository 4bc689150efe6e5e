"""A page with tables and figures. Its own address plus `download=NAME.FORMAT` gives any of them as a file."""

import io
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from flask import abort, g, render_template, request, send_file
from flask.typing import ResponseReturnValue

from swarmsweep.analysis.figures.chart import FIGURE_FORMATS, Chart
from swarmsweep.analysis.table import TABLE_FORMATS, Table

Item = Table | Chart


def address(path: str | None = None, **changes: Any) -> str:
    """This request's query, with some values changed, on this page or another. A download keeps its state."""
    pinned = {"study": g.study, "state": g.state} if "download" in changes and "state" in g else {}
    values = request.args.to_dict(flat=False) | {name: [value] for name, value in (pinned | changes).items()}
    return f"{path or request.path}?{urlencode(values, doseq=True)}"


def page(template: str, items: Iterable[Item], **context: Any) -> ResponseReturnValue:
    by_name = {item.name: item for item in items}
    if not (wanted := request.args.get("download")):
        return render_template(template, items=by_name, **context)
    name, _, suffix = wanted.rpartition(".")
    item = by_name.get(name)
    if item is None or suffix not in (FIGURE_FORMATS if isinstance(item, Chart) else TABLE_FORMATS):
        abort(404)
    content = item.render([suffix])[suffix] if isinstance(item, Chart) else item.render(suffix).encode()
    return send_file(io.BytesIO(content), download_name=wanted, as_attachment=True)
