"""What a test does: what it asserts, on which inputs, and what it skips or mocks."""
