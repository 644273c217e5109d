"""Checkpoints: signed indexes of the ledger, with which a gate reads only a small part of it."""
