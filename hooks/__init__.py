"""What the agents say: the shim that they run, and one adapter for each."""

from hooks import old_names

old_names.install()
