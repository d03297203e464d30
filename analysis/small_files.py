"""Reading a file that must be small."""

from pathlib import Path

from smearscan.analysis.errors import InputError


def read_small_file(path: Path, most_bytes: int, *, if_unreadable: str, if_larger: str) -> bytes:
    """Reads no more than the limit, whatever the path names. The two texts end the errors' messages."""
    try:
        with path.open("rb") as file:
            raw = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. {if_unreadable}") from None
    if len(raw) > most_bytes:
        raise InputError(f"{path}: {if_larger}")
    return raw
