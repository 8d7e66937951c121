#!/usr/bin/env python3
"""Checks the inertia of matrices whose eigenvalues are known; exits 1 unless all are certain.

They are Laplacians on a cube, with Dirichlet or Neumann sides and a shift, and the KKT matrix of
flows on its edges, with dependent balances. The package berth must be importable.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from functools import reduce
from typing import Any

import berth
import numpy as np
import scipy.sparse as sp
from harness import print_table

Case = tuple[str, Any, tuple[int, int, int]]


def laplacian(side: int, is_neumann: bool, shift: float) -> Case:
    ends = 1.0 if is_neumann else 2.0
    line = sp.diags([-1, np.r_[ends, [2.0] * (side - 2), ends], -1], [-1, 0, 1], shape=(side, side))
    angles = np.arange(side) / side if is_neumann else np.arange(1, side + 1) / (side + 1)
    values = reduce(np.add.outer, [2 - 2 * np.cos(np.pi * angles)] * 3) - shift
    positive, negative = int((values > 1e-12).sum()), int((values < -1e-12).sum())
    return (
        f"{'Neumann' if is_neumann else 'Dirichlet'} {side}³ less {shift:g}",
        reduce(sp.kronsum, [line] * 3) - shift * sp.eye(side**3),
        (positive, negative, side**3 - positive - negative),
    )


def flows(side: int) -> Case:
    """The balances sum to zero, and every hundredth is there twice."""
    step, same = sp.diags([1.0, -1.0], [0, -1], shape=(side, side - 1)), sp.eye(side)
    axes = ([step if a == axis else same for a in range(3)] for axis in range(3))
    nodes = sp.hstack([reduce(sp.kron, parts) for parts in axes], format="csr")
    balances = sp.vstack([nodes, nodes[::100]])
    balances.eliminate_zeros()
    costs = sp.diags(1.0 + np.arange(nodes.shape[1]) % 5)
    rank = side**3 - 1
    matrix = sp.bmat([[costs, None], [balances, sp.csr_array((balances.shape[0],) * 2)]])
    return f"flows {side}³", matrix, (nodes.shape[1], rank, balances.shape[0] - rank)


def check(case: Case, device: str) -> list[object]:
    name, matrix, known = case
    lower = sp.tril(matrix, format="csc")
    began = time.perf_counter()
    try:
        solver = berth.Solver(lower, kind="symmetric", device=device)
        found = solver.inertia
    except berth.Error as error:
        return [name, None, None, None, f"FAILED: {error}"]
    facts = solver.statistics
    verdict = "ok" if found == known and facts.inertia_certain else "FAILED"
    return [name, found, facts.delayed_pivots, time.perf_counter() - began, verdict]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", type=int, nargs="*", default=[20, 48, 100], metavar="SIDE")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--shift", type=float, action="append", help="default: 0 and 1")
    args = parser.parse_args()
    rows: list[list[object]] = []

    def checked() -> Iterator[list[object]]:
        for side in args.sides:
            cases = [laplacian(side, shift == 0, shift) for shift in args.shift or [0, 1]]
            for case in [*cases, flows(side // 2)]:
                rows.append(check(case, args.device))
                yield rows[-1]

    print_table("Inertia", ["matrix", "inertia", "delays", "seconds", "verdict"], checked())
    return 0 if all(row[-1] == "ok" for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
