"""The start of `fleet`. It answers `fleet bar` before the other commands load."""

import gc
import sys

from inbox.cli.bar import show
from notifyd.errors import Problem
from notifyd.home import Home
from notifyd.views import bar


def main() -> None:
    try:
        if sys.argv[1:] in (["bar"], ["bar", "--format", "json"]):
            gc.freeze()  # The collector would otherwise walk every import again at exit.
            return show(bar.read(Home.from_environment()), sys.argv[-1])
    except (Problem, OSError):
        pass  # The full command reports it.
    from inbox.cli.main import fleet

    fleet()
    return None
