"""Reading a change: its files, its tests, and what those tests assert."""
