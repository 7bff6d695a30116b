"""Results on disk: tracks, the folder that holds one input's tracks, and MOTChallenge text."""
