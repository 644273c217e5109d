"""The review's rules. Each is a pure function that returns findings, in a file of its own."""
