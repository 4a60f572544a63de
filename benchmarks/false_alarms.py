"""Check each correct sampler of the test corpus under many seeds: python benchmarks/false_alarms.py [SEEDS] [EFFORT]"""

import sys
from pathlib import Path

import gibbs

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from corpus import CORRECT, having


def main(seeds: int = 200, effort: float = 0.2) -> int:
    models, alarms = {name: having(*case) for name, case in CORRECT.items()}, 0
    for seed in range(seeds):
        for name, model in models.items():
            report = gibbs.check(model, rng=seed, effort=effort)
            if not report.ok:
                alarms += 1
                print(f"{name}, seed {seed}: {report}")
        print(f"{alarms} false alarms in {len(models)} samplers × {seed + 1} seeds", flush=True)
    return alarms


if __name__ == "__main__":
    sys.exit(main(*(kind(text) for kind, text in zip((int, float), sys.argv[1:], strict=False))) > 0)
