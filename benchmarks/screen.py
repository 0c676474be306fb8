"""`fleet` on a pseudo-terminal, read as bytes, so that no terminal's own delay is measured."""

import os
import pty
import select
from contextlib import contextmanager


@contextmanager
def opened(sandbox, command):
    """Yields a function that waits until some text has been drawn."""
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm-256color", "COLUMNS": "100", "LINES": "30"}
    process = sandbox.spawn(command, env=env, stdin=theirs, stdout=theirs)
    os.close(theirs)

    def wait_for(text):
        drawn = b""
        while text.encode() not in drawn:
            assert select.select([ours], [], [], 30)[0], drawn
            drawn += os.read(ours, 1 << 16)

    try:
        yield wait_for
    finally:
        process.kill()
        process.wait()
        os.close(ours)
