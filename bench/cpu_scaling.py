#!/usr/bin/env python3
"""Measures how the CPU path's times fall with threads, and its peak resident memory.

Times come from `berth bench`. Memory is that of a whole `berth solve`, reading included; where the
factor has over 5e7 entries it may be 1.5 times their bytes plus 500 bytes for each unknown.
It exits 1 if a goal is missed.
"""

import argparse
import os
import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from harness import Report, chosen_names, make_parser, matrix_path, print_table, run_berth

LARGE_FACTOR = 5e7
# For a matrix and a thread count, the least gain in a refactorisation over one thread.
SPEED_GOALS = {("lap3d-100", 16): 6}
MIB = 2**20

Row = list[object]


def run(args: argparse.Namespace, command: str, name: str, threads: int) -> Report:
    flags = ["--device", "cpu", "--threads", threads]
    report = run_berth(args.berth, [command, matrix_path(args, name), *flags], args.timeout)
    if "failure" in report:
        sys.exit(f"Berth failed on {name}: {report['failure']}")
    return report


def solve_with_peak(args: argparse.Namespace, name: str, threads: int) -> tuple[Report, int]:
    report = run(args, "solve", name, threads)
    return report, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024


def memory_rows(args: argparse.Namespace, name: str) -> Iterator[Row]:
    """A process's peak starts from its parent's, so each solve has a fresh, small parent."""
    threads = max(args.threads)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        report, peak = process.submit(solve_with_peak, args, name, threads).result()
    entries = report["factor_nnz"]
    allowed = 1.5 * 8 * entries + 500 * report["n"]
    verdict = None if entries <= LARGE_FACTOR else "ok" if peak <= allowed else "MISSED"
    yield [name, threads, 8 * entries / MIB, peak / MIB, allowed / MIB, verdict]


def time_rows(args: argparse.Namespace, name: str) -> Iterator[Row]:
    alone = run(args, "bench", name, 1)
    for threads in sorted({1, *args.threads}):
        report = run(args, "bench", name, threads) if threads > 1 else alone
        ms = report["ms"]
        gains = {phase: alone["ms"][phase] / ms[phase] for phase in ("refactor", "solve")}
        goal = SPEED_GOALS.get((name, threads))
        verdict = goal and ("ok" if gains["refactor"] >= goal else "MISSED")
        refactor = [ms["refactor"], report["flops"] / ms["refactor"] / 1e6, gains["refactor"]]
        yield [name, threads, *refactor, ms["solve"], gains["solve"], verdict]


TABLES = {
    "time": (time_rows, ["refactor ms", "GFLOP/s", "gain", "solve ms", "gain"]),
    "memory": (memory_rows, ["factor MiB", "peak MiB", "allowed MiB"]),
}


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--threads", type=int, action="append", help="default: every core")
    parser.add_argument("--only", choices=TABLES)
    args = parser.parse_args()
    args.threads = args.threads or [len(os.sched_getaffinity(0))]
    names = chosen_names(args, ["control3d-40", "lap3d-60", "lap3d-100"])

    missed = False
    for title, (measure, header) in TABLES.items():
        if args.only in (None, title):
            rows = [row for name in names for row in measure(args, name)]
            print_table(title.capitalize(), ["matrix", "threads", *header, "verdict"], rows)
            missed |= any(row[-1] == "MISSED" for row in rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
