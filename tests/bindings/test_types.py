"""Complex and single-precision values, against dense LAPACK.

BERTH_TYPES="DEVICE..." runs all of it, on those devices.
"""

import os
import pickle
import runpy
from pathlib import Path

import berth
import numpy as np
import pytest
import scipy.sparse as sp

DEVICES = os.environ.get("BERTH_TYPES", "cpu opencl").split()
TYPES = ["complex128", "complex64", "float32"]
STRUCTURES = ["definite", "hermitian", "symmetric", "general"]


def skip_slow_compilation(device, dtype):
    if device == "opencl" and dtype != "complex128" and "BERTH_TYPES" not in os.environ:
        pytest.skip("PoCL takes minutes to compile each type's pivoting; see BERTH_TYPES")


def normal(r, dtype, *shape):
    values = r.normal(size=shape)
    return (values + 1j * r.normal(size=shape) if "complex" in dtype else values).astype(dtype)


def made(structure, dtype, n, diagonal=True, seed=0):
    """Its factor has simplicial columns, small fronts and, from 200 rows, a tiled one."""
    r = np.random.default_rng(seed)
    present = r.random((n, n)) < 1.5 / n
    present[n // 3 :, n // 3 :] |= r.random((n - n // 3,) * 2) < 12 / n
    present |= np.eye(n, k=1, dtype=bool)
    B = normal(r, dtype, n, n) * (present | present.T)
    A = {"symmetric": B + B.T, "general": B}.get(structure, B + B.conj().T)
    sizes = abs(A).sum(axis=1) + 1
    if structure == "hermitian":
        sizes *= r.choice([-1, 1], n)
    elif structure != "definite" and "complex" in dtype:
        sizes = sizes * np.exp(2j * np.pi * r.random(n))
    np.fill_diagonal(A, sizes if diagonal else 0)
    return A


def assert_solves(A, x, b, limit=None):
    assert x.dtype == b.dtype
    limit = limit or (1.1e-6 if np.finfo(x.dtype).bits == 32 else 2e-14)
    A, x, b = (np.asarray(a, complex) for a in (A, x, b))
    scale = abs(A).sum(axis=1).max() * abs(x).max(axis=0) + abs(b).max(axis=0)
    assert (abs(A @ x - b).max(axis=0) / scale).max() < 2 * limit


def assert_factor_is_right(solver, A, dtype, growth=1):
    """With no refinement, which would hide a wrong factor."""
    r = np.random.default_rng(1)
    limit = growth * 30 * np.finfo(dtype).eps
    for count in (1, 5):
        b = normal(r, dtype, len(A), count)
        assert_solves(A, solver.solve(b, refinement_steps=0), b, limit)
        assert_solves(A.T, solver.solve(b, transpose=True, refinement_steps=0), b, limit)
        assert_solves(A.conj().T, solver.solve(b, adjoint=True, refinement_steps=0), b, limit)
    assert_solves(A, solver.solve(b), b)
    assert_solves(A.conj().T, solver.solve(b, adjoint=True), b)
    is_single = np.finfo(dtype).bits == 32
    assert growth > 1 or solver.statistics.precision == ("single" if is_single else "double")


def assert_spectrum(solver, A, structure):
    wide = A.astype(complex if np.iscomplexobj(A) else float)
    if structure in ("definite", "hermitian"):
        values = np.linalg.eigvalsh(wide)
        assert solver.inertia == ((values > 0).sum(), (values < 0).sum(), 0)
    if np.finfo(A.dtype).bits == 64:
        np.testing.assert_allclose(solver.slogdet(), np.linalg.slogdet(wide), rtol=1e-8)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("dtype", TYPES)
def test_static_pivots(device, dtype, structure):
    for n in (1, 7, 90, 420):
        A = made(structure, dtype, n)
        solver = berth.Solver(sp.csc_array(A), dtype=dtype, device=device, pivoting="never")
        assert solver.statistics.method == ("lu" if structure == "general" and n > 1 else "ldl")
        assert_factor_is_right(solver, A, dtype)
        assert_spectrum(solver, A, structure)


@pytest.mark.parametrize("structure", STRUCTURES[1:])
@pytest.mark.parametrize("dtype", TYPES)
def test_threshold_pivots(device, dtype, structure):
    skip_slow_compilation(device, dtype)
    options = {"pivoting": "always", "pivot_threshold": 0.1}
    for n in (2, 40, 260):
        A = made(structure, dtype, n, diagonal=False)
        solver = berth.Solver(sp.csr_array(A), dtype=dtype, device=device, **options)
        assert structure == "general" or solver.statistics.pivot_pairs > 0
        assert_factor_is_right(solver, A, dtype, growth=30)
        assert_spectrum(solver, A, structure)


def test_a_hermitian_pair_may_be_purely_imaginary(device):
    real = made("general", "float32", 100, diagonal=False).astype(float)
    A = 1j * (real - real.T)
    solver = berth.Solver(sp.csc_array(A), device=device, pivot_threshold=0.1)
    assert_factor_is_right(solver, A, "complex128", growth=30)
    assert solver.inertia == (50, 50, 0)


@pytest.mark.parametrize("kernels", ["portable", "avx2", "avx512"])
@pytest.mark.parametrize("dtype", TYPES)
def test_each_instruction_set_and_thread_count(monkeypatch, dtype, kernels):
    monkeypatch.setenv("BERTH_CPU_KERNELS", kernels)
    for structure in STRUCTURES[1:]:
        for diagonal in (True, False):
            A = made(structure, dtype, 420 if diagonal else 150, diagonal)
            options = {"dtype": dtype, "device": "cpu"}
            options |= {} if diagonal else {"pivoting": "always", "pivot_threshold": 0.1}
            try:
                one, three = (berth.Solver(sp.csc_array(A), threads=t, **options) for t in (1, 3))
            except berth.InputError as error:
                pytest.skip(str(error))
            assert np.array_equal(one.solve(A[0]), three.solve(A[0]))
            assert_factor_is_right(three, A, dtype, growth=1 if diagonal else 30)


@pytest.mark.parametrize("method", ["ldl", "lu", "gmres"])
@pytest.mark.parametrize("kind", ["hermitian", "symmetric"])
@pytest.mark.parametrize("triangle", [sp.tril, sp.triu])
def test_one_triangle_stands_for_both(device, triangle, kind, method):
    A = made(kind, "complex128", 60)
    b = normal(np.random.default_rng(2), "complex128", 60)
    for layout in ("csc", "csr"):
        given = triangle(A, format=layout)
        solver = berth.Solver(given, kind=kind, method=method, device=device, tolerance=1e-14)
        assert_solves(A, solver.solve(b), b)
        assert_solves(A.T, solver.solve(b, transpose=True), b)
        solver.update_diagonal(2 * A.diagonal())
        assert_solves(A.conj().T + np.diag(A.diagonal().conj()), solver.solve(b, adjoint=True), b)


def test_a_general_matrix_follows_its_values(device):
    """As in a frequency sweep that starts without damping."""
    B = made("general", "complex128", 50)
    b = B[0]
    pattern = sp.csc_array(B + B.T)
    solver = None
    for A, method in (
        (B + B.conj().T, "ldl"),
        (B + B.T, "ldl"),
        (B + B.conj().T, "ldl"),
        (B, "lu"),
    ):
        pattern.data = A.T[pattern.toarray().T != 0]
        if solver:
            solver.update(pattern)
        solver = solver or berth.Solver(pattern, device=device)
        assert_solves(A, solver.solve(b), b)
        assert solver.statistics.method == method


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("method", "structure", "preconditioner"),
    [
        ("cg", "definite", "ic0"),
        ("cg", "definite", "jacobi"),
        ("minres", "hermitian", "jacobi"),
        ("gmres", "general", "ilu0"),
        ("gmres", "symmetric", "jacobi"),
    ],
)
def test_krylov_methods(device, dtype, method, structure, preconditioner):
    A = made(structure, dtype, 150)
    b = normal(np.random.default_rng(3), dtype, 150)
    options = {"method": method, "preconditioner": preconditioner, "dtype": dtype}
    solver = berth.Solver(sp.csr_array(A), device=device, **options)
    tolerance = 1e-8 if dtype == "complex128" else 1.1e-5
    for M, flags in ((A, {}), (A.T, {"transpose": True}), (A.conj().T, {"adjoint": True})):
        x = solver.solve(b, **flags)
        assert x.dtype == dtype
        assert np.linalg.norm(M @ x - b) < tolerance * np.linalg.norm(b)
        assert solver.statistics.iterations < 60
    solver.solve(b, adjoint=True, guess=x, tolerance=2 * tolerance)
    assert solver.statistics.iterations == 0


def test_gmres_ends_within_the_order_of_a_complex_matrix(device):
    """Real coefficients would need twice as many steps."""
    A = normal(np.random.default_rng(4), "complex128", 12, 12)
    solver = berth.Solver(sp.csc_array(A), method="gmres", preconditioner="none", device=device)
    assert_solves(A, solver.solve(A[0]), A[0], 1e-8)
    assert solver.statistics.iterations == 12


@pytest.mark.parametrize("structure", STRUCTURES[1:])
def test_an_earlier_factor_preconditions(device, structure):
    A = made(structure, "complex128", 80)
    earlier = berth.Solver(sp.csc_array(A), dtype="complex64", device=device)
    kind = {} if structure == "general" else {"kind": structure}
    solver = berth.Solver(sp.csc_array(A), method="gmres", factor=earlier, **kind)
    for M, flags in ((A, {}), (A.T, {"transpose": True}), (A.conj().T, {"adjoint": True})):
        assert_solves(M, solver.solve(A[0], **flags), A[0], 1e-8)
        assert solver.statistics.iterations <= 2


@pytest.mark.parametrize(
    ("method", "structure"),
    [("ic0", "definite"), ("ilu0", "hermitian"), ("ilu0", "symmetric"), ("ilu0", "general")],
)
def test_an_incomplete_factor_matches_on_the_pattern(device, method, structure):
    A = made(structure, "complex128", 70)
    kind = {"definite": "hermitian"}.get(structure, structure)
    solver = berth.Solver(sp.csr_array(A), method=method, kind=kind, device=device)
    F = solver.incomplete_factor().toarray()
    M = (np.tril(F) if method == "ic0" else np.tril(F, -1) + np.eye(70)) @ np.triu(F)
    np.testing.assert_allclose(M[A != 0], A[A != 0], atol=1e-12)
    assert_solves(M, solver.solve(A[0]), A[0])
    assert_solves(M.T, solver.solve(A[0], transpose=True), A[0])


@pytest.mark.parametrize("dtype", TYPES)
def test_triangular_systems(device, dtype):
    A = np.triu(made("general", dtype, 90))
    solver = berth.Solver(sp.csr_array(A), kind="triangular", dtype=dtype, device=device)
    b = normal(np.random.default_rng(5), dtype, 90, 5)
    assert_solves(A, solver.solve(b), b)
    assert_solves(A.conj().T, solver.solve(b, adjoint=True), b)


@pytest.mark.parametrize("shape", [(60, 25), (25, 60)])
@pytest.mark.parametrize("dtype", TYPES)
def test_least_squares(device, dtype, shape):
    skip_slow_compilation(device, dtype)
    r = np.random.default_rng(6)
    A = normal(r, dtype, *shape) * (r.random(shape) < 0.3)
    solver = berth.Solver(sp.csc_array(A), dtype=dtype, device=device)
    for M, flags in ((A, {}), (A.T, {"transpose": True}), (A.conj().T, {"adjoint": True})):
        b = normal(r, dtype, len(M))
        right = np.linalg.lstsq(M.astype(complex), b, rcond=None)[0]
        assert abs(solver.solve(b, **flags) - right).max() < 300 * np.finfo(dtype).eps


@pytest.mark.parametrize("method", ["ldl", "cg"])
@pytest.mark.parametrize(("dtype", "of_b"), [("float64", "complex128"), ("float32", "complex64")])
def test_a_real_factor_takes_a_complex_right_hand_side(device, dtype, of_b, method):
    A = made("definite", dtype, 90)
    options = {"dtype": dtype, "method": method, "tolerance": 1e-14}
    solver = berth.Solver(sp.csc_array(A), device=device, **options)
    for count in (1, 5):
        b = normal(np.random.default_rng(7), of_b, 90, count)
        assert_solves(A, solver.solve(b), b)
        x = b.copy("F")
        assert_solves(A, solver.solve(x, out=x), b)


def test_answers_stay_in_double_unless_single_is_asked_for():
    for dtype, wide in (("float32", "float64"), ("complex64", "complex128")):
        A = sp.csc_array(made("general", dtype, 20))
        b = np.ones(20, "float32")
        assert berth.solve(A, b).dtype == wide
        assert berth.solve(A, b, dtype="float32").dtype == dtype
        assert pickle.loads(pickle.dumps(berth.Solver(A, dtype=dtype))).solve(b).dtype == dtype


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_single_factor_gives_double_answers_in_half_the_memory(dtype):
    A = made("definite", dtype, 900)
    single, double = (
        berth.Solver(sp.csc_array(A), precision=precision, device="cpu")
        for precision in ("single", "double")
    )
    assert_solves(A, single.solve(A[0]), A[0])
    assert (single.statistics.precision, single.statistics.refinement_steps > 0) == ("single", True)
    saved = double.statistics.host_bytes - single.statistics.host_bytes
    assert saved > 0.4 * A.itemsize * double.statistics.factor_entries


def test_a_single_factor_leaves_the_callers_subnormals_alone():
    berth.solve(sp.csc_array(made("definite", "float32", 50)), np.ones(50), dtype="float32")
    assert np.array([1e-40], "float32") * np.float32(2) > 0


def neumann(n, dtype):
    line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (n, n)).tolil()
    line[0, 0] = line[-1, -1] = 1
    phases = sp.diags(1j ** np.arange(n * n) if "complex" in dtype else np.ones(n * n))
    return sp.csc_array(phases @ sp.kronsum(line, line) @ phases.conj(), dtype=dtype)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_singular_system_succeeds_only_with_a_solution(device, dtype):
    skip_slow_compilation(device, dtype)
    A = neumann(30, dtype)
    solver = berth.Solver(A, dtype=dtype, device=device)
    with pytest.raises(berth.SingularError):
        solver.solve(np.eye(900)[0])
    b = A @ normal(np.random.default_rng(8), dtype, 900)
    with pytest.warns(berth.SingularWarning):
        assert_solves(A.toarray(), solver.solve(b), b)
    assert solver.inertia == (899, 0, 1)


@pytest.mark.parametrize("method", ["ldl", "cg", "ilu0"])
@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_an_answer_beyond_a_float_fails(size, method):
    A = sp.csc_array(size * np.array([[2.0, 1], [1, 2]]))
    with pytest.raises(berth.Error, match="overflows or underflows"):
        berth.solve(A, np.full(2, 1 / size), dtype="float32", method=method)


def test_the_frequency_sweep_finds_the_resonance():
    found = runpy.run_path(Path(__file__).parents[2] / "examples" / "frequency_sweep.py")
    assert abs(found["resonance"] - np.pi * 2**0.5) < 0.05


HERMITIAN = sp.csc_array([[2, 1j], [-1j, 2]])
SYMMETRIC = sp.csc_array([[2, 1j], [1j, 2]])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: berth.Solver(SYMMETRIC, kind="hermitian"), r"not Hermitian: .* holds 0\+1i, but"),
        (lambda: berth.Solver(HERMITIAN, kind="symmetric"), "not symmetric: row 1, column 0"),
        (lambda: berth.Solver(sp.triu(1j * HERMITIAN), kind="hermitian"), r"0\+2i on the diagonal"),
        (lambda: berth.Solver(SYMMETRIC).inertia, "no inertia"),
        (lambda: berth.Solver(SYMMETRIC, kind="symmetric", method="cg"), "need a Hermitian"),
        (lambda: berth.Solver(SYMMETRIC, method="minres"), "not Hermitian"),
        (lambda: berth.Solver(SYMMETRIC, kind="symmetric", signs=[1, 1]), "for real pivots"),
        (lambda: berth.Solver(HERMITIAN, dtype="float16"), "dtype is float16, not one of"),
        (lambda: berth.Solver(HERMITIAN * complex(1, np.nan)), "row 0, column 0 is NaN"),
        (lambda: berth.Solver(HERMITIAN).solve([1, complex(0, np.inf)]), "row 1 of right-hand"),
        (lambda: berth.Solver(HERMITIAN.real).update(HERMITIAN), "the solver is for float64"),
        (
            lambda: berth.Solver(HERMITIAN, method="cg", factor=berth.Solver(HERMITIAN.real)),
            "earlier factor is of float64",
        ),
    ],
)
def test_a_call_that_does_not_apply_says_why(call, words):
    with pytest.raises((berth.Error, TypeError), match=words):
        call()


@pytest.mark.parametrize("dtype", TYPES)
def test_a_block_triangular_matrix_is_split(device, dtype):
    skip_slow_compilation(device, dtype)
    r = np.random.default_rng(2)
    A = sp.block_diag([made("general", dtype, n, seed=n) for n in (4, 260, 1, 5)]).toarray()
    A += np.tril(normal(r, dtype, *A.shape) * (r.random(A.shape) < 0.001), -1)
    A = A[r.permutation(len(A))].astype(dtype)
    solver = berth.Solver(
        sp.csc_array(A), dtype=dtype, device=device, expected_factorisations=1, expected_solves=1
    )
    assert_factor_is_right(solver, A, dtype)
    assert_spectrum(solver, A, "general")
