#!/usr/bin/env python3
"""Turns samples, as lines of "scenario runtime value [cpu]", into a table of medians and ratios.

The first runtime is ours. Each ratio is the best peer's median divided by ours. One whose name
ends in * does a smaller job, and "microvm" a larger one: they are shown, and count in no ratio.
"""

import math
import statistics
import sys


def cell(samples):
    if not samples:
        return "-"
    values = sorted(sample[0] for sample in samples)
    return f"{statistics.median(values):.2f} ({values[math.ceil(0.95 * len(values)) - 1]:.2f})"


def ratio(by_runtime, runtimes, column):
    ours, *peers = (
        statistics.median(sample[column] for sample in by_runtime[name])
        for name in runtimes
        if name in by_runtime and not name.endswith(("*", "microvm"))
    )
    return f"{min(peers) / ours:.1f}x" if peers else ""


def main():
    table, runtimes, columns = {}, {}, 0
    for line in sys.stdin:
        scenario, runtime, *values = line.split()
        table.setdefault(scenario, {}).setdefault(runtime, []).append([*map(float, values)])
        runtimes[runtime] = None
        columns = len(values)
    if not table:
        sys.exit("report: no samples")
    width = max(18, *(len(f"{scenario}, ms") for scenario in table))

    def show(label, cells, ratios):
        print(f"{label:<{width}}", *(f"{c:>19}" for c in cells), *(f"{r:>9}" for r in ratios))

    show("median (p95)", runtimes, ["ratio", "CPU ratio"][:columns])
    for scenario, by_runtime in table.items():
        show(
            f"{scenario}, {'MiB' if scenario.endswith('rss') else 'ms'}",
            (cell(by_runtime.get(name)) for name in runtimes),
            (ratio(by_runtime, runtimes, column) for column in range(columns)),
        )


main()
