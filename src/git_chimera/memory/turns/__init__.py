"""The private log of conversation turns."""
