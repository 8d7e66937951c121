#!/usr/bin/env python3
"""Measures the peak resident memory of a whole `berth solve --device cpu`, reading included.

Where the factor has over 5e7 entries, it may be 1.5 times their bytes plus 500 bytes for each
unknown. It exits 1 if it is more.
"""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from harness import chosen_names, make_parser, matrix_path, print_table, run_berth

MATRICES = ["control2d-600", "control3d-40", "lap3d-60", "lap3d-100", "control2d-1800"]
LARGE_FACTOR = 5e7
MIB = 2**20


def measure(args: argparse.Namespace, name: str) -> list[object]:
    command = ["solve", matrix_path(args, name), "--device", "cpu", *args.threads]
    report = run_berth(args.berth, command, args.timeout)
    if "failure" in report:
        sys.exit(f"Berth failed on {name}: {report['failure']}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    entries = report["factor_nnz"]
    allowed = 1.5 * 8 * entries + 500 * report["n"]
    verdict = "ok" if peak <= allowed else "MISSED" if entries > LARGE_FACTOR else "exempt"
    return [name, report["threads"], 8 * entries / MIB, peak / MIB, allowed / MIB, verdict]


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--threads", type=lambda count: ["--threads", int(count)], default=[])
    args = parser.parse_args()
    names = chosen_names(args, MATRICES)
    # A process inherits its parent's peak, so each solve gets a fresh and small parent.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as process:
        rows = [process.submit(measure, args, name).result() for name in names]
    header = ["matrix", "threads", "factor MiB", "peak MiB", "allowed MiB", "verdict"]
    print_table("Peak resident memory", header, rows)
    return int(any(row[-1] == "MISSED" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
