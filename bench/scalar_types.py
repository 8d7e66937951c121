#!/usr/bin/env python3
"""Races complex and single-precision values: against PARDISO on the CPU, or with --cudss on CUDA.

The complex systems are Helmholtz problems with ten points to a wavelength and absorbing edges. With
--wide it takes the wide set in float32 instead. A time is the best of a few, without refinement and
with the arrays on the device. Berth's answers are also refined and judged. The script exits 1 if a
goal is missed. It needs the package berth, and the PyPI package mkl or CuPy.
"""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import berth
import numpy as np
import scipy.io
import scipy.sparse as sp
from cpu_peers import Times, best_ms, load_mkl, time_best_pardiso
from harness import chosen_names, make_parser, matrix_path, mean, print_table, ratio

UNKNOWNS = {"cuda": {2: 1e6, 3: 1e6}, "cpu": {2: 5e5, 3: 1.25e5}}
GOALS: dict[str, dict[str, float]] = {"cuda": {"refactor": 3, "solve": 3}, "cpu": {"refactor": 1.5}}
POINTS_PER_WAVELENGTH = 10


def helmholtz(dimensions: int, unknowns: float) -> Any:
    side = round(unknowns ** (1 / dimensions))
    wave = 2 * np.pi / POINTS_PER_WAVELENGTH
    diagonal = np.full(side, 2 + 0j)
    diagonal[[0, -1]] = 1 - 1j * wave
    line = sp.diags_array([-np.ones(side - 1), diagonal, -np.ones(side - 1)], offsets=[-1, 0, 1])
    A = reduce(sp.kronsum, [line] * dimensions)
    return sp.csr_array(A - wave**2 * sp.eye_array(A.shape[0]))


def systems(args: Namespace, device: str) -> Iterator[tuple[str, Any, bool]]:
    """Each one's name, the whole matrix, and whether it is symmetric."""
    if args.wide or args.names:
        for name in chosen_names(args, []):
            path = matrix_path(args, name)
            A = sp.csr_array(scipy.io.mmread(path), dtype=np.float32)
            yield name, A, scipy.io.mminfo(path)[-1] == "symmetric"
    else:
        for dimensions, unknowns in UNKNOWNS[device].items():
            yield f"helmholtz{dimensions}d", helmholtz(dimensions, unknowns * args.scale), True


def time_berth(A: Any, is_symmetric: bool, device: str) -> tuple[Times, str]:
    """Also the precision that the factor ends in."""
    xp: Any = __import__("cupy") if device == "cuda" else np
    wait = xp.cuda.Device().synchronize if device == "cuda" else lambda: None
    stored = sp.triu(A, format="csr") if is_symmetric else A
    solver = berth.Solver(
        stored,
        kind="symmetric" if is_symmetric else "general",
        dtype=A.dtype,
        device=device,
        expected_factorisations=100,
        expected_solves=100,
    )
    values = xp.asarray(stored.data)
    b = xp.asarray(A @ np.random.default_rng(1).uniform(-1, 1, A.shape[0]), A.dtype)
    x = solver.solve(b)

    def refactor() -> None:
        solver.update(values)
        wait()

    times = {
        "refactor": best_ms(refactor, 3),
        "solve": best_ms(lambda: (solver.solve(b, out=x, refinement_steps=0), wait()), 9),
        "judged": best_ms(lambda: (solver.solve(b, out=x), wait()), 3),
    }
    return times, solver.statistics.precision


def time_peer(A: Any, is_symmetric: bool, cudss: Any) -> Times:
    if not cudss:
        return time_best_pardiso(load_mkl(len(os.sched_getaffinity(0))), A, is_symmetric)[0]
    return dict(cudss.measure(A.tocoo(), 1, lu=not is_symmetric)["ms"])


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--cudss", type=Path, metavar="LIBDIR")
    args = parser.parse_args()
    if not args.cudss and (args.wide or args.names):
        parser.error("the race in float32 needs --cudss")
    device = "cuda" if args.cudss else "cpu"
    cudss = args.cudss and __import__("cudss").Cudss(args.cudss.resolve())
    rows, ratios = [], []
    for name, A, is_symmetric in systems(args, device):
        ours, precision = time_berth(A, is_symmetric, device)
        theirs = time_peer(A, is_symmetric, cudss)
        ratios.append({phase: ratio(theirs[phase], ours[phase]) for phase in ("refactor", "solve")})
        rows.append([name, A.shape[0], precision, *ours.values(), *ratios[-1].values()])
    means = {phase: mean(r[phase] for r in ratios) for phase in ("refactor", "solve")}
    print_table(
        f"Berth's ms, and how many times as fast as {cudss.name if cudss else 'PARDISO'} it is",
        ["Matrix", "n", "Factor", "Refactor", "Solve", "Judged", "× refactor", "× solve"],
        [*rows, ["mean", *[""] * 5, *means.values()]],
    )
    return any((means[phase] or 0) < goal for phase, goal in GOALS[device].items())


if __name__ == "__main__":
    sys.exit(main())
