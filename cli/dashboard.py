"""`dashboard`."""

import logging
import os
import signal
import socket
import sys
from typing import Annotated

import typer

from swarmsweep.cli.options import DEFAULT_DB, Db
from swarmsweep.study.errors import SwarmsweepError

TOKEN = "SWARMSWEEP_DASHBOARD_TOKEN"
SHORTEST_TOKEN = 16


def dashboard(
    host: Annotated[
        str, typer.Option(help=f"The address to listen on. Beyond loopback it needs {TOKEN}.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8750,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name by which browsers reach it. Repeatable.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in a browser, when started from a desktop's terminal.")] = True,
    db: Db = DEFAULT_DB,
) -> None:
    """Watch and explore studies in a browser. It cannot write."""
    import waitress

    from swarmsweep.dashboard.app import create_app
    from swarmsweep.dashboard.guard import is_loopback

    token, local = os.environ.get(TOKEN, "").strip(), is_loopback(host)
    if (token or not local) and len(token) < SHORTEST_TOKEN:
        raise SwarmsweepError(
            f"On {host} the dashboard needs a token: set {TOKEN} to {SHORTEST_TOKEN} characters or more."
        )
    app = create_app(db, token, [*(allow_host or ()), *(() if local else (host, socket.gethostname()))])
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SwarmsweepError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{name}:{listener.getsockname()[1]}/"
    print(f"Dashboard: {url}", flush=True)
    has_desktop = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if browser and has_desktop and sys.stdout.isatty():
        typer.launch(url)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    waitress.serve(app, sockets=[listener], threads=6)
