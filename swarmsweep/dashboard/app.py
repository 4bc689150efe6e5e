"""The Flask application, and its first page."""

import shlex
from collections.abc import Collection

import jinja2
from flask import Flask, Response, render_template, request
from flask.typing import ResponseReturnValue

from swarmsweep.analysis import overview
from swarmsweep.analysis.report import prepare
from swarmsweep.analysis.results import NoResultsError
from swarmsweep.core.errors import SwarmsweepError, UnavailableError
from swarmsweep.dashboard import compare, console, explore
from swarmsweep.dashboard.context import source
from swarmsweep.dashboard.guard import guard
from swarmsweep.dashboard.rendering import address
from swarmsweep.dashboard.source import EmptyError, Source

MAX_REQUEST_BYTES = 100_000


def create_app(location: str, token: str, names: Collection[str] = ()) -> Flask:
    app = Flask(__name__)
    app.config |= {"SOURCE": Source(location), "MAX_CONTENT_LENGTH": MAX_REQUEST_BYTES}
    app.jinja_env.loader = jinja2.ChoiceLoader(
        list(map(jinja2.PackageLoader, ("swarmsweep.dashboard", "swarmsweep.analysis")))
    )
    prepare(app.jinja_env)
    app.jinja_env.globals["address"] = address
    app.jinja_env.filters["for_shell"] = shlex.quote
    guard(app, token, [name.lower() for name in names])
    for module in (explore, compare, console):
        app.register_blueprint(module.pages)

    @app.get("/")
    def studies() -> ResponseReturnValue:
        source().names()
        return render_template("studies.html", overview=overview.load(source().database))

    @app.get("/state")
    def state() -> ResponseReturnValue:
        text, counts = source().state(request.args.get("study", ""))
        return {"state": text, "done": counts.done, "total": counts.total}

    @app.get("/style.css")
    def style() -> ResponseReturnValue:
        return Response(render_template("style.css"), mimetype="text/css")

    @app.get("/parallel.js")
    def parallel_script() -> ResponseReturnValue:
        return Response(render_template("parallel.js"), mimetype="text/javascript")

    @app.errorhandler(SwarmsweepError)
    def explain(error: SwarmsweepError) -> ResponseReturnValue:
        lost, empty = isinstance(error, UnavailableError), isinstance(error, EmptyError | NoResultsError)
        title = "The database is away" if lost else "Nothing here yet" if empty else "This cannot be shown"
        status = 503 if lost else 200 if empty else 400
        return render_template("state.html", title=title, message=str(error), waits=lost or empty), status

    @app.errorhandler(404)
    def missing(_error: Exception) -> ResponseReturnValue:
        return render_template("state.html", title="No such page", message="Choose one above.", waits=False), 404

    return app
