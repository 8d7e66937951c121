#!/usr/bin/env python3
"""Races berth.scipy.spsolve against SciPy's, on symmetric and unsymmetric grids of three sizes.

It needs the package installed. Each time is the least of the calls made in about a second, and is
of the clock, or with --processor of all the process's threads.
"""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse.linalg
from berth.scipy import spsolve
from generate import convection, laplacian
from harness import print_table

# Each grid's side and dimensions, and the least ratio of SciPy's time to Berth's.
GRIDS = [(10, 1, 0.5), (1000, 1, 1), (32, 2, 1), (10, 3, 1), (317, 2, 5), (47, 3, 5)]


def least_seconds(solve: Callable[..., Any], matrix: Any, clock: Callable[[], float]) -> float:
    b = np.ones(matrix.shape[0])
    times: list[float] = []
    deadline = time.perf_counter() + 1
    while not times or time.perf_counter() < deadline:
        start = clock()
        x = solve(matrix, b)
        times.append(clock() - start)
    assert abs(matrix @ x - b).max() < 1e-8
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=float, default=np.inf, help="skip more unknowns than this")
    parser.add_argument("--processor", action="store_true", help="for a busy machine")
    args = parser.parse_args()
    clock = time.process_time if args.processor else time.perf_counter
    rows, is_met = [], True
    for side, dims, goal in GRIDS:
        for make in (laplacian, convection) if side**dims <= args.most else ():
            matrix = make(side, dims).tocsc()
            theirs = least_seconds(scipy.sparse.linalg.spsolve, matrix, clock)
            ours = least_seconds(spsolve, matrix, clock)
            name = f"{make.__name__}, {dims}D"
            rows.append((name, side**dims, 1e3 * theirs, 1e3 * ours, theirs / ours, goal))
            is_met &= theirs / ours >= goal
    print_table("Milliseconds", ("Matrix", "Unknowns", "SciPy", "Berth", "Ratio", "Goal"), rows)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
