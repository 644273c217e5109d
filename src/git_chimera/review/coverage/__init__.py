"""Measuring which lines of the changed files a run of the tests executed."""
