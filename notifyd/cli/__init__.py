"""The `notifyd` command, and what every command shares."""
