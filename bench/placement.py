#!/usr/bin/env python3
"""Compares `--device auto` with the CPU and a GPU on whole jobs, over both sets.

A job is an analysis, one factorisation and many refined solves of host vectors, in a new process.
The CPU is stopped once it has clearly lost to the GPU.
"""

import argparse
import sys
import time

from generate import generate
from harness import chosen_names, make_parser, matrix_path, print_table, ratio, run_berth
from sets import CPU_SET, GPU_SET

LIMIT = 1.3
WARM_UP = "control3d-40"


def compare(args: argparse.Namespace, name: str) -> list[object]:
    command = ["bench", matrix_path(args, name), "--job", args.solves, "--device"]
    start = time.monotonic()
    gpu = run_berth(args.berth, [*command, args.gpu], args.timeout)
    patience = args.timeout if "failure" in gpu else 1.5 * (time.monotonic() - start)
    cpu = run_berth(args.berth, [*command, "cpu"], patience)
    auto = run_berth(args.berth, [*command, "auto"], args.timeout)

    reports = [cpu, gpu, auto]
    best = min((report["ms"]["job"] for report in reports[:2] if "ms" in report), default=None)
    loss = ratio(auto["ms"]["job"], best) if "ms" in auto else None
    times = [report["ms"]["job"] if "ms" in report else report["failure"] for report in reports]
    return [name, *times, loss, auto.get("device"), auto.get("why", "").partition(": ")[2]]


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
