"""Thin click commands. Each imports its workflow only when it runs, so that help answers at once."""
