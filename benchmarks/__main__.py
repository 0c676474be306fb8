"""`python -m benchmarks [NAME...]` runs those whose name holds one of the words, or all."""

import sys

from benchmarks import hook, latency
from tests.support.sandbox import throwaway

for benchmark in (hook.acknowledged, hook.daemon_down, latency.decision_to_exit):
    if any(word in f"{benchmark.__module__}.{benchmark.__name__}" for word in sys.argv[1:] or [""]):
        with throwaway() as sandbox:
            benchmark(sandbox)
