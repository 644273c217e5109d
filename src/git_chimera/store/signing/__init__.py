"""Signing records with Ed25519 keys, and deciding which keys a team trusts."""
