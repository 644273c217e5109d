"""Putting our entries into agents' settings, and taking them out again."""
