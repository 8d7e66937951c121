"""Least squares of every shape and rank, against dense LAPACK.

BERTH_TYPES="DEVICE..." names the devices. Few columns go to QR on the CPU, and more to LDLᵀ.
"""

import json
import os
import pickle
import subprocess
from pathlib import Path

import berth
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

DEVICES = os.environ.get("BERTH_TYPES", "cpu opencl").split()
COMMAND = Path(berth.__file__).parent / "berth"
pytestmark = pytest.mark.filterwarnings("ignore::berth.SingularWarning")


class Random:
    def __init__(self, seed, dtype):
        self.r, self.is_complex = np.random.default_rng(seed), "complex" in dtype

    def normal(self, *shape):
        return self.r.normal(size=shape) + (self.is_complex and 1j * self.r.normal(size=shape))

    def sparse(self, m, n):
        return np.round(2 * self.normal(m, n)) * (self.r.random((m, n)) < 3 / min(m, n))

    def product(self, m, n):
        rank = self.r.integers(1, min(m, n) + 1)
        return self.sparse(m, rank) @ self.sparse(rank, n)

    def spectrum(self, m, n):
        k = min(m, n)
        U, V = (np.linalg.qr(self.normal(length, k))[0] for length in (m, n))
        kept = self.r.random(k) < self.r.choice([0.6, 1])
        return U * (np.logspace(0, -self.r.uniform(0, 10), k) * kept) @ V.T

    def weighted(self, m, n):
        return self.product(m, n) * 2.0 ** self.r.integers(-10, 10, (m, 1))

    def in_units(self, m, n):
        return self.product(m, n) * 2.0 ** self.r.integers(-10, 10, n)

    def zero(self, m, n):
        return 0 * self.normal(m, n)


def fit(A, **options):
    return berth.Solver(sp.csc_array(A), method="least-squares", **{"kind": "general"} | options)


def assert_agrees(A, b, x):
    """To within the problem's own sensitivity to rounding. Returns the rank."""
    right, _, rank, s = np.linalg.lstsq(A, b, rcond=1e-13)
    condition = s[0] / s[rank - 1] if rank else 0
    residual = np.linalg.norm(b - A @ right) / s[0] if rank else 0
    assert np.linalg.norm(x - right) <= 2e-14 * condition * (
        np.linalg.norm(right) + condition * residual
    )
    return rank


def differences(side):
    step = sp.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(side - 1, side))
    return sp.vstack([sp.kron(step, sp.eye(side)), sp.kron(sp.eye(side), step)]).tocsc()


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("kind", ["sparse", "product", "spectrum", "weighted", "in_units", "zero"])
def test_any_shape_and_rank(device, kind, dtype):
    for seed in range(60 if device == "cpu" else 2):
        made = Random(seed, dtype)
        m, n = made.r.integers(1, 90 if seed % 2 else 12, 2)
        A = getattr(made, kind)(m, m if seed % 5 == 4 else n)
        solver = fit(A, device=device, dtype=dtype)
        for M, adjoint in (A, False), (A.conj().T, True):
            b = np.c_[made.normal(len(M)), M @ made.normal(M.shape[1])]
            for column, x in zip(b.T, solver.solve(b, adjoint=adjoint).T, strict=True):
                assert assert_agrees(M, column, x) == solver.statistics.rank, seed


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("shape", [(9, 6), (70, 50), (50, 70)])
def test_single_values(dtype, shape):
    made = Random(3, dtype)
    A, b = made.product(*shape), made.normal(shape[0]).astype(dtype)
    solver = fit(A, device="cpu", dtype=dtype)
    for damping in 0, 0.5:
        solver.set_damping(damping)
        stacked = np.r_[A, damping * np.eye(shape[1])], np.r_[b, np.zeros(shape[1])]
        right = np.linalg.lstsq(*stacked, rcond=1e-12)[0]
        assert abs(solver.solve(b) - right).max() < 1e-5 * abs(right).max()


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(12, 7), (7, 12), (80, 50), (50, 80)])
def test_damping(device, shape, dtype):
    made = Random(4, dtype)
    A, b, n = made.product(*shape), made.normal(shape[0]), shape[1]
    uneven = 10 ** made.r.uniform(-2, 1, n)
    uneven[np.argmax(abs(A).sum(axis=0))] = 0
    solver = fit(A, device=device, dtype=dtype, damping=3)
    for step, damping in enumerate([3, 1e-3, uneven, 0, 1e4]):
        if step:
            solver.set_damping(damping)
        if step == 2:
            A = 5 * A
            solver.update(sp.csc_array(A))
        assert_agrees(np.r_[A, damping * np.eye(n)], np.r_[b, np.zeros(n)], solver.solve(b))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(solver)).solve(b), solver.solve(b))


def test_bad_damping_is_named():
    solver = fit(np.eye(3, 2))
    for damping, words in (-1, "is -1"), ([1, np.nan], "value 1"), ([1] * 3, "3 values"):
        with pytest.raises(berth.InputError, match=words):
            solver.set_damping(damping)
    with pytest.raises(berth.Error, match="damping is for least-squares"):
        berth.Solver(sp.eye(2, format="csc"), method="ldl", damping=1)


@pytest.mark.parametrize("side", [sp.tril, sp.triu])
@pytest.mark.parametrize("kind", ["symmetric", "hermitian"])
def test_one_triangle_stands_for_both(kind, side):
    made = Random(5, "complex128")
    B, b = made.sparse(30, 20), made.normal(30)
    A = B @ (B.T if kind == "symmetric" else B.conj().T)
    half = side(A / 2, format="coo")
    twice = sp.coo_array((np.tile(half.data, 2), np.tile(half.coords, 2)), A.shape)
    for given in side(A, format="csr"), twice:
        solver = berth.Solver(given, kind=kind, method="least-squares")
        assert assert_agrees(A, b, solver.solve(b)) == solver.statistics.rank


@pytest.mark.parametrize("weight", [1e6, 1e10, 1e15])
@pytest.mark.parametrize("columns", [5, 60])
def test_weights_change_neither_the_rank_nor_an_exact_fit(device, columns, weight):
    made = Random(6, "float64")
    A = made.normal(columns + 4, columns)
    A[::3] *= weight
    right = made.normal(columns)
    solver = fit(A, device=device)
    assert abs(solver.solve(A @ right) - right).max() < 1e-11
    assert (solver.statistics.rank, solver.statistics.singular) == (columns, False)


@pytest.mark.parametrize("terms", [9, 13, 15])
def test_long_polynomial_fits(device, terms):
    A = np.vander(np.random.default_rng(terms).random(10000), terms)
    b = A @ np.ones(terms)
    theirs = abs(np.linalg.lstsq(A, b, rcond=1e-15)[0] - 1).max()
    assert abs(fit(A, device=device).solve(b) - 1).max() < 100 * theirs


def awkward(kind):
    """A matrix, and the rank that it lacks."""
    r, grid = np.random.default_rng(7), differences(70)
    dense_rows = sp.csc_array(r.normal(size=(2, 70 * 105)))
    groups = sp.coo_array((np.ones(20000), (np.arange(20000), np.arange(20000) % 20)))
    return {
        "dummies": (sp.hstack([np.ones((20000, 1)), groups]), 1),
        "dense columns": (sp.hstack([grid, r.normal(size=(grid.shape[0], 3))]), 1),
        "dense rows": (sp.vstack([grid, dense_rows[:, :4900]]), 0),
        "repeated columns": (sp.hstack([grid, grid[:, ::2]]), 2451),
        "both": (sp.vstack([sp.hstack([grid, grid[:, ::2]]), dense_rows]), 2449),
    }[kind]


@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize(
    "kind", ["dummies", "dense columns", "dense rows", "repeated columns", "both"]
)
def test_nothing_fills_the_factor(kind, is_wide):
    A, lacking = awkward(kind)
    A = sp.csc_array(A.T if is_wide else A)
    r = np.random.default_rng(8)
    right, noise = A.T @ r.normal(size=A.shape[0]), r.normal(size=A.shape[0])
    solver = fit(A, device="cpu")
    assert abs(solver.solve(A @ right) - right).max() < 1e-9 * abs(right).max()
    assert abs(A.T @ (noise - A @ solver.solve(noise))).max() < 1e-9 * abs(A.T @ noise).max()
    assert solver.statistics.rank == min(A.shape) - lacking
    assert solver.statistics.stored_entries < 15 * A.nnz


def test_new_values_may_change_the_rank(device):
    made = Random(9, "float64")
    b, solver = made.normal(60), fit(made.normal(60, 40), device=device)
    for rank, size in (25, 1), (25, 1e-30), (40, 1e30), (39, 1), (39, 1):
        A = size * made.normal(60, rank) @ made.normal(rank, 40)
        for _ in range(2):
            solver.update(sp.csc_array(A))
            assert assert_agrees(A, b, solver.solve(b)) == solver.statistics.rank == rank


def test_the_boundary_matrix_of_the_corpus():
    if "BERTH_CORPUS" not in os.environ:
        pytest.skip("BERTH_CORPUS is not set")
    A = scipy.io.mmread(Path(os.environ["BERTH_CORPUS"], "data/hard/n3c4-b4.mtx.gz")).toarray()
    b = np.arange(1.0, len(A) + 1)
    with pytest.warns(berth.SingularWarning, match="least norm"):
        assert assert_agrees(A, b, berth.solve(sp.csc_array(A), b)) == 5


@pytest.mark.parametrize("damping", [0, 0.5])
def test_the_command(tmp_path, damping):
    A = (differences(3).T @ differences(3)).toarray()
    paths = [tmp_path / name for name in ("a.mtx", "b.mtx", "x.mtx")]
    scipy.io.mmwrite(paths[0], sp.coo_array(A), symmetry="symmetric")
    scipy.io.mmwrite(paths[1], np.arange(9.0)[:, None])
    flags = ["--damping", str(damping)] if damping else ["--method", "least-squares"]
    command = [COMMAND, "solve", *paths[:2], "-o", paths[2], "--json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    stacked = np.r_[A, damping * np.eye(9)], np.r_[np.arange(9.0), np.zeros(9)]
    rank = assert_agrees(*stacked, scipy.io.mmread(paths[2]).ravel())
    assert json.loads(done.stdout)["rank"] == rank
    assert ("its rank is 8" in done.stderr) == (damping == 0)
