"""Running a command as if it had been typed, and observing how it ends."""
