"""Comparing source code by its syntax, so that only a change of behaviour counts as a change."""
