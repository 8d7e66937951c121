"""Times MKL PARDISO and QDLDL in this process, without refinement. A time is the best of a few."""

import ctypes
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from harness import times_ms

# QDLDL takes minutes on larger factors, where PARDISO is many times faster.
QDLDL_MOST_ENTRIES = 2e7
ANALYSE, FACTOR, SOLVE, RELEASE = 11, 22, 33, -1
DEFINITE, SYMMETRIC_INDEFINITE, COMPLEX_SYMMETRIC, UNSYMMETRIC = 2, -2, 6, 11
FACTOR_ENTRIES = 17
# By index into iparm: own settings, threaded dissection, pivots perturbed to 1e-8, count the
# factor's entries, Bunch-Kaufman pivots, and indices from 0.
PARDISO_OPTIONS = {0: 1, 1: 3, 9: 8, FACTOR_ENTRIES: -1, 20: 1, 34: 1}
MATCHING = {10: 1, 12: 1}

# Milliseconds by phase. "first" is analysis and the first factorisation; "cold" adds a solve.
Times = dict[str, float]


def best_ms(work: Callable[[], object], runs: int) -> float:
    return min(times_ms(work, runs, seconds=runs))


def load_mkl(threads: int) -> ctypes.CDLL:
    os.environ["MKL_NUM_THREADS"] = str(threads)
    library = next(file for file in metadata.files("mkl") or [] if "libmkl_rt.so" in file.name)
    return ctypes.CDLL(str(library.locate()))


def right_hand_side(full: Any) -> Any:
    """Not that of a constant solution, which for a Laplacian is only rounding errors."""
    return full @ np.random.default_rng(1).uniform(-1, 1, full.shape[0])


def check(full: Any, b: Any, x: Any, solver: str) -> None:
    if not abs(full @ x - b).max() <= 1e-5 * abs(b).max():
        raise RuntimeError(f"{solver} gave a wrong answer")


class Pardiso:
    """One matrix in PARDISO: by rows with every diagonal entry, and if symmetric its upper half."""

    def __init__(
        self,
        mkl: ctypes.CDLL,
        stored: Any,
        settings: dict[int, int],
        kind: int = SYMMETRIC_INDEFINITE,
    ) -> None:
        self.mkl, self.kind = mkl, kind
        self.handle, self.options = np.zeros(64, np.int64), np.zeros(64, np.int32)
        self.options[list(settings)] = list(settings.values())
        starts, indices = stored.indptr.astype(np.int32), stored.indices.astype(np.int32)
        self.matrix = stored.shape[0], stored.data, starts, indices

    def run(self, phase: int, b: Any, x: Any) -> None:
        error = np.zeros(1, np.int32)
        problem = self.handle, 1, 1, self.kind, phase, *self.matrix
        arguments = *problem, 0, 1, self.options, 0, b, x
        arrays: list[Any] = [np.array(a, np.int32) if isinstance(a, int) else a for a in arguments]
        self.mkl.pardiso(*(array.ctypes for array in arrays), error.ctypes)
        if error[0]:
            raise RuntimeError(f"PARDISO's phase {phase} gave error {error[0]}")


def with_diagonal(matrix: Any) -> Any:
    """By rows, with zeros stored where the diagonal has no entry."""
    entries, diagonal = matrix.tocoo(), np.arange(matrix.shape[0])
    places = np.append(entries.row, diagonal), np.append(entries.col, diagonal)
    return sp.csr_array((np.append(entries.data, np.zeros(diagonal.size)), places))


def time_pardiso(
    mkl: ctypes.CDLL, full: Any, kind: int, settings: dict[int, int]
) -> tuple[Times, int]:
    """Also returns the factor's entries."""
    b, x = right_hand_side(full), np.zeros(full.shape[0], full.dtype)
    stored = with_diagonal(full if kind == UNSYMMETRIC else sp.triu(full))
    solver = Pardiso(mkl, stored, settings, kind)
    run = partial(solver.run, b=b, x=x)
    try:
        analyse = best_ms(lambda: run(ANALYSE), 3)
        times = {
            "factor": best_ms(lambda: run(FACTOR), 1),
            "refactor": best_ms(lambda: run(FACTOR), 3),
            "solve": best_ms(lambda: run(SOLVE), 9),
        }
        entries = int(solver.options[FACTOR_ENTRIES])
    finally:
        run(RELEASE)
    check(full, b, x, "PARDISO")
    return times | {"first": analyse + times["factor"]}, entries


def time_best_pardiso(mkl: ctypes.CDLL, full: Any, is_symmetric: bool) -> tuple[Times, int]:
    """In the cheapest mode that gives the right answer."""
    if is_symmetric and full.dtype == complex:
        return time_pardiso(mkl, full, COMPLEX_SYMMETRIC, PARDISO_OPTIONS)
    kind = SYMMETRIC_INDEFINITE if is_symmetric else UNSYMMETRIC
    modes = [(DEFINITE, PARDISO_OPTIONS)] if is_symmetric and full.diagonal().min() > 0 else []
    for mode in [*modes, (kind, PARDISO_OPTIONS)]:
        with suppress(RuntimeError):
            return time_pardiso(mkl, full, *mode)
    return time_pardiso(mkl, full, kind, PARDISO_OPTIONS | MATCHING)


def time_qdldl(full: Any) -> Times:
    import qdldl  # the races without it should not need it

    upper = sp.csc_matrix(sp.triu(full))
    b = right_hand_side(full)
    solvers = []
    times = {
        "first": best_ms(lambda: solvers.append(qdldl.Solver(upper, upper=True)), 3),
        "refactor": best_ms(lambda: solvers[0].update(upper, upper=True), 3),
        "solve": best_ms(lambda: solvers[0].solve(b), 9),
    }
    check(full, b, solvers[0].solve(b), "QDLDL")
    return times


def time_peers(path: Path, threads: int, with_qdldl: bool) -> dict[str, Times]:
    full = sp.csr_array(scipy.io.mmread(path), dtype=np.float64)
    is_symmetric = scipy.io.mminfo(path)[-1] == "symmetric"
    times, entries = time_best_pardiso(load_mkl(threads), full, is_symmetric)
    peers = {"PARDISO": times}
    if with_qdldl and is_symmetric and entries <= QDLDL_MOST_ENTRIES and full.diagonal().all():
        try:
            peers["QDLDL"] = time_qdldl(full)
        except RuntimeError as error:
            print(f"{path.name}: QDLDL is left out: {error}", file=sys.stderr)
    return {peer: ms | {"cold": ms["first"] + ms["solve"]} for peer, ms in peers.items()}
