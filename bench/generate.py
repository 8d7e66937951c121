#!/usr/bin/env python3
"""Writes the large benchmark systems into a folder, side by side, unless they are there already.

The lap3d systems are positive definite, and the convection ones unsymmetric, as are the circuits
and power flows of networks.py. The others are what an ADMM solver factors for a quadratic program,

    K = [ P + SIGMA I    A^T     ]
        [ A             -diag(r) ],

so K has one positive eigenvalue per variable and one negative per constraint.

The wide set's shapes and long-rows come from meshes.py and graphs.py. NAME-xSCALE, such as
heat2d-x0.1, has SCALE times the unknowns. Random data is seeded: given versions of NumPy and SciPy
write the same matrix.
"""

import argparse
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import graphs
import meshes
import networks
import numpy as np
import scipy.io
import scipy.sparse as sp
from numpy.typing import NDArray
from sets import WIDE_UNSYMMETRIC, wide_form

SEED = 1
SIGMA = 1e-6
R_EQUALITY = 0.01
R_INEQUALITY = 10.0
RUIZ_PASSES = 10

Vector = NDArray[np.float64]
Sparse = Any


def identity(n: int) -> Sparse:
    return sp.eye_array(n, format="csr")


def zeros(rows: int, cols: int) -> Sparse:
    return sp.csr_array((rows, cols))


def laplacian(side: int, dims: int) -> Sparse:
    """The (2 dims + 1)-point Dirichlet Laplacian on a grid of side**dims points."""
    points = side**dims
    diagonals, offsets = [np.full(points, 2.0 * dims)], [0]
    for step in (side**axis for axis in range(dims)):
        has_next = np.arange(points - step) // step % side < side - 1
        diagonals += [np.where(has_next, -1.0, 0.0)] * 2
        offsets += [-step, step]
    return sp.diags_array(diagonals, offsets=offsets, format="csr")


def convection(side: int, dims: int) -> Sparse:
    """Upwind convection-diffusion on that grid. The cell Peclet numbers are 1, 1/2 and 1/4."""
    points = side**dims
    matrix = laplacian(side, dims)
    for axis in range(dims):
        step = side**axis
        has_next = np.arange(points - step) // step % side < side - 1
        upwind = sp.diags_array([np.ones(points), -1.0 * has_next], offsets=[0, -step])
        matrix = matrix + upwind / 2**axis
    return matrix


def random_rows(
    rng: np.random.Generator, rows: int, cols: int, per_row: int, dense_cols: int
) -> Sparse:
    """Gaussian entries: dense_cols full columns, then up to per_row more in each row."""
    full = np.broadcast_to(np.arange(dense_cols), (rows, dense_cols))
    scattered = rng.integers(dense_cols, cols, size=(rows, per_row))
    col = np.hstack([full, scattered]).ravel()
    row = np.repeat(np.arange(rows), dense_cols + per_row)
    return sp.csr_array((rng.standard_normal(col.size), (row, col)), shape=(rows, cols))


def line_maxima(magnitudes: Sparse, scale: Vector) -> Vector:
    """The largest of each compressed line, none of which is empty, with its indices scaled."""
    scaled = scale.take(magnitudes.indices, mode="clip")
    scaled *= magnitudes.data
    return np.asarray(np.maximum.reduceat(scaled, magnitudes.indptr[:-1]))


def equilibrate(cost: Vector, a: Sparse) -> tuple[Vector, Vector]:
    """The Ruiz scales of the variables and the constraints, in the infinity norm."""
    by_rows = abs(a)
    by_columns = by_rows.tocsc()
    variables, constraints = np.ones(a.shape[1]), np.ones(a.shape[0])
    with ThreadPoolExecutor(1) as pool:
        for _ in range(RUIZ_PASSES):
            row_maxima = pool.submit(line_maxima, by_rows, variables)
            column_maxima = np.maximum(line_maxima(by_columns, constraints), cost * variables)
            constraints = np.sqrt(constraints / row_maxima.result())
            variables = np.sqrt(variables / column_maxima)
    return variables, constraints


def kkt(cost: Vector, equalities: Sparse, inequalities: Sparse) -> Sparse:
    """The lower triangle of the scaled, regularised KKT matrix of a QP with P = diag(cost)."""
    a = sp.vstack([equalities.tocsr(), inequalities.tocsr()], format="csr")
    a.eliminate_zeros()
    variables, constraints = equilibrate(cost, a)
    a.data *= np.repeat(constraints, np.diff(a.indptr)) * variables[a.indices]
    r = np.repeat([R_EQUALITY, R_INEQUALITY], [equalities.shape[0], inequalities.shape[0]])
    top = [sp.diags_array(cost * variables**2 + SIGMA, format="csr"), zeros(cost.size, r.size)]
    return sp.block_array([top, [a, sp.diags_array(-r, format="csr")]], format="csr")


def control(side: int, dims: int) -> Sparse:
    """Distributed control of Poisson's equation; n = 3 side**dims.

    Minimise |y - target|_W^2 + 1e-4 |u|^2 subject to -laplace(y) = u, with random weights W.
    Cost and constraint are both multiplied by h^2.
    """
    rng = np.random.default_rng(SEED)
    points = side**dims
    h2 = 1.0 / (side + 1) ** 2
    cost = h2 * np.concatenate([rng.uniform(0.5, 1.5, points), np.full(points, 1e-4)])
    state_equation = sp.hstack([laplacian(side, dims), -h2 * identity(points)])
    return kkt(cost, state_equation, zeros(0, cost.size))


def mpc(states: int, inputs: int, horizon: int) -> Sparse:
    """Linear MPC with a box on every variable; n = (3 states + 2 inputs) horizon.

    Stage t holds (u[t], x[t+1]), tied by x[t+1] = A x[t] + B u[t] with dense, stable A and dense B.
    """
    rng = np.random.default_rng(SEED)
    a = np.eye(states) + 0.1 * rng.standard_normal((states, states))
    a *= 0.99 / np.abs(np.linalg.eigvals(a)).max()
    b = rng.standard_normal((states, inputs))
    this_stage = sp.csr_array(np.hstack([b, -np.eye(states)]))
    last_stage = sp.csr_array(np.hstack([np.zeros_like(b), a]))
    dynamics = sp.kron(identity(horizon), this_stage, format="csr")
    dynamics += sp.kron(sp.eye_array(horizon, k=-1), last_stage, format="csr")
    stage_cost = np.concatenate([np.full(inputs, 0.1), rng.uniform(0.0, 10.0, states)])
    cost = np.tile(stage_cost, horizon)
    return kkt(cost, dynamics, identity(cost.size))


def lasso(features: int, samples: int) -> Sparse:
    """Lasso with three dense features; n = 4 features + 2 samples.

    Over (x, y, t), minimise y'y + lambda 1't subject to y = D x - b, -t <= x <= t.
    """
    rng = np.random.default_rng(SEED)
    data = random_rows(rng, samples, features, per_row=10, dense_cols=3)
    cost = np.repeat([0.0, 2.0, 0.0], [features, samples, features])
    fit = sp.hstack([data, -identity(samples), zeros(samples, features)])
    eye, gap = identity(features), zeros(features, samples)
    envelope = sp.block_array([[eye, gap, -eye], [eye, gap, eye]])
    return kkt(cost, fit, envelope)


def portfolio(assets: int, factors: int) -> Sparse:
    """Factor-model portfolio with four dense factors; n = 2 assets + 2 factors + 1.

    Over (x, y), minimise x'Dx + y'y - mu'x subject to y = F'x, 1'x = 1, x >= 0.
    """
    rng = np.random.default_rng(SEED)
    loadings = random_rows(rng, assets, factors, per_row=8, dense_cols=4)
    risk = rng.uniform(0.0, np.sqrt(factors), assets)
    cost = 2.0 * np.concatenate([risk, np.ones(factors)])
    budget = sp.csr_array(np.ones((1, assets)))
    equalities = sp.block_array([[loadings.T, -identity(factors)], [budget, None]])
    long_only = sp.hstack([identity(assets), zeros(assets, factors)])
    return kkt(cost, equalities, long_only)


# The slowest comes first, so that it starts first.
SYSTEMS: dict[str, Callable[[], Sparse]] = {
    "control2d-1800": lambda: control(1800, dims=2),
    "mpc-1m": lambda: mpc(states=12, inputs=4, horizon=22_728),
    "control2d-600": lambda: control(600, dims=2),
    "lap3d-100": lambda: sp.tril(laplacian(100, 3)),
    "portfolio-300k": lambda: portfolio(assets=149_000, factors=1_000),
    "lasso-200k": lambda: lasso(features=8_000, samples=84_000),
    "control3d-40": lambda: control(40, dims=3),
    "lap3d-60": lambda: sp.tril(laplacian(60, 3)),
}

# The side and the dimensions of each grid.
CONVECTION = {
    f"convection{dims}d-{side}": (side, dims)
    for side, dims in [(320, 2), (600, 2), (1000, 2), (50, 3), (100, 3)]
}

NETWORK_SHAPES: dict[str, Callable[..., Sparse]] = {
    "circuit-dc": partial(networks.circuit, transient=False),
    "circuit-transient": partial(networks.circuit, transient=True),
    "power-flow": networks.power_flow,
}
NETWORKS: dict[str, Callable[[np.random.Generator], Sparse]] = {
    f"{name}-{size}": partial(shape, n=n)
    for name, shape in NETWORK_SHAPES.items()
    for size, n in [("100k", 100_000), ("1m", 1_000_000)]
}

WIDE: dict[str, Callable[[np.random.Generator, int], Sparse]] = {
    **{
        f"{shape.__name__}{dims}d": partial(shape, dims=dims)
        for shape in (meshes.heat, meshes.elasticity, meshes.transport)
        for dims in (2, 3)
    },
    "stokes2d": meshes.stokes,
    "bundle": graphs.bundle,
    "pose-graph": graphs.pose_graph,
    "scenario-tree": graphs.scenario_tree,
    "network-flow": graphs.network_flow,
    "barrier": graphs.barrier,
    "power-law": graphs.power_law,
    "long-rows": graphs.long_rows,
}
NAMES = [*SYSTEMS, *CONVECTION, *NETWORKS, *WIDE]


def write_symmetric(name: str, path: Path) -> None:
    lower = SYSTEMS[name]().tocsc()
    lower.sort_indices()
    negative = int((lower.diagonal() < 0).sum())
    comment = f" {name}: {lower.shape[0] - negative} positive and {negative} negative eigenvalues"
    scipy.io.mmwrite(path, lower.tocoo(), comment, precision=9, symmetry="symmetric")


def write_wide(shape: str, n: int, path: Path) -> None:
    """With every digit, since rounding could change the inertia."""
    matrix = WIDE[shape](np.random.default_rng(SEED), n).tocsc().sorted_indices()
    if shape in WIDE_UNSYMMETRIC:
        scipy.io.mmwrite(path, matrix.tocoo(), symmetry="general")
    else:
        scipy.io.mmwrite(path, sp.tril(matrix), symmetry="symmetric")


def write(name: str, folder: Path) -> None:
    unfinished = folder / f"{name}.{os.getpid()}.mtx"
    if form := wide_form(name):
        write_wide(*form, unfinished)
    elif name in NETWORKS:
        matrix = NETWORKS[name](np.random.default_rng(SEED))
        scipy.io.mmwrite(unfinished, matrix.tocoo(), symmetry="general")
    elif name in CONVECTION:
        scipy.io.mmwrite(unfinished, convection(*CONVECTION[name]).tocoo(), symmetry="general")
    else:
        write_symmetric(name, unfinished)
    unfinished.rename(folder / f"{name}.mtx")


def generate(names: Iterable[str], folder: Path) -> None:
    """Names that are not generated systems are passed over."""
    wanted = set(names)
    known = [name for name in NAMES if name in wanted]
    known += sorted(filter(wide_form, wanted - set(NAMES)))
    missing = [name for name in known if not (folder / f"{name}.mtx").exists()]
    if missing:
        folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda name: write(name, folder), missing))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    args = parser.parse_args()
    if unknown := {name for name in args.names if name not in NAMES and not wide_form(name)}:
        parser.error(f"no such system: {', '.join(sorted(unknown))}")
    generate(args.names or NAMES, args.folder)


if __name__ == "__main__":
    main()
