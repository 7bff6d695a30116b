"""Scoring results, and the reports that show the scores."""
