"""The commands, in the order that `--help` lists them."""

from typing import Annotated

import typer

from swarmsweep.cli import analysis, dashboard, data, manage, query, running, services, status, studies

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"swarmsweep {version('swarmsweep')}")
        raise typer.Exit


@app.callback(epilog="Start with: swarmsweep run quickstart && swarmsweep report quickstart")
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Sweep neural networks trained by particle swarms, and turn the results into statistics and plots.

    With no settings, studies run on this machine's cores and are stored in ./swarmsweep.db.
    Set SWARMSWEEP_DB and SWARMSWEEP_BROKER to use PostgreSQL, Redis and a cluster of workers.
    """


for command in (
    *(running.run, running.submit, running.worker, status.status),
    *(
        analysis.report,
        analysis.compare,
        analysis.table,
        analysis.importance,
        analysis.plot,
        dashboard.dashboard,
        query.sql,
        analysis.export,
    ),
    *(manage.pause, manage.resume, manage.retry, manage.delete, manage.transfer, manage.replay),
    *(data.predict, data.predictions, data.weights, studies.init, studies.code, studies.studies),
):
    app.command()(command)
app.add_typer(data.app, name="datasets")
app.add_typer(services.app, name="services")
