"""Building the context that an agent reads at the start of a conversation."""
