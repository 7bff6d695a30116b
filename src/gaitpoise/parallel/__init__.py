"""Sharing work out among threads, processes and the machines of a Ray cluster."""
