"""The rules of the review. Each is a pure function from a diff and records to findings."""
