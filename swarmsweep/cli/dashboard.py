"""`dashboard`."""

import html
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer

from swarmsweep.api import DEFAULT_DB
from swarmsweep.cli.database import AT_EXIT
from swarmsweep.cli.options import Db
from swarmsweep.core.errors import SwarmsweepError

TOKEN = "SWARMSWEEP_DASHBOARD_TOKEN"
MIN_TOKEN_LENGTH = 16


def _open_in_browser(link: str) -> None:
    """Through an owner-only file, since other users can read a browser's command line."""
    page = Path(AT_EXIT.enter_context(tempfile.TemporaryDirectory()), "open.html")
    page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">')
    typer.launch(page.as_uri())


def dashboard(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8750,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name by which browsers reach it. Repeatable.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in a browser, when started from a desktop's terminal.")] = True,
    db: Db = DEFAULT_DB,
) -> None:
    """Watch and explore studies in a browser. It cannot write, and only the link that it prints signs in."""
    import waitress

    from swarmsweep.dashboard.app import create_app
    from swarmsweep.dashboard.guard import is_loopback

    chosen, local = os.environ.get(TOKEN, "").strip(), is_loopback(host)
    if len(token := chosen or secrets.token_hex(24)) < MIN_TOKEN_LENGTH:
        raise SwarmsweepError(f"{TOKEN} needs {MIN_TOKEN_LENGTH} characters or more. Without it, a token is made.")
    app = create_app(db, token, [*(allow_host or ()), *(() if local else (host, socket.gethostname()))])
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SwarmsweepError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{name}:{listener.getsockname()[1]}/"
    link = f"{url}?{urlencode({'token': token})}"
    print(f"Dashboard: {url if chosen else link}", flush=True)  # a token of the user's own is a password
    has_desktop = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if browser and has_desktop and sys.stdout.isatty():
        _open_in_browser(link)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    waitress.serve(app, sockets=[listener], threads=6)
