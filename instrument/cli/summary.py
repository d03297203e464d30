"""A result as the terminal shows it, and the exit status that goes with it."""

from pathlib import Path
from typing import NoReturn

import typer

from smearscan.analysis.record.wording import DISCLAIMER
from smearscan.analysis.results.differential import Result
from smearscan.analysis.results.figures import Figure
from smearscan.analysis.results.result_files import held_table_notice
from smearscan.analysis.results.table import Row
from smearscan.instrument.cli.film_summary import film_lines

EXIT_STATUS = {"complete": 0, "short": 3, "failed": 4, "stopped": 130}


def exit_with_summary(result: Result, folder: Path) -> NoReturn:
    lines = [
        f"{result.status.capitalize()}: {result.reason or f'{result.counted} cells'} ({result.seconds:.0f} s)"
    ]
    if result.counted:
        wbc = result.table.wbc
        lines += [
            "",
            f"{'':24}{'Count':>6}{'%':>5}     {'95% interval':14}{'10^9/L' if wbc else ''}".rstrip(),
        ]
        rows = sorted((row for row in result.table.rows if row.count), key=lambda row: not row.in_count)
        lines += map(_line, rows)
        if wbc:
            lines.append(f"{'WBC':54}{_marked(wbc, 6)}".rstrip())
    if result.counted or result.status in ("complete", "short"):
        lines += ["", *film_lines(result.film)]
    lines += ["", *(f"! CRITICAL: {text}" for text in result.critical.values())]
    lines += [
        f"! {flag}" for flag in (*result.open_flags, result.low_count, held_table_notice(folder)) if flag
    ]
    lines.append(f"Report: {folder / 'report.html'}")
    if result.status in ("failed", "stopped"):
        lines.append(f'To go on: smearscan resume "{folder}"')
    elif result.counted:
        lines.append(f'To review and sign: smearscan console "{folder.absolute().parent}"')
    typer.echo("\n".join([*lines, DISCLAIMER]))
    raise typer.Exit(EXIT_STATUS[result.status])


def _line(row: Row) -> str:
    start = f"{'  ' * bool(row.sub_label) + row.heading:24}{row.count:6}"
    if not row.in_count:
        return f"{start}          not in the count"
    interval = row.ci95_text.replace("–", " to ")
    return f"{start}{_marked(row.percent, 5)}  {interval:14}{_marked(row.absolute, 6)}".rstrip()


def _marked(figure: Figure | None, width: int) -> str:
    return f"{figure.text:>{width}} {figure.mark.replace('N', ''):2}" if figure else ""
