"""The `fleet` and `inbox` commands."""
