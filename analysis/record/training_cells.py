"""What a signed run can teach a model."""

from pathlib import Path

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.run import read_run


def reviewed_cells(run_folder: Path) -> list[tuple[Path, str, float, str]]:
    """Each cell's image, label, micrometres per pixel, and the sub-label that a reviewer chose.

    The signature vouches for the count, so a spare is included only if it was seen. Cells that the
    reviewer left unidentified are no class to learn.
    """
    run = read_run(run_folder)
    if not run.signed:
        raise InputError(
            f"{run_folder}: not signed, so its labels are only suggestions. Sign it in the console."
        )
    unchecked_ids = run.spare_ids() - run.review.seen_ids
    chosen = {cell_id: each.sub_label for cell_id, each in run.review.corrections.items()}
    return [
        (run.folder / cell.image, run.label_of(cell), cell.recognised_at_um_per_px, chosen.get(cell.id, ""))
        for cell in run.cells
        if cell.id not in unchecked_ids and run.label_of(cell) != "unidentified"
    ]
