#!/usr/bin/env python3
"""Races least squares against SuiteSparseQR, and measures its growth with the rows.

The job is analysis, factorisation and one solve, on the CPU. Berth's answer is refined, judged and
of least norm. SPQR has the fastest of its orderings, with one thread of OpenBLAS or with all. It
needs the `berth` package, and exits 1 if a goal is missed. --suitesparse names the folder of
libspqr.so.
"""

import argparse
import multiprocessing
import os
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import berth
import numpy as np
import scipy.io
import scipy.sparse as sp
from harness import Clock, mean, print_table, ratio, times_ms
from spqr import ORDERINGS, Spqr

LEAST_MEAN_RATIO = 1
MOST_GROWTH = 15
MOST_GRADIENT = 1e-9
REAL = "ash219", "lp_e226", "lp_share1b", "n3c4-b4"


def choices(columns: Any, count: int, values: Any = 1.0) -> Any:
    """Row i has its entries in columns[i]."""
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    data = np.broadcast_to(values, columns.shape).ravel()
    return sp.csc_array((data, (rows, columns.ravel())), (len(columns), count))


def differences(side: int, dimensions: int) -> Any:
    """Between the neighbours of a grid. It lacks one rank."""
    step = sp.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(side - 1, side))
    eyes = [sp.eye_array(side**k) for k in range(dimensions)]
    return sp.vstack([sp.kron(sp.kron(a, step), b) for a, b in zip(eyes, eyes[::-1], strict=True)])


def regression(r: Any, rows: int, levels: Sequence[int] = (20, 300)) -> Any:
    """An intercept, three covariates and every dummy of each factor."""
    dummies = [choices(r.integers(count, size=(rows, 1)), count) for count in levels]
    return sp.hstack([np.c_[np.ones(rows), r.normal(size=(rows, 3))], *dummies])


def bundle(r: Any, points: int, cameras: int) -> Any:
    """Each point, of 3 unknowns, gives two equations in each of 4 near cameras, of 9."""
    point = np.repeat(np.arange(points), 8)[:, None]
    camera = (point * cameras // points + np.arange(8 * points)[:, None] // 2 % 4 * 3) % cameras
    columns = np.c_[3 * point + np.arange(3), 3 * points + 9 * camera + np.arange(9)]
    return choices(columns, 3 * points + 9 * cameras, r.normal(size=columns.shape))


def spline(r: Any, rows: int, side: int) -> Any:
    """A surface of cubic B-splines through scattered points."""
    place = r.random((2, rows)) * (side - 3)
    t = place % 1
    weights = [(1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, 3 * (t + t**2 - t**3) + 1, t**3]
    u, v = np.stack(weights, axis=-1) / 6
    i, j = place.astype(int)[..., None] + np.arange(4)
    columns = (i[:, :, None] * side + j[:, None, :]).reshape(rows, 16)
    return choices(columns, side**2, (u[:, :, None] * v[:, None, :]).reshape(rows, 16))


def with_dense_rows(r: Any, A: Any, count: int) -> Any:
    return sp.vstack([A, r.normal(size=(count, A.shape[1]))])


def weighted(r: Any, A: Any, share: float, weight: float) -> Any:
    return sp.diags_array(np.where(r.random(A.shape[0]) < share, weight, 1)) @ A


GENERATED: dict[str, Callable[[Any], Any]] = {
    "levelling-2d": lambda r: differences(250, 2).tocsc()[:, 1:],
    "levelling-3d": lambda r: differences(26, 3).tocsc()[:, 1:],
    "levelling-2d-free": lambda r: differences(250, 2),
    "network-flow": lambda r: differences(200, 2).tocsc()[:, 1:].T,
    "regression": partial(regression, rows=100000),
    "bundle": partial(bundle, points=8000, cameras=100),
    "spline": partial(spline, rows=60000, side=60),
    "dense-rows": lambda r: with_dense_rows(r, differences(50, 2), 3),
    "dense": lambda r: r.normal(size=(4000, 150)),
    "polynomial": lambda r: np.vander(r.random(10000), 14),
    "stiff-2d": lambda r: weighted(r, differences(150, 2).tocsc()[:, 1:], 0.02, 1e9),
}


def problem(name: str, real: Path) -> tuple[Any, Any]:
    r = np.random.default_rng(1)
    A = scipy.io.mmread(real / f"{name}.mtx.gz") if name in REAL else GENERATED[name](r)
    A = sp.csc_array(A, dtype=np.float64)
    return A, A @ r.normal(size=A.shape[1]) + (A.shape[0] > A.shape[1]) * r.normal(size=A.shape[0])


def time_fit(solve: Callable[[], Any], A: Any, b: Any, clock: Clock) -> float | None:
    """None if the answer is no minimiser."""
    x = solve()
    sizes = abs(A).T @ (abs(A) @ abs(x) + abs(b))
    is_right = abs(A.T @ (b - A @ x)).max() <= MOST_GRADIENT * sizes.max()
    return min(times_ms(solve, 50, 0.5, clock)) if is_right else None


def solve_once(A: Any, b: Any, threads: int) -> berth.Solver:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", berth.SingularWarning)
        solver = berth.Solver(A, device="cpu", threads=threads, expected_factorisations=1)
        solver.solve(b)
    return solver


def time_spqr(
    peer: Spqr, threads: int, time_of: Callable[[Callable[[], Any]], float | None]
) -> tuple[float | None, str | None]:
    peer.use_threads(1)
    times = {mode: time_of(partial(peer.solve, mode)) for mode in ORDERINGS}
    best, mode = min(((ms, mode) for mode, ms in times.items() if ms), default=(None, None))
    if best and mode and threads > 1:
        peer.use_threads(threads)
        best = min(best, time_of(partial(peer.solve, mode)) or best)
    return best, mode


def race(names: Sequence[str], real: Path, suitesparse: Path, threads: int) -> bool:
    """With one thread the times are the processor's, which other work disturbs less."""
    clock = time.process_time if threads == 1 else time.perf_counter
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)
    warnings.simplefilter("ignore", berth.SingularWarning)
    rows, ratios = [], []
    for name in names:
        A, b = problem(name, real)
        ours = time_fit(partial(berth.solve, A, b, device="cpu", threads=threads), A, b, clock)
        time_of = partial(time_fit, A=A, b=b, clock=clock)
        theirs, mode = time_spqr(Spqr(suitesparse, A, b), threads, time_of)
        ratios.append(ratio(theirs, ours) if ours else 0)
        rank = solve_once(A, b, threads).statistics.rank
        rows.append([name, *A.shape, rank, ours, theirs, mode, ratios[-1]])
    header = "matrix", "rows", "columns", "rank", "Berth", "SPQR", "its ordering", "SPQR / Berth"
    rows.append(["geometric mean", *[None] * 6, mean(ratios)])
    print_table(f"Least squares on {threads} thread(s), in ms", header, rows)
    return 0 not in ratios and (mean(ratios) or 0) >= LEAST_MEAN_RATIO


def resident_mib(field: str) -> float:
    lines = Path("/proc/self/status").read_text(encoding="ascii").splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cost_of(rows: int) -> tuple[float | None, float]:
    """The processor's milliseconds, and how far the peak of resident memory rises."""
    r = np.random.default_rng(1)
    A, b = sp.csc_array(regression(r, rows)), r.normal(size=rows)
    warnings.simplefilter("ignore", berth.SingularWarning)
    Path("/proc/self/clear_refs").write_text("5", encoding="ascii")
    before = resident_mib("VmRSS")
    ms = time_fit(partial(berth.solve, A, b, device="cpu", threads=1), A, b, time.process_time)
    return ms, resident_mib("VmHWM") - before


def grow(rows: int) -> bool:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, large = pool.map(cost_of, [rows, 10 * rows], chunksize=1)
    growth = [ratio(after, before) for before, after in zip(small, large, strict=True)]
    table: list[list[object]] = [[rows, *small], [10 * rows, *large], ["growth", *growth]]
    print_table("A regression that lacks two ranks", ["rows", "ms", "MiB"], table)
    return all(times and times <= MOST_GROWTH for times in growth)


def run(real: Path, suitesparse: Path, threads: int, names: Sequence[str] = ()) -> bool:
    """Says whether every goal is met. Named matrices leave out the growth."""
    whole_set = [name for name in REAL if (real / f"{name}.mtx.gz").exists()] + list(GENERATED)
    is_level = race(names or whole_set, real, suitesparse, threads)
    return (bool(names) or grow(100000)) and is_level


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    corpus = Path(os.environ.get("BERTH_CORPUS", "."), "data", "hard")
    parser.add_argument("names", nargs="*", metavar="MATRIX", help="default: the whole set")
    parser.add_argument("--real", type=Path, default=corpus, metavar="DIR")
    parser.add_argument("--suitesparse", type=Path, default=Path(sys.prefix, "lib"), metavar="DIR")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    return int(not run(args.real, args.suitesparse, args.threads, args.names))


if __name__ == "__main__":
    sys.exit(main())
