"""The review of a change: whether to trust it, and where to look."""
