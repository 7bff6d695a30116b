"""The error that users are meant to read."""


class GaitpoiseError(Exception):
    """A fault in the input, settings or environment. The message names the cause and, where known, the fix."""
