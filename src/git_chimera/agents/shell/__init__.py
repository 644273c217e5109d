"""Shell functions that record the checks which an agent or a person types."""
