"""Rendered data that ships with gaitpoise."""

from pathlib import Path

ASSETS = Path(__file__).parent
