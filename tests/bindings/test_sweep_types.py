"""The sweep's systems with complex and single-precision values. BERTH_SWEEP applies here too."""

import warnings

import berth
import numpy as np
import pytest
import scipy.sparse as sp
import test_sweep as sweep
from test_sweep import DEVICE, distance, open_device, trials  # noqa: F401

TYPES = ["complex128", "complex64", "float32"]
FAMILIES = {
    name: family
    for name, family in (sweep.QUASI_DEFINITE | sweep.WELL_CONDITIONED | sweep.REGULAR).items()
    if "extreme" not in name
}


def exact(A, b):
    if not np.iscomplexobj(A):
        return sweep.exact(A, b)
    x = sweep.exact(np.block([[A.real, -A.imag], [A.imag, A.real]]), np.r_[b.real, b.imag])
    return x if x is None else x[: A.shape[1]] + 1j * x[A.shape[1] :]


def with_phases(r, A):
    """A symmetric matrix becomes Hermitian or complex symmetric."""
    phases = np.exp(2j * np.pi * r.random(A.shape))
    if A.shape[0] != A.shape[1] or (A != A.T).any():
        return A * phases
    if r.integers(2):
        return sweep.mirror(A * phases)
    below = np.tril(A * phases, -1)
    return below + below.conj().T + np.diag(np.diag(A))


def solve(A, b, r, dtype):
    """The answer or the error, and whether it came with a warning."""
    flag = r.choice(["", "transpose", "adjoint"])
    given = {"": A, "transpose": A.T, "adjoint": A.conj().T}[flag]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            solver = berth.Solver(sp.csc_array(given), kind="general", dtype=dtype, device=DEVICE)
            result = solver.solve(b, **({str(flag): True} if flag else {}))
        except berth.SingularError as error:
            result = error
    return result, any(w.category is berth.SingularWarning for w in caught)


def rounded(values, dtype):
    return values.astype(dtype).astype(complex if "complex" in dtype else float)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("dtype", TYPES)
def test_an_answer_that_the_data_determine_is_found(dtype, name):
    shake, settled, limit = (2e-15, 1e-11, 1e-6) if dtype == "complex128" else (2e-7, 1e-5, 1e-2)
    determined = refused = 0
    for r, n in trials(name):
        A = FAMILIES[name](r, min(n, 5))
        A = rounded(with_phases(r, A) if "complex" in dtype else A, dtype)
        m = len(A)
        b = r.choice([r.integers(1, 9, m), A @ r.integers(1, 9, A.shape[1]), np.eye(m)[m // 2]])
        b = rounded(b, dtype)
        truth = exact(A, b)
        if truth is None or not 1e-37 < abs(truth).max() < 1e38:
            continue
        x, has_warned = solve(A, b, r, dtype)
        assert not has_warned or name not in sweep.WELL_CONDITIONED
        shaken = exact(*(v * (1 + shake * r.uniform(-1, 1, v.shape)) for v in (A, b)))
        if distance(shaken, truth) < settled:
            determined += 1
            refused += isinstance(x, Exception)
            assert isinstance(x, Exception) or distance(x, truth) < limit
    assert determined > 0
    assert refused <= (determined // 100 if name in sweep.REGULAR else 0)


@pytest.mark.parametrize("name", sweep.SINGULAR)
@pytest.mark.parametrize("dtype", TYPES)
def test_a_singular_system_fails_without_a_solution(dtype, name):
    for r, n in trials(name):
        A = sweep.SINGULAR[name](r, n)
        if "complex" in dtype:
            units = r.choice([1, 1j, 1 + 1j, 2 - 1j], len(A))
            A = A * np.outer(units, units.conj() if r.integers(2) else units)
        b = A @ r.integers(1, 9, len(A))
        x, has_warned = solve(A, b, r, dtype)
        assert has_warned or dtype != "complex128" or not b.any()
        assert abs(A @ x - b).max() <= (1e-9 if dtype == "complex128" else 1e-3) * abs(b).max()

        left_null = np.linalg.svd(A)[0][:, -1]
        x, _ = solve(A, b + (1 + abs(b).max()) * left_null, r, dtype)
        assert x.status == "BERTH_SINGULAR"
