#!/usr/bin/env python3
"""Races Berth's CPU path against the better of PARDISO and QDLDL on each matrix and phase.

A ratio above 1 means that Berth is faster. "factor" is the first factorisation, "first" adds the
analysis to it, and "cold" a solve too, which for Berth is refined and judged. It exits 1 if a goal
is missed, and needs the PyPI packages mkl and qdldl. QDLDL has one thread, so from 16 threads on
the peer is PARDISO alone.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cpu_peers import Times, time_peers
from harness import chosen_names, cold_job, make_parser, matrix_path, mean, print_table, run_berth
from sets import CPU_SET

PHASES = ("factor", "first", "refactor", "solve", "cold")
MANY_THREADS = 16

# For the mean and for the lowest ratio of each phase.
GOALS_WITH_FEW = {"first": (1.0, 0.8), "refactor": (1.2, 0.8), "solve": (1.2, 0.8)}
GOALS_WITH_MANY = {"solve": (1.2, 0.8), "cold": (3.0, 1.0)}


def time_berth(args: argparse.Namespace, path: Path) -> Times:
    command = ["bench", path, "--csr", "--device", "cpu", "--threads", args.threads]
    report = run_berth(args.berth, command, args.timeout)
    if "failure" in report:
        sys.exit(f"Berth failed on {path}: {report['failure']}")
    ms = report["ms"]
    return {phase: ms[phase] for phase in ("factor", "refactor", "solve")} | {
        "first": ms["analyse"] + ms["factor"],
        "cold": cold_job(ms),
    }


def race(args: argparse.Namespace, name: str) -> dict[str, Times]:
    """Each solver's best round. The peers' process ends, so its threads cannot spin beside ours."""
    path = matrix_path(args, name)
    with_qdldl = args.threads < MANY_THREADS
    best: dict[str, Times] = {}
    for _ in range(args.rounds):
        with ProcessPoolExecutor(1) as process:
            found = process.submit(time_peers, path, args.threads, with_qdldl).result()
        for solver, times in (found | {"Berth": time_berth(args, path)}).items():
            earlier = best.get(solver, times)
            best[solver] = {phase: min(ms, earlier[phase]) for phase, ms in times.items()}
    print(name, best, file=sys.stderr, flush=True)
    return best


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=1, help="keep each solver's best of these")
    args = parser.parse_args()

    rows: list[list[object]] = []
    ratios: dict[str, list[float]] = {phase: [] for phase in PHASES}
    for name in chosen_names(args, CPU_SET):
        peers = race(args, name)
        berth = peers.pop("Berth")
        rows.append([name])
        for phase in PHASES:
            peer_ms, peer = min((ms[phase], peer) for peer, ms in peers.items() if phase in ms)
            ratios[phase].append(peer_ms / berth[phase])
            rows[-1] += [berth[phase], f"{peer_ms / berth[phase]:.2f} {peer[0]}"]
    header = ["matrix"] + [title for phase in PHASES for title in (f"{phase} ms", "ratio")]
    print_table("Berth's times, and ratios to (P)ARDISO or (Q)DLDL", header, rows)

    goals = GOALS_WITH_MANY if args.threads >= MANY_THREADS else GOALS_WITH_FEW
    summary: list[list[object]] = []
    for phase in PHASES:
        average, lowest = mean(ratios[phase]) or 0, min(ratios[phase], default=0)
        if goal := goals.get(phase):
            verdict = "ok" if average >= goal[0] and lowest >= goal[1] else "MISSED"
            summary.append([phase, average, goal[0], lowest, goal[1], verdict])
        else:
            summary.append([phase, average, None, lowest, None, None])
    print_table("Goals", ["phase", "mean", "goal", "lowest", "goal", "verdict"], summary)
    return 1 if any(row[-1] == "MISSED" for row in summary) else 0


if __name__ == "__main__":
    sys.exit(main())
