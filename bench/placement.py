#!/usr/bin/env python3
"""Compares `--device auto` with the CPU and a GPU on whole jobs, over both sets.

A job is an analysis, one factorisation and many refined solves of host vectors, in a new process.
Short jobs are repeated in turn, and give their median. The CPU is stopped once it has clearly lost
to the GPU.
"""

import argparse
import statistics
import sys
import time

from generate import generate
from harness import Report, chosen_names, make_parser, matrix_path, print_table, ratio, run_berth
from sets import CPU_SET, GPU_SET

LIMIT = 1.3
ROUNDS, SHORT_MS = 3, 1500
WARM_UP = "control3d-40"


def median_ms(reports: list[Report]) -> float | str:
    """Or the cause, if a run failed."""
    failures = [str(report["failure"]) for report in reports if "failure" in report]
    return failures[0] if failures else float(statistics.median(r["ms"]["job"] for r in reports))


def compare(args: argparse.Namespace, name: str) -> list[object]:
    command = ["bench", matrix_path(args, name), "--job", args.solves, "--device"]
    start = time.monotonic()
    gpu = run_berth(args.berth, [*command, args.gpu], args.timeout)
    patience = args.timeout if "failure" in gpu else 1.1 * (time.monotonic() - start) + 0.5
    runs = {
        "cpu": [run_berth(args.berth, [*command, "cpu"], patience)],
        args.gpu: [gpu],
        "auto": [run_berth(args.berth, [*command, "auto"], args.timeout)],
    }
    is_short = "ms" in gpu and gpu["ms"]["job"] < SHORT_MS
    for _ in range(ROUNDS - 1 if is_short else 0):
        for device, reports in runs.items():
            if "ms" in reports[0]:
                reports.append(run_berth(args.berth, [*command, device], args.timeout))

    *named, auto = map(median_ms, runs.values())
    best = min((ms for ms in named if isinstance(ms, float)), default=None)
    loss = ratio(auto, best) if isinstance(auto, float) else None
    chosen = runs["auto"][0]
    why = chosen.get("why", "").partition(": ")[2]
    return [name, *named, auto, loss, chosen.get("device"), why]


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--gpu", default="cuda")
    parser.add_argument("--solves", type=int, default=1000)
    args = parser.parse_args()
    names = chosen_names(args, dict.fromkeys([*CPU_SET, *GPU_SET]))

    # A machine's GPUs are probed and measured once, by the first job that could use one.
    generate([WARM_UP], args.generated)
    run_berth(args.berth, ["bench", matrix_path(args, WARM_UP), "--job", 100], args.timeout)
    missed = []

    def row(name: str) -> list[object]:
        cells = compare(args, name)
        if not isinstance(cells[4], float) or cells[4] > LIMIT:
            missed.append(name)
        return cells

    header = ["matrix", "cpu", args.gpu, "auto", "auto / best", "choice", "predicted"]
    print_table(f"One factorisation and {args.solves} solves, in ms", header, map(row, names))
    print(f"\n{len(names) - len(missed)} of {len(names)} within {LIMIT} times the best")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
