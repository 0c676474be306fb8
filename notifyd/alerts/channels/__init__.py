"""The ways to reach the user, one file a channel."""
