"""Rendered people with exact masks and joints. Space is in metres: Y up, people face +Z, their left is +X."""
