#!/usr/bin/env python3
"""Turns samples, as lines of "scenario runtime value", into a table of medians, p95 and ratios.

The first runtime is ours. Each ratio is the best peer's median divided by ours.
"""

import math
import statistics
import sys


def main():
    samples = {}
    for line in sys.stdin:
        scenario, runtime, value = line.split()
        samples.setdefault(scenario, {}).setdefault(runtime, []).append(float(value))
    if not samples:
        sys.exit("report: no samples")
    runtimes = list(next(iter(samples.values())))
    print(f"{'median (p95)':<18}" + "".join(f"{name:>20}" for name in runtimes) + f"{'ratio':>9}")
    for scenario, by_runtime in samples.items():
        medians = [statistics.median(by_runtime[name]) for name in runtimes]
        p95s = [sorted(v)[math.ceil(0.95 * len(v)) - 1] for v in map(by_runtime.get, runtimes)]
        cells = "".join(f"{f'{m:.2f} ({p:.2f})':>20}" for m, p in zip(medians, p95s))
        unit = "MiB" if scenario.endswith("rss") else "ms"
        ratio = f"{min(medians[1:]) / medians[0]:>8.1f}x" if medians[1:] else ""
        print(f"{f'{scenario}, {unit}':<18}{cells}{ratio}")


main()
