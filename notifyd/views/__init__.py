"""What screens, commands, pages and alerts show: one view of a session, and one of a request."""
