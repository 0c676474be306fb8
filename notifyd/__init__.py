"""The daemon, its store and its commands."""

import hooks  # noqa: F401  # This lets the module paths of earlier releases be imported.

__version__ = "0.1.0"
