"""What each piece of the compiler's tuning earns:  python benchmarks/tuning.py"""

import json
import os
import subprocess
import sys
import tempfile
import time

import gibbs_models as gallery
from cases import CASES, Case

import gibbs
from gibbs.compiler.tuning import PIECES

MODELS = CASES | {"logistic": Case(gallery.Logistic(), ["beta"], 40_000, 0)}


def times(case):
    """The seconds to compile, and the microseconds a sweep."""

    def seconds(draws):
        began = time.process_time()
        gibbs.sample(case.model, draws=draws, chains=1, keep=case.keep, compile=True, rng=1)
        return time.process_time() - began

    first, short, long = seconds(10), min(seconds(10) for _ in range(2)), min(seconds(case.draws) for _ in range(3))
    return first - short, (long - short) / case.draws * 1e6


def without(piece):
    """Each model's times, in a new process with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"GIBBS_TUNING_OFF": piece, "GIBBS_CACHE_DIR": cache}
        return json.loads(subprocess.check_output([sys.executable, __file__, "--measure"], env=environment))


if __name__ == "__main__" and "--measure" in sys.argv:
    print(json.dumps([times(case) for case in MODELS.values()]))
elif __name__ == "__main__":
    tuned = without("")
    print(f"| | {' | '.join(MODELS)} | Compiling them all |\n{'|---' * (len(MODELS) + 2)}|")
    compiling = sum(first for first, _ in tuned)
    print(f"| µs a sweep | {' | '.join(f'{sweep:.2g}' for _, sweep in tuned)} | {compiling:.0f} s |")
    for piece in PIECES:
        found = without(piece)
        ratios = [sweep / best for (_, sweep), (_, best) in zip(found, tuned, strict=True)]
        ratios.append(sum(first for first, _ in found) / compiling)
        print(f"| Without `{piece}` | {' | '.join(f'{ratio:.2f}×' for ratio in ratios)} |", flush=True)
