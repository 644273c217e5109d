"""How records relate to git's branches: which work is merged here, and by which commit."""
