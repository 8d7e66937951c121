#!/usr/bin/env python3
"""Races Berth's CPU path against MUMPS and PARDISO on the four real indefinite matrices.

Each solver analyses, factors, and refines until the backward error is 1e-14; a time is the best of
a few rounds. Berth's includes the check of its inertia. The ratio is the time of the fastest peer
that gets there over Berth's, and the script exits 1 if it is below a half.
It needs the PyPI packages mkl and qdldl, and a build with -DBERTH_TESTS=ON -DBERTH_MPI=ON.
"""

import argparse
import ctypes
import os
import struct
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from cpu_peers import ANALYSE, FACTOR, PARDISO_OPTIONS, RELEASE, SOLVE, Pardiso, load_mkl
from harness import chosen_names, make_parser, matrix_path, print_table

MATRICES = ["indef-hangglider2", "opf-activsg200", "indef-tuma1", "indef-bratu3d"]
SOLVERS = ["Berth", "MUMPS", "PARDISO", "PARDISO, matching"]
TARGET, MOST_STEPS, GOAL = 1e-14, 40, 0.5
SCALING_AND_MATCHING = {10: 1, 12: 1}
LONG_MS = 3000

# berth_matrix, and berth_options as far as expected_solves.
MATRIX, OPTIONS = "qq5iPPPqP", "NPPiiPPdd"
SYMMETRIC_UPPER_TRIPLETS = 2, 1, 2, 0, 32

Solve = Callable[[Any], Any]

# The time in milliseconds, and the backward error.
Result = tuple[float, float]


class System:
    def __init__(self, path: Path) -> None:
        self.full = sp.csr_array(scipy.io.mmread(path), dtype=np.float64)
        self.n = self.full.shape[0]
        self.b = self.full @ np.random.default_rng(1).uniform(-1, 1, self.n)
        self.norm = abs(self.full).sum(axis=1).max()
        # PARDISO wants every diagonal entry stored.
        self.upper = (sp.triu(self.full, 1) + sp.eye_array(self.n)).tocsr().sorted_indices()
        self.upper.data[self.upper.indptr[:-1]] = self.full.diagonal()
        self.triplets = sp.triu(self.full, format="coo")

    def error(self, x: Any, residual: Any) -> float:
        return float(abs(residual).max() / (self.norm * abs(x).max() + abs(self.b).max()))

    def refine(self, solve: Solve) -> float:
        x, residual, best = np.zeros(self.n), self.b, np.inf
        for _ in range(MOST_STEPS):
            x += solve(residual)
            residual = self.b - self.full @ x
            error = self.error(x, residual)
            if error <= TARGET or not error < best:
                return min(best, error)
            best = error
        return best


@contextmanager
def pardiso(mkl: ctypes.CDLL, system: System, matches: bool) -> Iterator[Solve]:
    settings = PARDISO_OPTIONS | (SCALING_AND_MATCHING if matches else {})
    solver = Pardiso(mkl, system.upper, settings)

    def run(phase: int, b: Any) -> Any:
        x = np.zeros(system.n)
        solver.run(phase, b, x)
        return x

    run(ANALYSE, system.b)
    run(FACTOR, system.b)
    yield lambda b: run(SOLVE, b)
    run(RELEASE, system.b)


@contextmanager
def mumps(library: ctypes.CDLL, system: System) -> Iterator[Solve]:
    a = system.triplets
    arrays = (a.row + 1).astype(np.int32), (a.col + 1).astype(np.int32), a.data
    if (code := library.peer_factor(system.n, a.nnz, *(array.ctypes for array in arrays))) < 0:
        raise RuntimeError(f"MUMPS gave error {code}")

    def solve(b: Any) -> Any:
        x = b.copy()
        library.peer_solve(x.ctypes)
        return x

    yield solve
    library.peer_release()


@contextmanager
def berth(library: ctypes.CDLL, system: System, threads: int) -> Iterator[Solve]:
    a = system.triplets
    rows, columns = a.row.astype(np.int32), a.col.astype(np.int32)
    addresses = rows.ctypes.data, columns.ctypes.data, a.nnz, a.data.ctypes.data
    matrix = struct.pack(MATRIX, system.n, system.n, *SYMMETRIC_UPPER_TRIPLETS, 0, *addresses)
    device = ctypes.create_string_buffer(b"cpu")
    fields = ctypes.addressof(device), 0, threads, 0, 0, 0, 1, 1
    options = struct.pack(OPTIONS, struct.calcsize(OPTIONS), *fields)
    solver = ctypes.c_void_p()

    def call(name: str, *arguments: object) -> None:
        if status := getattr(library, name)(*arguments, None):
            raise RuntimeError(f"{name} gave status {status}")

    def solve(b: Any) -> Any:
        x = np.zeros(system.n)
        call("berth_solve", solver, b.ctypes, x.ctypes, ctypes.c_int64(1))
        return x

    call("berth_analyse", matrix, options, ctypes.byref(solver))
    call("berth_factor", solver, a.data.ctypes)
    yield solve
    library.berth_solver_free(solver)


def time_solver(args: argparse.Namespace, name: str, system: System) -> Result:
    if name == "Berth":
        library = ctypes.CDLL(str(args.berth.with_name("libberth-sparse.so")))
        factor = partial(berth, library, system, args.threads)
    elif name == "MUMPS":
        library = ctypes.CDLL(str(args.berth.with_name("libbench-mumps.so")), ctypes.RTLD_GLOBAL)
        library.peer_start()
        factor = partial(mumps, library, system)
    else:
        factor = partial(pardiso, load_mkl(args.threads), system, "matching" in name)
    clock = time.process_time if args.cpu_time else time.perf_counter
    results: list[Result] = []
    while len(results) < (2 if results and min(results)[0] > LONG_MS else args.rounds):
        start = clock()
        with factor() as solve:
            error = system.refine(solve)
            results.append(((clock() - start) * 1e3, error))
    if name == "MUMPS":
        library.peer_end()
    return min(results)


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(args.threads)

    rows: list[list[object]] = []
    missed = False
    for name in chosen_names(args, MATRICES):
        system = System(matrix_path(args, name))
        results = []
        for solver in SOLVERS:
            # Each solver's process ends, so that its threads cannot spin beside the next one's.
            with ProcessPoolExecutor(1) as process:
                results.append(process.submit(time_solver, args, solver, system).result())
        best_ms = min((ms for ms, error in results[1:] if error <= TARGET), default=np.inf)
        ratio = best_ms / results[0][0]
        missed |= ratio < GOAL or not results[0][1] <= TARGET
        rows.append([name, *(f"{ms:.4g} ({error:.0e})" for ms, error in results), ratio])
    print_table("Milliseconds, and backward errors", ["matrix", *SOLVERS, "ratio"], rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
