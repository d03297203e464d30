"""`demo`, `run` and `resume`."""

from pathlib import Path
from typing import Annotated

import typer

RUNS_FOLDER = Path("runs")

Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A new folder for the run. Default: a dated one in runs/.")
]
Wbc = Annotated[
    str,
    typer.Option(metavar="X", help="The counter's WBC in 10^9/L, for absolute counts.", show_default=False),
]
WbcCorrected = Annotated[
    bool, typer.Option("--wbc-corrected", help="The counter has corrected it for nucleated red cells.")
]
Rbc = Annotated[
    str,
    typer.Option(
        metavar="X", help="The counter's RBC in 10^12/L, for a platelet estimate.", show_default=False
    ),
]


def demo(out: Out = None) -> None:
    """Count 100 cells on the simulated microscope."""
    from smearscan.instrument.scan.plan import DEMO_PROTOCOL

    run(DEMO_PROTOCOL, sample="demo", out=out)


def run(
    protocol: Annotated[Path, typer.Argument(help="A YAML protocol.")],
    sample: Annotated[str, typer.Option(metavar="ID", help="The sample's ID.")] = "",
    wbc: Wbc = "",
    wbc_corrected: WbcCorrected = False,
    rbc: Rbc = "",
    out: Out = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check everything and move nothing.")] = False,
) -> None:
    """Scan one slide."""
    from smearscan.analysis.record.blood_count import typed_blood_count
    from smearscan.analysis.record.recorder import default_folder
    from smearscan.instrument.cli.progress import Terminal
    from smearscan.instrument.cli.summary import exit_with_summary
    from smearscan.instrument.scan import session
    from smearscan.instrument.scan.plan import load_plan

    blood_count = typed_blood_count(wbc, wbc_corrected, rbc)
    plan = load_plan(protocol)
    folder = out or default_folder(RUNS_FOLDER, sample)
    if dry_run:
        session.dry_run(plan, folder)
        typer.echo(
            f"Ready to count {plan.protocol.count} cells on {plan.profile.name}, with the "
            f"{plan.search} search and the {plan.protocol.method} method. Nothing moved."
        )
        return
    terminal = Terminal(plan.protocol.count)
    exit_with_summary(
        terminal.watch(
            lambda controls: session.start_scan(plan, folder, sample, controls, blood_count=blood_count)
        ),
        folder,
    )


def resume(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The run's folder.")],
    count: Annotated[int | None, typer.Option(metavar="N", help="Count on to this many in all.")] = None,
) -> None:
    """Go on with an interrupted run, or extend a finished one."""
    from smearscan.analysis.record.run import read_run
    from smearscan.instrument.cli.analyze import resume_analysis
    from smearscan.instrument.cli.progress import Terminal
    from smearscan.instrument.cli.summary import exit_with_summary
    from smearscan.instrument.scan.session import resume_scan

    so_far = read_run(folder)
    if so_far.started.origin == "images":
        resume_analysis(folder, count)
    terminal = Terminal(count or so_far.target_count or 0, so_far.leukocyte_count)
    exit_with_summary(terminal.watch(lambda controls: resume_scan(folder, count, controls)), folder)
