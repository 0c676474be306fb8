"""How long a human's decision takes to arrive, and an event to show."""

import time

from benchmarks.measure import p95, report
from notifyd import client

ROUNDS = 100


def _report(what, samples):
    seconds = p95(samples)
    report(what, f"{seconds * 1000:.1f} ms", f"p95 of {len(samples)}", "under 50 ms", seconds < 0.05)


def decision_to_exit(sandbox):
    sandbox.start_daemon()
    samples = []
    for _ in range(ROUNDS):
        hook = sandbox.ask()
        decision = {"op": "decide", "id": hook.id, "decision": "approve"}
        start = time.perf_counter()
        client.exchange(sandbox.home.approve_socket, decision)
        hook.process.wait()
        samples.append(time.perf_counter() - start)
        assert hook.decision == {"behavior": "allow"}
    _report("Decision to hook exit", samples)
