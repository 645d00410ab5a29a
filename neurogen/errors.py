"""Failures that are the user's to fix."""


class InputError(ValueError):
    """Bad input. The message names the file, column or option, and what to do."""
