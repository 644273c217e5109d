"""Searching memory, facts, failures, turns and the playbook."""
