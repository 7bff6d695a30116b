"""Finding, reading and writing footage. PyAV is imported only when a video file is opened."""
