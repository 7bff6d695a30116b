"""Things to hide people behind."""
