"""The process that owns a home."""
