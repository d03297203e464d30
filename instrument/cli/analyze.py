"""`analyze`: a differential from saved fields."""

from pathlib import Path
from typing import Annotated

import typer


def analyze(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, or folders of them.")],
    um_per_px: Annotated[float, typer.Option(metavar="X", help="The images' pixel size in micrometres.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the run.")],
    count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Stop at this many leukocytes. Default: all.")
    ] = None,
    method: Annotated[
        str,
        typer.Option(metavar="NAME|MODEL", help="network, gram-schmidt, ict or a trained model's folder."),
    ] = "network",
    sample: Annotated[str, typer.Option(metavar="ID", help="The sample's ID.")] = "",
) -> None:
    """Count the cells in saved fields, into the same run folder as a scan."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from smearscan.analysis.methods.registry import load_method
    from smearscan.analysis.saved_fields.counting import analyze_fields
    from smearscan.analysis.saved_fields.searching import find_fields
    from smearscan.instrument.cli.summary import EXIT_STATUS, exit_with_summary

    fields = find_fields(paths)
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("files, {task.fields[counted]} leukocytes"))
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=len(fields), counted=0)

        def show(counted: int, complaint: str | None) -> None:
            if complaint:
                console.print(f"Left out: {complaint}")
            bar.update(task, advance=1, counted=counted)

        result = analyze_fields(
            fields, um_per_px, out, load_method(method), count=count, sample=sample, progress=show
        )
    if result.status == "stopped":  # the summary would offer `resume`, which is for scans
        typer.echo(f"Stopped after {result.counted} leukocytes. What was counted is in {out}.")
        raise typer.Exit(EXIT_STATUS["stopped"])
    exit_with_summary(result, out)
