"""What is derived from memories: links, patterns, topics, summaries and comparisons."""
