#!/usr/bin/env python3
"""Races Berth against cuDSS 1.0 on the wide set's indefinite matrices.

The job is a refactorisation and a solve to a normwise backward error of 1e-10. Berth's solve is its
default one, refined and judged, unless the plain one gets there. cuDSS gets the fastest of its
modes that reaches that error, with the fewest refinement steps that it needs. The script exits 1 if
the goal is missed, and needs CuPy.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp
from cudss import SYMMETRIC_AND_UPPER, Cudss
from harness import chosen_names, make_parser, matrix_path, mean, print_table, ratio, run_berth

MATRICES = ["stokes2d", "scenario-tree", "network-flow", "barrier"]
TARGET, GOAL = 1e-10, 3

MATCHING, PIVOTING = 3, 7
MODES = {
    "no pivoting": {},
    "diagonal pivoting": {PIVOTING: 4},
    "Bunch-Kaufman": {PIVOTING: 6},
    "matching": {MATCHING: 6, PIVOTING: 0},
}


def modes_that_reach(cudss: Cudss, path: Path) -> Iterator[tuple[float, str]]:
    """The first mode does the least, so no other beats it where it needs no refinement."""
    full = sp.coo_array(scipy.io.mmread(path), dtype=np.float64)
    for name, mode in MODES.items():
        try:
            report = cudss.measure_as(SYMMETRIC_AND_UPPER, full, mode=mode, target=TARGET)
        except RuntimeError as error:
            print(f"{path.stem}, {name}: {error}", file=sys.stderr)
            continue
        print(f"{path.stem}, {name}: {report}", file=sys.stderr, flush=True)
        if report["backward_error"] <= TARGET:
            ms, steps = report["ms"], report["refinement_steps"]
            yield ms["refactor"] + ms["solve"], f"{name}, {steps} steps"
            if not mode and not steps:
                return


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--cudss", type=Path, required=True, metavar="LIBDIR")
    args = parser.parse_args()
    cudss = Cudss(args.cudss.resolve())
    rows, ratios = [], []
    for name in chosen_names(args, MATRICES):
        path = matrix_path(args, name)
        report = run_berth(args.berth, ["bench", path, "--device", "cuda"], args.timeout)
        if "failure" in report or not (report["refined_backward_error"] or 0) <= TARGET:
            sys.exit(f"Berth failed on {name}: {report}")
        solve = "solve" if report["backward_error"] <= TARGET else "solve_refined"
        ours = report["ms"]["refactor"] + report["ms"][solve]
        theirs, mode = min(modes_that_reach(cudss, path), default=(None, "none reaches it"))
        ratios.append(ratio(theirs, ours))
        rows.append([name, ours, report["backward_error"], theirs, mode, ratios[-1]])
    header = ["matrix", "Berth", "its unrefined error", cudss.name, "its mode", "ratio"]
    print_table("Milliseconds", header, [*rows, ["mean", *[None] * 4, mean(ratios)]])
    return int((mean(ratios) or GOAL) < GOAL)


if __name__ == "__main__":
    sys.exit(main())
