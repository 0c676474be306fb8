"""Pure rules: a session's state, messages, and which requests are held."""
