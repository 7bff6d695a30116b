"""Completing hidden parts from the other frames of a track."""
