"""What the agents say: the shim that they run, and one adapter for each."""

__import__("notifyd")  # This lets the module paths of earlier releases be imported.
