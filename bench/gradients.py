#!/usr/bin/env python3
"""Times a forward and a backward pass through berth.torch.solve and berth.jax.solve, with new
values each time, against a refactorisation and two refined solves from C. It needs both frameworks.

The matrices are 2D and 3D Laplacians. C gets the lower triangle, and the frameworks the whole.
Every right-hand side is the matrix times a random vector, so that all solves refine alike.
"""

# The benchmark is checked without the frameworks, whose decorators then have no types.
# mypy: disable-error-code="misc, untyped-decorator"

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import berth
import numpy as np
import scipy.io
import scipy.sparse as sp
from generate import laplacian
from harness import BUILD, print_table, run_berth, times_ms

LIMIT = 1.3
PASSES = 12

# Takes a step's number, and returns the gradient's first value once the device has finished.
Step = Callable[[int], float]


def right_hand_sides(matrix: Any) -> Any:
    """b, and the weights of x in the loss."""
    return (matrix @ np.random.default_rng(1).uniform(-1, 1, (matrix.shape[0], 2))).T.copy()


def torch_step(matrix: Any, device: str) -> Step:
    import torch

    arrays = (torch.tensor(a, device=device) for a in (matrix.indptr, matrix.indices, matrix.data))
    A = torch.sparse_csr_tensor(*arrays, matrix.shape)
    b, weights = (torch.tensor(v, device=device) for v in right_hand_sides(matrix))
    b.requires_grad_()
    versions = [(scale * A.values()).requires_grad_() for scale in (1, 2)]

    def step(number: int) -> float:
        values = versions[number % 2]
        x = berth.torch.solve(A, b, values=values)
        return float(torch.autograd.grad(x, (values, b), weights)[0][0])

    return step


def jax_step(matrix: Any, device: str) -> Step:
    os.environ.update(JAX_PLATFORMS=device, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    import jax
    from jax.experimental.sparse import BCSR

    jax.config.update("jax_enable_x64", True)
    index = jax.numpy.asarray(matrix.indices), jax.numpy.asarray(matrix.indptr)
    versions = [jax.numpy.asarray(scale * matrix.data) for scale in (1, 2)]
    b, weights = map(jax.numpy.asarray, right_hand_sides(matrix))

    @jax.jit
    def gradients(values: Any, b: Any, index: Any, weights: Any) -> Any:
        def loss(values: Any, b: Any) -> Any:
            return berth.jax.solve(BCSR((values, *index), shape=matrix.shape), b) @ weights

        found = jax.grad(loss, (0, 1))(values, b)
        return found[0][0], found

    return lambda number: float(gradients(versions[number % 2], b, index, weights)[0])


def median_ms(step: Step) -> float:
    gradients: list[float] = []
    times = times_ms(lambda: gradients.append(step(len(gradients))), PASSES)
    np.testing.assert_allclose(gradients[-2], 4 * gradients[-1])  # twice A gives a quarter
    return statistics.median(times[2:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cuda")
    parser.add_argument("--unknowns", type=float, default=1e6)
    parser.add_argument("--berth", type=Path, default=BUILD / "berth", help="the command")
    args = parser.parse_args()
    os.environ["BERTH_DEVICE"] = args.device
    rows, worst = [], 0.0
    for dims in (2, 3):
        matrix = laplacian(round(args.unknowns ** (1 / dims)), dims)
        with tempfile.TemporaryDirectory() as folder:
            scipy.io.mmwrite(f"{folder}/A.mtx", sp.tril(matrix), symmetry="symmetric")
            report = run_berth(args.berth, ["bench", f"{folder}/A.mtx"], 300)
        if "failure" in report:
            sys.exit(report["failure"])
        from_c = report["ms"]["refactor"] + 2 * report["ms"]["solve_refined"]
        ms = [median_ms(make(matrix, args.device)) for make in (torch_step, jax_step)]
        rows.append((f"{dims}D", matrix.shape[0], from_c, *ms, *(each / from_c for each in ms)))
        worst = max(worst, max(ms) / from_c)
    header = ("Grid", "Unknowns", "C", "PyTorch", "JAX", "PyTorch / C", "JAX / C")
    print_table(f"Milliseconds on {args.device}", header, rows)
    return 0 if worst <= LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())
