#!/usr/bin/env python3
"""Races Berth against MUMPS inside CasADi's Ipopt. A ratio above 1 means that Berth is faster.

A problem is a Maros-Meszaros NAME.mat, or control2d-N or control3d-N: a nonconvex control problem
on a grid with N points a side. The package berth must be importable, and BERTH_DEVICE names its
device. Times are seconds of wall clock, outside Ipopt's function evaluations and inside its solves
of the primal-dual system. Each run has a process of its own.
"""

import argparse
import multiprocessing
import re
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import berth
import casadi as ca
import numpy as np
import scipy.io
import scipy.sparse as sp
from harness import mean, print_table, ratio

# The problem, its derivatives if CasADi would be slow to find them, and the start and bounds.
Problem = tuple[dict[str, Any], dict[str, Any], dict[str, Any]]


@dataclass
class Run:
    is_solved: bool
    iterations: int
    objective: float
    outside: float
    linear: float


def constant(matrix: Any) -> Any:
    return ca.DM(sp.csc_matrix(matrix, dtype=float).sorted_indices())


def quadratic_programme(path: str) -> Problem:
    """The last rows of the file's A are the variables' bounds."""
    data = scipy.io.loadmat(path)
    q, low, high = (data[key].ravel().astype(float) for key in "qlu")
    low[low < -9e19], high[high > 9e19] = -np.inf, np.inf
    n = len(q)
    P, A = constant(data["P"]), constant(sp.csr_matrix(data["A"])[:-n])
    x, p, weight, y = (ca.MX.sym("v", size) for size in (n, 0, 1, A.shape[0]))
    g = ca.densify(A @ x)
    return (
        {"x": x, "f": ca.dot(x, P @ x) / 2 + ca.dot(q, x), "g": g},
        {
            "hess_lag": ca.Function("hessian", [x, p, weight, y], [weight * ca.triu(P)]),
            "jac_g": ca.Function("jacobian", [x, p], [g, ca.MX(A)]),
        },
        {"x0": 0, "lbx": low[-n:], "ubx": high[-n:], "lbg": low[:-n], "ubg": high[:-n]},
    )


def control(dimensions: int, side: int) -> Problem:
    """Steers y towards a wave, where -Δy = 30 (y - y³) + u y + u, and both are bounded."""
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    wave = np.sin(2 * np.pi * np.arange(1, side + 1) / (side + 1))
    laplacian, target = line, wave
    for _ in range(dimensions - 1):
        laplacian, target = sp.kronsum(laplacian, line), np.kron(target, wave)
    n, h2 = len(target), (side + 1.0) ** -2
    x = ca.MX.sym("x", 2 * n)
    y, u = x[:n], x[n:]
    g = constant(laplacian) @ y - h2 * (30 * (y - y**3) + u * y + u)
    bounds = np.repeat([0.7, 60], n)
    return (
        {"x": x, "f": ca.sumsqr(y - target) + 1e-4 * ca.sumsqr(u), "g": g},
        {},
        {"x0": 0, "lbx": -bounds, "ubx": bounds, "lbg": 0, "ubg": 0},
    )


def run(name: str, solver_options: dict[str, str], limit: float) -> Run:
    grid = re.fullmatch(r"control([23])d-(\d+)", name)
    nlp, given, start = control(int(grid[1]), int(grid[2])) if grid else quadratic_programme(name)
    with tempfile.NamedTemporaryFile("r") as log:
        ipopt = {"print_level": 0, "sb": "yes", "max_iter": 500, "max_wall_time": limit}
        ipopt |= {"output_file": log.name, "file_print_level": 3, "print_timing_statistics": "yes"}
        given |= {"ipopt": ipopt | solver_options, "print_time": False, "record_time": True}
        solver = ca.nlpsol("solver", "ipopt", nlp, given)
        began = time.perf_counter()
        objective = float(solver(**start)["f"])
        seconds = time.perf_counter() - began
        timing = re.search(r"PDSystemSolverTotal\..*wall: *([\d.]+)", log.read())
        linear = float(timing[1]) if timing else 0
    stats = solver.stats()
    evaluating = sum(value for key, value in stats.items() if key.startswith("t_wall_nlp"))
    return Run(stats["success"], stats["iter_count"], objective, seconds - evaluating, linear)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("problems", nargs="+", metavar="PROBLEM")
    parser.add_argument("--limit", type=float, default=20, help="seconds for one run")
    args = parser.parse_args()

    solvers = (berth.ipopt.options(), {"linear_solver": "mumps"})
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        runs = {
            Path(name).stem: [pool.apply(run, (name, solver, args.limit)) for solver in solvers]
            for name in args.problems
        }
    both = {name: pair for name, pair in runs.items() if pair[0].is_solved and pair[1].is_solved}
    print_table(
        "Berth and MUMPS",
        ["problem", "iterations", "MUMPS", "outside", "ratio", "linear", "ratio"],
        (
            [name, *(r.iterations if r.is_solved else None for r in (ours, peer))]
            + [ours.outside, ratio(peer.outside, ours.outside)]
            + [ours.linear, ratio(peer.linear, ours.linear)]
            for name, (ours, peer) in runs.items()
        ),
    )
    totals: dict[str, object] = {
        "solved with Berth": sum(ours.is_solved for ours, _ in runs.values()),
        "solved with MUMPS": sum(peer.is_solved for _, peer in runs.values()),
        "ratio of the sums, where both solve": ratio(
            *(sum(pair[i].outside for pair in both.values()) for i in (1, 0))
        ),
        "mean ratio": mean(ratio(peer.outside, ours.outside) for ours, peer in both.values()),
    }
    print_table("Over the set", ["figure", "value"], totals.items())
    faults = [
        f"{name}: the objectives are {ours.objective:.8g} and {peer.objective:.8g}"
        for name, (ours, peer) in both.items()
        if abs(ours.objective - peer.objective) > 1e-5 * max(1, abs(peer.objective))
    ] + [
        f"{name}: over twice as slow"
        for name, (ours, peer) in both.items()
        if ours.outside > max(0.1, 2 * peer.outside)
    ]
    print("", *faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
