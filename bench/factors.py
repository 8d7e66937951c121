#!/usr/bin/env python3
"""Times what a factor gives beside solutions, on 2D and 3D Gaussian fields.

The goals: a selected inverse in 4 refactorisations, a half solve in 0.7 of a solve, a determinant
in less than a solve, and a Schur complement of 2,000 unknowns in half of cuDSS's time. On cuda the
arrays stay on the device, which needs CuPy. Each time is the least of several, up to a synchronise.
"""

import argparse
import importlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import berth
import numpy as np
import scipy.sparse as sp
from harness import print_table, ratio, times_ms


def grid(sides: tuple[int, ...], power: int) -> Any:
    """The precision matrix of a Matérn field."""
    root = sp.csc_array((1, 1))
    for side in sides:
        root = sp.kronsum(root, sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side)))
    root = sp.csc_array(root + 0.01 * sp.eye(root.shape[0]))
    return sp.csc_array(root @ root if power == 2 else root)


def fields(unknowns: int) -> dict[str, tuple[tuple[int, ...], int]]:
    square, cube = (round(unknowns ** (1 / 2)),) * 2, (round(unknowns ** (1 / 3)),) * 3
    return {"2D, 5 points": (square, 1), "2D, 13 points": (square, 2), "3D, 7 points": (cube, 1)}


def boundary(sides: tuple[int, ...], count: int) -> Any:
    """The first unknowns on the grid's boundary."""
    index = np.indices(sides[::-1]).reshape(len(sides), -1)
    return np.flatnonzero(((index == 0) | (index == sides[0] - 1)).any(axis=0))[:count]


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.arrays = importlib.import_module("cupy" if args.device.startswith("cuda") else "numpy")

    def ms(self, call: Callable[[], object]) -> float:
        clock = time.process_time if self.args.processor_time else time.perf_counter

        def finish() -> None:
            call()
            if self.arrays is not np:
                self.arrays.cuda.Device().synchronize()

        return min(times_ms(finish, 1 + self.args.repeats, clock=clock)[1:])

    def triangle(self, A: Any) -> Any:
        """On the device where it is to stay."""
        lower = sp.tril(A, format="csc")
        if self.arrays is np:
            return lower
        return importlib.import_module("cupyx.scipy.sparse").csc_matrix(lower)

    def solver(self, lower: Any, **options: Any) -> berth.Solver:
        options |= {"device": self.args.device, "threads": self.args.threads}
        return berth.Solver(lower, kind="symmetric", expected_factorisations=100, **options)

    def field(self, A: Any) -> list[object]:
        lower = self.triangle(A)
        solver = self.solver(lower)
        b = self.arrays.asarray(np.random.default_rng(1).normal(size=A.shape[0]))
        refactor = self.ms(lambda: solver.update(lower.data))
        solve = self.ms(lambda: solver.solve(b))
        plain = self.ms(lambda: solver.solve(b, refinement_steps=0))
        halves = (lambda: solver.solve_half(b)), (lambda: solver.solve_half(b, transpose=True))
        half = max(map(self.ms, halves))
        determinant = self.ms(solver.slogdet)
        inverse = max(self.ms(solver.selected_inverse), self.ms(solver.inverse_diagonal))
        ratios = inverse / refactor, half / solve, half / plain, determinant / solve
        return [A.shape[0], refactor, solve, *ratios]

    def schur(self, A: Any, keep: Any) -> list[object]:
        lower = self.triangle(A)
        start = time.perf_counter()
        solver = self.solver(lower, keep=keep)
        S = solver.schur()
        float(S[0, 0])  # waits for the device
        cold = (time.perf_counter() - start) * 1e3

        def again() -> None:
            solver.update(lower.data)
            solver.schur()

        ours = self.ms(again)
        if not self.args.cudss:
            return [len(keep), cold, ours, None, None, None, None, None]
        peer = importlib.import_module("cudss").Cudss(self.args.cudss.resolve())
        theirs, ms = peer.schur(A, keep)
        sides = self.arrays.triu, self.arrays.tril  # cuDSS may fill only one
        difference = min(float(abs(side(theirs - S)).max() / abs(S).max()) for side in sides)
        ratios = ratio(cold, ms["cold"]), ratio(ours, ms["again"])
        return [len(keep), cold, ours, ms["cold"], ms["again"], *ratios, difference]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--unknowns", type=int, default=1_000_000)
    parser.add_argument("--keep", type=int, default=2000, help="the Schur complement's unknowns")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--processor-time", action="store_true", help="for a busy machine")
    parser.add_argument("--cudss", type=Path, metavar="LIBDIR", help="of cuDSS 1.0")
    args = parser.parse_args()
    bench, cases = Bench(args), fields(args.unknowns).items()
    print_table(
        f"Fields on {args.device}",
        ["Field", "n", "Refactor ms", "Solve ms", "Inverse / refactor", "Half / solve"]
        + ["Half / unrefined solve", "Determinant / solve"],
        ([name, *bench.field(grid(*shape))] for name, shape in cases),
    )
    print_table(
        "Schur complements on the boundary: from the analysis on, and again for new values",
        ["Field", "Kept", "Cold ms", "Again ms", "cuDSS cold", "cuDSS again", "Cold / cuDSS"]
        + ["Again / cuDSS", "Difference"],
        ([name, *bench.schur(grid(*s), boundary(s[0], args.keep))] for name, s in cases),
    )


if __name__ == "__main__":
    main()
