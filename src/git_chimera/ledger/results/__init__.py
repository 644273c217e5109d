"""The results of single tests: capturing them from runners, storing them, and reading them."""
