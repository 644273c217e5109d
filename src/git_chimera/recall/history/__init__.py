"""What the repository already knows: its commits, changelogs and decision records."""
