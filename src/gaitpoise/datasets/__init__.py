"""Readers for labelled sets of people."""
