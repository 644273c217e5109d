"""The tools that read, write and summarize project memory."""
