#!/usr/bin/env python3
"""Races berth.scipy.spsolve against SciPy's, on symmetric and unsymmetric grids and meshes.

It needs the package installed. Each time is the least of the calls made in about a second, and is
of the clock, or with --processor of all the process's threads.
"""

import argparse
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse.linalg
from berth.scipy import spsolve
from generate import convection, laplacian
from harness import Clock, print_table, times_ms
from meshes import heat, transport

# Each grid's side and dimensions, and the least ratio of SciPy's time to Berth's.
GRIDS = [(10, 1, 0.5), (1000, 1, 1), (32, 2, 1), (10, 3, 1), (317, 2, 5), (47, 3, 5)]
MESH_UNKNOWNS, MESH_GOAL = 100_000, 5


def systems(args: argparse.Namespace) -> Iterator[tuple[str, Any, float]]:
    """Each one's name, matrix and goal."""
    for side, dims, goal in GRIDS:
        if side**dims <= args.most and dims in args.dimensions:
            for grid in (laplacian, convection):
                yield f"{grid.__name__}, {dims}D grid", grid(side, dims), goal
    for dims in (2, 3):
        if args.most >= MESH_UNKNOWNS and dims in args.dimensions:
            for mesh in (heat, transport):
                matrix = mesh(np.random.default_rng(1), MESH_UNKNOWNS, dims)
                yield f"{mesh.__name__}, {dims}D mesh", matrix, MESH_GOAL


def least_ms(solve: Callable[..., Any], matrix: Any, clock: Clock) -> float:
    b = matrix @ np.random.default_rng(1).uniform(-1, 1, matrix.shape[0])
    last: deque[Any] = deque(maxlen=1)
    times = times_ms(lambda: last.append(solve(matrix, b)), np.inf, 1, clock)
    assert abs(matrix @ last[0] - b).max() < 1e-8 * abs(b).max()
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=float, default=np.inf, help="skip more unknowns than this")
    parser.add_argument("--dimensions", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--processor", action="store_true", help="for a busy machine")
    args = parser.parse_args()
    clock = time.process_time if args.processor else time.perf_counter
    rows, is_met = [], True
    for name, given, goal in systems(args):
        matrix = given.tocsc()
        theirs = least_ms(scipy.sparse.linalg.spsolve, matrix, clock)
        ours = least_ms(spsolve, matrix, clock)
        rows.append((name, matrix.shape[0], theirs, ours, theirs / ours, goal))
        is_met &= theirs / ours >= goal
    print_table("Milliseconds", ("Matrix", "Unknowns", "SciPy", "Berth", "Ratio", "Goal"), rows)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
