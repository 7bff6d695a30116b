"""Frozen models that cut out what is visible of a person: POISE's S."""
