"""Stored results in other tools' formats."""
