"""The daemon, its store and its commands."""

from notifyd import old_names

old_names.install()

__version__ = "0.1.0"
