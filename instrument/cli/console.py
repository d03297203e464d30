"""`console`."""

from pathlib import Path
from typing import Annotated

import typer

from smearscan.instrument.cli.scanning import RUNS_FOLDER


def console(
    runs: Annotated[Path, typer.Argument(metavar="[RUNS]", help="The folder of runs.")] = RUNS_FOLDER,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8765,
) -> None:
    """Start, watch, review and sign runs in a web browser."""
    from smearscan.instrument.console.server import serve

    stopped_run = serve(
        runs, port, lambda url: typer.echo(f"Open {url} in a browser. Ctrl-C closes the console.")
    )
    if stopped_run:
        typer.echo(f"The scan was stopped, and can be resumed: {runs / stopped_run}")
        raise typer.Exit(130)
