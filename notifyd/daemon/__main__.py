"""What a hook starts: the daemon, without the cost of loading the command line."""

import os
import sys

from notifyd.daemon.lifecycle import run
from notifyd.errors import Problem
from notifyd.home import Home

home = Home.from_environment()
try:
    os.getcwd()
except FileNotFoundError:
    # A hook starts the daemon inside the home. If that was deleted meanwhile, it must not be made again.
    if not home.path.exists():
        sys.exit(f"{home.path} was deleted while notifyd was starting.")
try:
    run(home)
except Problem as problem:
    sys.exit(str(problem))
