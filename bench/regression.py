#!/usr/bin/env python3
"""Races this build against an earlier one. A ratio above 1 means that this build is faster.

The two take turns on each matrix, and each phase keeps its best time. A default solve counts only
where both took the same refinement steps. It fails if a mean is under its limit, or if repeated
runs differ in their bits.
"""

import sys
from pathlib import Path

from harness import (
    Report,
    chosen_names,
    make_parser,
    matrix_path,
    mean,
    print_table,
    ratio,
    run_berth,
)
from sets import CPU_SET, GPU_SET

LIMITS = {"analyse": 0.95, "refactor": 0.95, "solve": 0.95, "solve_refined": 0.90}


def best(reports: list[Report], phase: str) -> float | None:
    return min((report["ms"][phase] for report in reports), default=None)


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--earlier", type=Path, required=True, help="the earlier build's command")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=0, help="default: Berth's own")
    parser.add_argument("--limit", type=float, help="for every phase, in place of the usual ones")
    args = parser.parse_args()
    limits = {phase: args.limit or usual for phase, usual in LIMITS.items()}

    rows: list[list[object]] = []
    gains: dict[str, list[float | None]] = {phase: [] for phase in LIMITS}
    faults = []
    for name in chosen_names(args, CPU_SET if args.device == "cpu" else GPU_SET):
        command = ["bench", matrix_path(args, name), "--device", args.device]
        command += ["--threads", args.threads] if args.threads else []
        runs = [
            run_berth(berth, command, args.timeout)
            for _ in range(args.rounds)
            for berth in (args.earlier, args.berth)
        ]
        if failure := next((run["failure"] for run in runs if "failure" in run), None):
            faults.append(f"{name}: {failure}")
            continue
        old, new = runs[0::2], runs[1::2]
        if not all(run["same_bits"] for run in new):
            faults.append(f"{name}: the bits differ")
        steps = [run["refinement_steps"] for run in runs[:2]]
        row: list[object] = [name]
        for phase in LIMITS:
            gain = ratio(best(old, phase), best(new, phase))
            gains[phase].append(gain if phase != "solve_refined" or steps[0] == steps[1] else None)
            row += [best(new, phase), gain]
        rows.append([*row, "{} to {}".format(*steps)])
    means = {phase: mean(gains[phase]) for phase in LIMITS}
    rows.append(["mean", *(cell for gain in means.values() for cell in (None, gain)), None])
    header = [title for phase in LIMITS for title in (phase, "ratio")]
    print_table("This build's times, in ms", ["matrix", *header, "steps"], rows)
    faults += [f"{p} is under {limits[p]}" for p, gain in means.items() if (gain or 0) < limits[p]]
    print("", *faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
