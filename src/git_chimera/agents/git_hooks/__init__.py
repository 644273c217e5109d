"""The git hooks: installing them, and what they do when git runs them."""
