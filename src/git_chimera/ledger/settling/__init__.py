"""Deciding, test by test, whether a later run settles a failure."""
