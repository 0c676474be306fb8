"""Wiring the hook into each agent's configuration, and out again."""
