"""The errors that users are meant to read."""


class GaitpoiseError(Exception):
    """A fault in the input, settings or environment. The message names the cause and, where known, the fix."""


class UnreadableInput(GaitpoiseError):
    """A fault of one input, which need not stop work on the others."""


class DamagedPicture(UnreadableInput):
    """One picture that cannot be read, which need not stop work on the rest of its folder."""
