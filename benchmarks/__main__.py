"""`python -m benchmarks [NAME...]` runs those whose name holds one of the words, or all."""

import sys

from benchmarks import hook
from tests.support.sandbox import throwaway

for benchmark in (hook.acknowledged, hook.daemon_down):
    if any(word in f"{benchmark.__module__}.{benchmark.__name__}" for word in sys.argv[1:] or [""]):
        with throwaway() as sandbox:
            benchmark(sandbox)
