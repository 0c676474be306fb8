"""`python -m inbox` is the `fleet` command."""

from inbox.cli.main import fleet

fleet(prog_name="fleet")
