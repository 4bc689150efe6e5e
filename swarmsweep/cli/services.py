"""`swarmsweep services`: a private PostgreSQL and Redis."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_FOLDER = Path("swarmsweep-services")
FREE_PORT = "the last start's, or a free one"

Folder = Annotated[Path, typer.Option("--dir", help="The folder for the data, passwords and logs.")]

app = typer.Typer(help="Start or stop a private PostgreSQL and Redis.", no_args_is_help=True)


@app.command()
def start(
    folder: Folder = DEFAULT_FOLDER,
    host: Annotated[
        str | None,
        typer.Option(
            help="The address to listen on. 0.0.0.0 lets other machines in.",
            show_default="the last start's, or 127.0.0.1",
        ),
    ] = None,
    db_port: Annotated[int | None, typer.Option(help="PostgreSQL's port.", show_default=FREE_PORT)] = None,
    broker_port: Annotated[int | None, typer.Option(help="Redis's port.", show_default=FREE_PORT)] = None,
) -> None:
    """Start whichever server is not running, and print the line that loads their URLs."""
    from swarmsweep.services.stack import Stack

    stack = Stack(folder)
    started = stack.start(host=host, db_port=db_port, broker_port=broker_port)
    for server in stack.servers:
        state = "started" if server in started else "is already running"
        typer.echo(f"{server.name} {state} on {stack.public_host}:{server.port}.", err=True)
    typer.echo(f"Their URLs are in {stack.env_file}. Load it with the shell's `.` command.", err=True)
    # Alone on standard output, so that a script can eval it.
    typer.echo(f". {shlex.quote(str(stack.env_file))}")


@app.command()
def stop(folder: Folder = DEFAULT_FOLDER) -> None:
    """Stop both servers. Data, ports and passwords stay for the next start."""
    from swarmsweep.services.stack import Stack

    stack = Stack(folder)
    stopped = stack.stop()
    for server in stack.servers:
        typer.echo(f"{server.name} {'stopped' if server in stopped else 'was not running'}.", err=True)
