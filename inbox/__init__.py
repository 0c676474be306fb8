"""What the human works in: the screens and the `fleet` command."""

import notifyd  # noqa: F401  # This lets the module paths of earlier releases be imported.
