"""`python -m benchmarks [WORD...]` runs those whose name holds one of the words, or all."""

import sys

import pytest

from benchmarks import hook, latency, scale, throughput
from tests.support import isolation
from tests.support.sandbox import throwaway

BENCHMARKS = (
    *(hook.acknowledged, hook.daemon_down, throughput.ingest, throughput.http_messages),
    *(latency.decision_to_exit, latency.acknowledgement_to_paint, latency.over_links, scale.reading, scale.footprint),
)

isolation.leave_the_network()
for benchmark in BENCHMARKS:
    if any(word in f"{benchmark.__module__}.{benchmark.__name__}" for word in sys.argv[1:] or [""]):
        with throwaway() as sandbox:
            try:
                benchmark(sandbox)
            except pytest.skip.Exception as missing:
                print(f"{benchmark.__name__} was not run: it {missing}")
