"""What a hook starts: the daemon, without the cost of loading the command line."""

import sys

from notifyd.daemon.lifecycle import run
from notifyd.errors import Problem
from notifyd.home import Home

try:
    run(Home.from_environment())
except Problem as problem:
    sys.exit(str(problem))
