"""The SQLite cache of a store's logs. Deleting it changes only speed."""
