"""Small helpers that know nothing about git or records."""
