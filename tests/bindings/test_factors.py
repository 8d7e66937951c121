"""What a factor gives beside solutions, against dense LAPACK.

BERTH_FACTORS="SEED COUNT DEVICE..." runs a longer form, or one on other devices.
"""

import os
import pickle
import runpy
from itertools import islice
from pathlib import Path

import berth
import numpy as np
import pytest
import scipy.sparse as sp

SEED, COUNT, *DEVICES = os.environ.get("BERTH_FACTORS", "1 3 cpu opencl").split()
IS_LONG = "BERTH_FACTORS" in os.environ


def laplacian(*sides):
    lines = [sp.diags([-1.0, 2, -1], [-1, 0, 1], (n, n)) for n in sides]
    A = lines[0]
    for line in lines[1:]:
        A = sp.kronsum(A, line)
    return sp.csc_array(A)


def scattered(r, m, n, per_row=3):
    return r.normal(size=(m, n)) * (r.random((m, n)) < per_row / n)


def definite(r, n):
    B = scattered(r, n, n)
    return B @ B.T + np.diag(r.uniform(0.1, 1, n))


def field(r, n):
    A = laplacian(*[round(n ** (1 / 3))] * 3).toarray()
    return A + np.diag(r.uniform(0, 0.1, len(A)))


def badly_scaled(r, n):
    scales = 2.0 ** r.integers(-25, 25, n)
    return definite(r, n) * np.outer(scales, scales)


def indefinite(r, n):
    B = scattered(r, n, n)
    return B + B.T + np.diag(r.normal(size=n))


def saddle(r, n, delta=0):
    m = n // 3
    B = scattered(r, m, n - m) + np.eye(m, n - m)
    return np.block([[definite(r, n - m), B.T], [B, -delta * np.eye(m)]])


def quasi_definite(r, n):
    return saddle(r, n, 1e-9)


def hollow(r, n):
    B = unsymmetric(r, n // 2 + 1)
    return np.block([[0 * B, B], [B.T, 0 * B]])


def unsymmetric(r, n):
    return (scattered(r, n, n, 4) + np.diag(r.uniform(1, 2, n)))[r.permutation(n)]


DEFINITE = [definite, field, badly_scaled]
SYMMETRIC = [*DEFINITE, indefinite, saddle, quasi_definite, hollow]


# The type, and whether a complex matrix is Hermitian.
FORMS = {
    "float64": ("d", True),
    "float32": ("f", True),
    "hermitian128": ("D", True),
    "symmetric128": ("D", False),
    "hermitian64": ("F", True),
}


def problems(kind, form):
    """From simplicial columns alone to fronts of several tiles. Phases make a matrix complex."""
    r = np.random.default_rng([int(SEED), *kind.__name__.encode()])
    dtype, is_hermitian = FORMS[form]
    for k in range(int(COUNT)):
        A = kind(r, int(r.integers(*[(4, 12), (30, 120), (300, 450)][k % 3])))
        if dtype in "DF":
            angles = r.uniform(0, 7, len(A))
            A = A * np.exp(1j * (angles[:, None] + (-angles if is_hermitian else angles)))
        yield r, A.astype(dtype)


def factored(A, device, **options):
    return berth.Solver(sp.csc_array(A), device=device, dtype=A.dtype, **options)


def balanced(A):
    """In double precision, and scaled so that errors are alike in every row; and the scales."""
    sizes = np.abs(np.diag(A)).astype(float)
    d = (
        1 / np.sqrt(sizes)
        if sizes.min() > 0 and sizes.max() > 1e12 * sizes.min()
        else 1 + 0 * sizes
    )
    return A * np.outer(d, d), d


CONDITIONS = {}  # each matrix comes many times


def allowance(A, B):
    """For results from A, whose balanced form is B."""
    if (key := hash(B.tobytes())) not in CONDITIONS:
        CONDITIONS[key] = np.linalg.cond(B)
    return CONDITIONS[key] * (1e-12 if A.dtype.char in "dD" else 1e-5)


def each_case(*kinds):
    """Every form and pivot rule on the CPU. PoCL takes long to compile each, so it has fewer,
    and large fronts only with the defaults."""
    cases = [(kind, form, p) for kind in kinds for form in FORMS for p in ("auto", "always")]

    def wrap(test):
        @pytest.mark.parametrize(("kind", "form", "pivoting"), cases)
        def run(device, kind, form, pivoting):
            is_short = device == "opencl" and not IS_LONG
            if is_short and form not in ("float64", "hermitian128"):
                pytest.skip("BERTH_FACTORS runs it")
            is_whole = not is_short or (form, pivoting) == ("float64", "auto")
            for r, A in islice(problems(kind, form), None if is_whole else 1):
                test(r, A, {"device": device, "pivoting": pivoting})

        return run

    return wrap


@each_case(*SYMMETRIC, unsymmetric)
def test_the_determinant_is_lapacks(_, A, options):
    B, d = balanced(A)
    sign, logarithm = np.linalg.slogdet(B)
    found = factored(A, **options).slogdet()
    assert abs(found.sign - sign) <= min(allowance(A, B), 0.1)
    assert abs(found.logabsdet - logarithm + 2 * np.log(d).sum()) <= allowance(A, B) + 1e-11


def test_a_determinant_may_be_out_of_range(device):
    d = np.r_[np.full(100, 1e300), np.full(301, -1e-300)]
    found = berth.Solver(sp.diags(d).tocsc(), device=device).slogdet()
    assert found == (-1, pytest.approx(np.log(np.abs(d)).sum()))


def test_a_triangular_matrix_has_a_determinant(device):
    T = sp.csr_array([[2.0, 0], [5, -3]])
    options = {"device": device, "kind": "triangular"}
    assert berth.Solver(T, **options).slogdet() == (-1, pytest.approx(np.log(6)))
    assert berth.Solver(T, **options, unit_diagonal=True).slogdet() == (1, 0)


def neumann(*sides):
    A = laplacian(*sides)
    return sp.csc_array(A - sp.diags(A.sum(axis=1)))


def test_a_singular_matrix_has_the_determinant_zero(device):
    for A in neumann(9, 9), sp.csc_array([[1.0, 2], [3, 6]]), sp.csc_array((3, 3)):
        assert berth.Solver(A, device=device).slogdet() == (0, -np.inf)
    assert berth.Solver(sp.csc_array((0, 0)), device=device).slogdet() == (1, 0)


def test_the_determinant_is_never_a_perturbed_matrixs(device):
    A = sp.csc_array([[0.0, 2], [2, 0]])
    assert berth.Solver(A, device=device).slogdet() == (-1, pytest.approx(np.log(4)))
    with pytest.raises(berth.SingularError, match="pivot was perturbed"):
        berth.Solver(A, device=device, pivoting="never").slogdet()
    with pytest.raises(berth.Error, match="regularised"):
        berth.Solver(A, device=device, static_regularisation=1e-8).slogdet()
    A = laplacian(9, 9)
    found = berth.Solver(A, device=device, precision="single").slogdet()
    assert found == pytest.approx(np.linalg.slogdet(A.toarray()), abs=1e-11)


def test_a_solver_without_a_determinant_says_why():
    with pytest.raises(berth.InputError, match="not square"):
        berth.Solver(sp.csc_array(np.eye(3, 2))).slogdet()
    with pytest.raises(berth.Error, match="cg gives no determinant"):
        berth.Solver(laplacian(4), method="cg").slogdet()


def assert_near(found, expected, limit=1e-9):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max(initial=0) <= limit * np.abs(expected).max(initial=0)


@each_case(*SYMMETRIC)
def test_the_selected_inverse_is_lapacks(_, A, options):
    B, d = balanced(A)
    inverse = np.linalg.inv(B)
    solver = factored(A, **options)
    selected = solver.selected_inverse()
    assert (selected.nnz, selected.dtype) == (np.count_nonzero(A), A.dtype)
    found = np.where(A != 0, selected.toarray() / np.outer(d, d), inverse)
    assert_near(found, inverse, allowance(A, B))
    np.fill_diagonal(found, solver.inverse_diagonal() / d**2)
    assert_near(found, inverse, allowance(A, B))


@pytest.mark.parametrize("corner", [1e-20, 3])
@pytest.mark.parametrize("delta", [1e-7, 1e-11, 1e-15])
def test_a_small_pivot_does_not_spoil_the_inverses_diagonal(device, delta, corner):
    A = np.array([[-delta, 0.7], [0.7, corner]])
    solver = berth.Solver(sp.csc_array(A), device=device, ordering="natural")
    assert_near(solver.selected_inverse().toarray(), np.linalg.inv(A), 1e-11)


def test_many_small_pivots_do_not_spoil_it_either(device):
    """So many unmatched rows are matched by an auction, which drives their scales apart."""
    blocks = [
        np.array([[-(10.0**-k), 0.7, 0], [0.7, 1e-20, 1e-9], [0, 1e-9, 1]]) for k in range(7, 16)
    ] * 150
    blocks += [np.array([[0, 1.0, 1], [1, 1e-12, 0], [1, 0, 1e-3]])] * 600
    found = berth.Solver(sp.block_diag(blocks, format="csc"), device=device).inverse_diagonal()
    for block, diagonal in zip(blocks, found.reshape(-1, 3), strict=True):
        inverse = np.linalg.inv(block)
        assert np.abs(diagonal - np.diag(inverse)).max() <= 1e-11 * np.abs(inverse).max()


def far_flung(form="float64"):
    """A matrix with its inverse. It is well conditioned once scaled, but in a matching's scales
    the inverse's largest diagonal entry is lost to cancellation."""
    B = np.array(
        [[0, -0.7, 0, 0], [-0.7, 0.3, 0.9, -1.1], [0, 0.9, -1.3, 0.2], [0, -1.1, 0.2, 0.6]]
    )
    dtype, is_hermitian = FORMS[form]
    d = 2.0 ** np.array([-25, -25, 25, 25]) * (np.exp(1j * np.arange(4)) if dtype in "DF" else 1)
    scales = np.outer(d, d.conj() if is_hermitian else d)
    return (B * scales).astype(dtype), np.linalg.inv(B) / scales.T


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("side", [sp.csc_array, sp.tril, sp.triu])
def test_far_flung_scales_do_not_spoil_the_inverse(form, side):
    A, inverse = far_flung(form)
    kind = "hermitian" if FORMS[form][1] else "symmetric"
    solver = berth.Solver(side(sp.csc_array(A)), kind=kind, dtype=A.dtype)
    limit = 1e-8 if A.dtype.char in "dD" else 1e-4
    assert_near(solver.inverse_diagonal(), np.diag(inverse), limit)
    assert_near(solver.selected_inverse().toarray(), side(inverse * (A != 0)).toarray(), limit)


def test_an_inverse_that_needs_too_many_solves_is_refused(device):
    A, inverse = far_flung()
    found = berth.Solver(sp.block_diag([A] * 20, "csc"), device=device).inverse_diagonal()
    assert_near(found, np.tile(np.diag(inverse), 20))
    with pytest.raises(berth.SingularError, match="badly scaled.*too many"):
        berth.Solver(
            sp.kron(sp.eye(5000), sp.csc_array(A), "csc"), device=device
        ).inverse_diagonal()


def test_large_entries_hide_no_error_of_a_determinant(device):
    U = [
        [-1.7e-10, 0, 2.3e-2, -6.9e-6],
        [0, 1.3e14, -3.6e4, -22],
        [0, 0, 3.8e-7, 5.8e-11],
        [0, 0, 0, 7.4e-14],
    ]
    A = U + np.triu(U, 1).T
    found = berth.Solver(sp.csc_array(A), device=device).slogdet()
    assert found == pytest.approx(np.linalg.slogdet(A), abs=1e-11)


@pytest.mark.parametrize("large", [2.0**50, 2.0**80])
@pytest.mark.parametrize("mirror", [3, 1j])
def test_large_entries_hide_no_asymmetry(device, large, mirror):
    B = np.array([[2, 1, 1], [mirror, 2, 1], [1, 1, 2]])
    d = np.array([1, 1, large])
    A = sp.csc_array(B * np.outer(d, d))
    sign, logarithm = np.linalg.slogdet(B)
    later = berth.Solver(sp.csc_array(1 + np.eye(3)), device=device, dtype=A.dtype)
    later.update(A)
    for solver in berth.Solver(A, device=device), later:
        assert solver.slogdet() == pytest.approx((sign, logarithm + 2 * np.log(large)))
        assert_near(solver.solve(d) * d, np.linalg.solve(B, np.ones(3)))
    with pytest.raises(berth.InputError, match="row 1, column 0 differs from its mirror"):
        berth.Solver(A, device=device, kind="symmetric")


def test_an_asymmetry_that_the_pivots_do_not_show_is_named(device):
    d = np.array([1, 1, 2.0**80])
    A = (1 + np.eye(3)) * np.outer(d, d)
    solver = berth.Solver(sp.csc_array(A), device=device)
    A[1, 0] = 1.001
    solver.update(sp.csc_array(A))
    with pytest.raises(berth.InputError, match="differs from its mirror"):
        solver.slogdet()


@pytest.mark.parametrize("kernels", ["portable", ""])
def test_the_selected_inverse_of_fronts_with_many_tiles(device, kernels, monkeypatch):
    monkeypatch.setenv("BERTH_CPU_KERNELS", kernels)
    r = np.random.default_rng(int(SEED))
    ends = np.cumsum([150, 140, 210, 30])
    part = np.searchsorted(ends, np.arange(ends[-1]), side="right")
    B = r.normal(size=(len(part),) * 2) * ((part[:, None] == part) | (part[:, None] == 2))
    A = B + B.T + 100 * np.eye(len(B))
    solver = berth.Solver(sp.csc_array(A), device=device)
    for scale in 1, -3:
        solver.update(sp.csc_array(scale * A))
        assert_near(solver.selected_inverse().toarray(), np.linalg.inv(scale * A) * (A != 0), 1e-13)


def test_the_selected_inverse_has_the_given_pattern(device):
    A = laplacian(3, 2)
    expected = np.linalg.inv(A.toarray()) * (A != 0).toarray()
    upper = berth.Solver(sp.triu(A, format="csr"), kind="symmetric", device=device)
    assert upper.selected_inverse().format == "csr"
    assert_near(upper.selected_inverse().toarray(), np.triu(expected))
    twice = np.concatenate([np.tile(np.arange(*A.indptr[j : j + 2]), 2) for j in range(6)])
    repeated = sp.csc_array((A.data[twice] / 2, A.indices[twice], 2 * A.indptr))
    for given in repeated, repeated.tocoo():
        assert_near(berth.Solver(given, device=device).selected_inverse().toarray(), expected)


@pytest.mark.parametrize("side", [sp.tril, sp.triu])
def test_the_selected_inverse_of_a_hermitian_triangle(device, side):
    _, A = next(problems(field, "hermitian128"))
    solver = berth.Solver(side(sp.csc_array(A)), kind="hermitian", device=device)
    assert_near(solver.selected_inverse().toarray(), side(np.linalg.inv(A) * (A != 0)).toarray())


def test_a_solver_without_a_selected_inverse_says_why(device):
    with pytest.raises(berth.Error, match="lu gives no selected inverse.*symmetric"):
        berth.Solver(sp.csc_array([[1.0, 2], [3, 4]]), device=device).selected_inverse()
    with pytest.raises(berth.SingularError, match="singular"):
        berth.Solver(neumann(9, 9), device=device).inverse_diagonal()
    with pytest.raises(berth.Error, match="regularised"):
        berth.Solver(laplacian(4), device=device, static_regularisation=1e-8).inverse_diagonal()


@each_case(*DEFINITE)
def test_half_solves_are_those_of_a_cholesky_factor(r, A, options):
    solver = factored(A, **options)
    if np.any(A.diagonal().imag):
        with pytest.raises(berth.Error, match="needs a Hermitian matrix"):
            solver.solve_half(A[0])
        return
    B, d = balanced(A)
    b = r.normal(size=(len(A), 6)) / d[:, None]
    expected = np.linalg.solve(B, b * d[:, None])
    y = solver.solve_half(b)
    assert_near(y.conj().T @ y, (b * d[:, None]).T @ expected, allowance(A, B))
    assert_near(solver.solve_half(y, transpose=True) / d[:, None], expected, allowance(A, B))
    x = solver.solve_half(solver.solve_half(b[:, 0]), transpose=True)
    assert_near(x / d, expected[:, 0], allowance(A, B))


def test_a_solver_without_half_solves_says_why(device):
    b = np.ones(4)
    with pytest.raises(berth.SingularError, match="positive definite.* 4 negative eigenvalues"):
        berth.Solver(-laplacian(4), device=device).solve_half(b)
    with pytest.raises(berth.SingularError, match="singular"):
        berth.Solver(neumann(4), device=device).solve_half(b)
    with pytest.raises(berth.Error, match="lu gives no half solve"):
        berth.Solver(laplacian(4), device=device, method="lu").solve_half(b)
    with pytest.raises(berth.InputError, match="row 2 of right-hand side 0"):
        berth.Solver(laplacian(4), device=device).solve_half([0, 1, np.nan, 0])


def bordered(r, A, count):
    """A with further unknowns to keep, anywhere and in any order."""
    n = len(A) + count
    whole = (scattered(r, n, n, 6) * (1 + 2j if A.dtype.kind == "c" else 1)).astype(A.dtype)
    if np.allclose(A, A.conj().T):
        whole += whole.conj().T
    elif np.allclose(A, A.T):
        whole += whole.T
    whole[count:, count:] = A
    order = r.permutation(n)
    return whole[order][:, order], np.argsort(order)[:count]


@each_case(definite, field, indefinite, saddle, quasi_definite, hollow, unsymmetric)
def test_the_schur_complement_is_lapacks(r, A, options):
    limit = allowance(A, A)
    A, keep = bordered(r, A, int(r.integers(1, 2 + len(A) // 3)))
    solver = factored(A, keep=keep, **options)
    A = A.astype(np.result_type(A, float))
    rest = np.setdiff1d(np.arange(len(A)), keep)
    b, kept = r.normal(size=(len(A), 5)), r.normal(size=(len(keep), 5))
    for M, how in (A, {}), (A.conj().T, {"adjoint": True}):
        solved = np.linalg.solve(M[rest][:, rest], np.c_[M[rest][:, keep], b[rest]])
        reduced = np.c_[M[keep][:, keep], b[keep]] - M[keep][:, rest] @ solved
        if not how:
            assert_near(solver.schur(), reduced[:, :-5], limit)
        assert_near(solver.condense(b, **how), reduced[:, -5:], limit)
        x = solver.expand(b, kept, **how)
        assert_near(x[keep], kept, 1e-7)
        assert_near(x[rest], solved[:, -5:] - solved[:, :-5] @ kept, limit)


def test_a_schur_complement_may_be_singular_and_is_refactored(device):
    A, keep = neumann(12, 12), np.arange(12)[::-1]
    S = berth.schur(A, keep, device=device)
    assert np.abs(S.sum(axis=1)).max() < 1e-13 < S.diagonal().min()
    solver = berth.Solver(laplacian(12, 12), keep=np.arange(144) < 12, device=device)
    solver.update(3 * A)
    assert not solver.statistics.pivoted
    assert_near(solver.schur(), 3 * S[::-1, ::-1], 1e-13)
    assert_near(pickle.loads(pickle.dumps(solver)).schur(), solver.schur(), 1e-13)
    solver.update_diagonal(np.full(144, 20.0))
    b = np.arange(144.0)
    x = solver.expand(b, np.linalg.solve(solver.schur(), solver.condense(b)))
    assert_near(3 * (A @ x - A.diagonal() * x) + 20 * x, b, 1e-13)
    assert_near(berth.schur(A, range(144), device=device), A.toarray(), 0)


@pytest.mark.parametrize("delta", [1e-7, 1e-11])
def test_a_small_pivot_does_not_spoil_the_schur_complement(device, delta):
    A = sp.csc_array([[-delta, 0.7, 0.3], [0.7, 1e-20, 0], [0.3, 0, 2.1]])
    assert_near(berth.schur(A, [2], device=device, ordering="natural"), np.array([[2.1]]), 1e-11)


def test_a_triangular_matrix_has_a_schur_complement(device):
    A = sp.csc_array([[2.0, 0, 0], [1, 3, 0], [0, 4, 5]])
    found = berth.schur(A, [0, 2], device=device, kind="general")
    assert_near(found, np.array([[2, 0], [-4 / 3, 5]]))


def test_a_solver_without_a_schur_complement_says_why(device):
    A = laplacian(4)
    for keep, words in ([1, 1], "came before"), ([4], "keep has 4"), ([], "one unknown"):
        with pytest.raises(berth.InputError, match=words):
            berth.schur(A, keep, device=device)
    with pytest.raises(berth.InputError, match="keep is for ldl and lu"):
        berth.schur(A, [0], method="cg")
    with pytest.raises(berth.SingularError, match="block to eliminate is singular"):
        berth.schur(sp.csc_array([[1.0, 1, 1], [1, 1, 0], [1, 0, 1]]), [2], device=device)
    with pytest.raises(berth.InputError, match="row 0, column 0 is NaN"):
        berth.schur(sp.diags([np.nan, 1]).tocsc(), [0], device=device)
    partial, whole = berth.Solver(A, keep=[3], device=device), berth.Solver(A, device=device)
    with pytest.raises(berth.InputError, match="row 3 of right-hand side"):
        partial.condense([0, 0, 0, np.inf])
    for call in partial.slogdet, partial.inverse_diagonal, lambda: partial.solve(np.ones(4)):
        with pytest.raises(berth.Error, match="the factor is partial"):
            call()
    for call in whole.schur, lambda: whole.condense(np.ones(4)):
        with pytest.raises(berth.Error, match="name its unknowns in the option keep"):
            call()


@pytest.mark.parametrize(("dtype", "large"), [("f", 1e30), ("d", 1e300)])
def test_a_result_that_overflows_is_refused(dtype, large):
    A = sp.csc_array([[large / 1e10, large], [large, 1]])
    with pytest.raises(berth.SingularError, match="complement overflows"):
        berth.schur(A, [1], dtype=dtype)
    with pytest.raises(berth.SingularError, match="overflows"):
        berth.Solver(sp.csc_array([[1e10, 1e20], [1e20, 1]]), keep=[1], dtype=dtype).condense(
            [large, 1]
        )


def test_an_inverse_beyond_a_floats_range_is_refused():
    A = sp.csc_array([[2e-38, 1.999e-38], [1.999e-38, 2e-38]])
    with pytest.raises(berth.SingularError, match="inverse overflows"):
        berth.Solver(A, dtype="f").inverse_diagonal()


def test_the_gaussian_field_example():
    with pytest.raises(SystemExit) as caught:
        runpy.run_path(Path(__file__).parents[2] / "examples" / "gaussian_field.py")
    assert caught.value.code == 0
