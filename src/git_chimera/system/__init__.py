"""All that differs between operating systems: locks, processes, signals and terminals."""
