"""A review for people and for tools. In every format, the change's own text stays text."""
