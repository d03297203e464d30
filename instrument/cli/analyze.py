"""`analyze`: a differential from saved fields."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer

from smearscan.instrument.cli.scanning import Rbc, Wbc, WbcCorrected


def analyze(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the run.")],
    um_per_px: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="The pixel size in micrometres. Default: the file's, else the red cells'."
        ),
    ] = None,
    count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Count this many leukocytes. Default: all.")
    ] = None,
    method: Annotated[
        str,
        typer.Option(metavar="NAME|MODEL", help="network, gram-schmidt, ict or a trained model's folder."),
    ] = "network",
    sample: Annotated[str, typer.Option(metavar="ID", help="The sample's ID.")] = "",
    wbc: Wbc = "",
    wbc_corrected: WbcCorrected = False,
    rbc: Rbc = "",
    leukocytes_only: Annotated[
        bool, typer.Option("--leukocytes-only", help="Leave out red cells and platelets, which is faster.")
    ] = False,
) -> None:
    """Count the cells in saved fields, into the same run folder as a scan."""
    from smearscan.analysis.methods.registry import load_method
    from smearscan.analysis.record.blood_count import typed_blood_count
    from smearscan.analysis.saved_fields.counting import analyze_fields
    from smearscan.instrument.cli.fields_progress import watching_fields
    from smearscan.instrument.cli.summary import exit_with_summary

    with watching_fields() as watcher:
        result = analyze_fields(
            paths,
            um_per_px,
            out,
            load_method(method),
            count=count,
            sample=sample,
            blood_count=typed_blood_count(wbc, wbc_corrected, rbc),
            method_from=method,
            leukocytes_only=leukocytes_only,
            watcher=watcher,
        )
    exit_with_summary(result, out)


def resume_analysis(folder: Path, count: int | None) -> NoReturn:
    """`resume`, for a run that `analyze` made."""
    from smearscan.analysis.saved_fields.counting import resume_fields
    from smearscan.instrument.cli.fields_progress import watching_fields
    from smearscan.instrument.cli.summary import exit_with_summary

    with watching_fields() as watcher:
        result = resume_fields(folder, count, watcher)
    exit_with_summary(result, folder)
