"""The error that users can mend themselves."""


class InputError(Exception):
    """Bad input. The message names the file, the line or key, and the mend. Exit status 2."""
