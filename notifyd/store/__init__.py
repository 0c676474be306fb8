"""The SQLite database. The daemon is its only writer; anything may read it."""
