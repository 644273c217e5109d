"""Finding the run that fixed a failure."""
