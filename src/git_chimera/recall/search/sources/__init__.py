"""How the records of each kind are indexed, filtered and shown. `kinds.py` lists them."""
