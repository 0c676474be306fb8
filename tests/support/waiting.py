"""Waiting for a condition."""

import time


def until(check, timeout=30, explain=lambda: ""):
    """The first true result of `check`."""
    give_up = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < give_up, f"still {result!r} after {timeout} s\n{explain()}"
        time.sleep(0.02)
    return result
