"""`doctor`, `calibrate` and `home`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from smearscan.instrument.setup.dialogue import Dialogue

PROFILE_HELP = "A profile's file, or the name of a built-in one."
DOCTOR_HELP = f"{PROFILE_HELP} Given a Micro-Manager .cfg, it drafts a profile; given a run, it explains it."
ProfileName = Annotated[str, typer.Argument(metavar="PROFILE", help=PROFILE_HELP)]


def doctor(
    profile: Annotated[str | None, typer.Argument(metavar="[PROFILE | RUN]", help=DOCTOR_HELP)] = None,
) -> None:
    """Find ports, cameras and Micro-Manager, and test a profile's devices. Nothing moves."""
    from smearscan.instrument.config.profile import built_in_profiles
    from smearscan.instrument.setup.doctor.examination import examine
    from smearscan.instrument.setup.doctor.failed_run import explain_run

    if profile and Path(profile).is_dir() and profile.strip().lower() not in built_in_profiles():
        explain_run(Path(profile), typer.echo)
        return

    findings = examine(profile, typer.echo)
    raise typer.Exit(findings.exit_status)


def calibrate(
    profile: ProfileName,
    teach: Annotated[bool, typer.Option("--teach", help="Teach the limits again, then measure.")] = False,
    teach_only: Annotated[
        bool, typer.Option("--teach-only", help="Teach the limits again, and keep the measurements.")
    ] = False,
) -> None:
    """Teach a rig its limits, if it lacks them, and measure it from a blood film."""
    from smearscan.instrument.config.calibration import stored_calibration_path
    from smearscan.instrument.config.profile import find_profile
    from smearscan.instrument.setup import calibrating, summary

    path = find_profile(profile)
    with _at_the_terminal() as dialogue:
        measured = calibrating.calibrate(path, dialogue, teach=teach or teach_only, measure=not teach_only)
    rig = calibrating.read_profile(path)
    if measured:
        typer.echo(f"\nMeasured on {rig.name}:\n{summary.describe_measured(measured)}\n")
        for advice in summary.advice_on(measured, rig):
            typer.echo(advice)
    if calibrating.keeps_calibration(path, rig):
        typer.echo(f"Stored in {stored_calibration_path(path)}")
    else:
        typer.echo(
            f"Not stored: a built-in rig keeps its own calibration. To store one, calibrate a copy of\n{path}"
        )


def home(profile: ProfileName) -> None:
    """Retract the objective, then run the stage to its home switches."""
    from smearscan.instrument.config.profile import find_profile
    from smearscan.instrument.setup import calibrating

    path = find_profile(profile)
    with _at_the_terminal() as dialogue:
        calibrating.home(path, dialogue)


@contextmanager
def _at_the_terminal() -> Iterator[Dialogue]:
    from smearscan.instrument.cli.terminal import TerminalDialogue
    from smearscan.instrument.errors import Stopped

    dialogue = TerminalDialogue()
    try:
        with dialogue.stopping_gently():
            yield dialogue
    except Stopped:
        dialogue.say("\nStopped. What was not finished was not stored.")
        raise typer.Exit(130) from None
