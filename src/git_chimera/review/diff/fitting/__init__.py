"""Signs that source code was written to satisfy its tests rather than to work."""
