"""`python -m notifyd` is the `notifyd` command."""

from notifyd.cli.main import main

main(prog_name="notifyd")
