"""Failures that the user can act on. Each message is one line: the cause, then the next step."""


class Problem(Exception):
    pass


class DaemonDown(Problem):
    pass


class BadRequest(Problem):
    """The caller's input is wrong, as opposed to the state of things."""
