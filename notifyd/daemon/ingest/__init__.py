"""Where events come in: the sockets, the spool, and the watcher of agents' files."""
