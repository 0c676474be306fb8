"""What the human works in: the screens and the `fleet` command."""

import hooks  # noqa: F401  # This lets the module paths of earlier releases be imported.
