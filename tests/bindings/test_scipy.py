"""berth.scipy gives what scipy.sparse.linalg does."""

import pickle

import berth
import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as theirs
from berth import scipy as ours
from test_python import B, K

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

GENERAL = sp.csc_array(K + sp.triu(K, 1))
MANY = np.stack([B, 2 * B, np.eye(100)[0]], axis=1)
TYPES = [np.float32, np.float64, np.complex64, np.complex128, np.int16, np.int64]


def of_type(array, dtype):
    return (8 * array * (1 + 0.5j if np.dtype(dtype).kind == "c" else 1)).astype(dtype)


def assert_same(x, expected):
    assert (type(x), x.shape, x.dtype) == (type(expected), expected.shape, expected.dtype)
    x, expected = (a.toarray() if sp.issparse(a) else a for a in (x, expected))
    np.testing.assert_allclose(x, expected, atol=2e3 * np.finfo(x.dtype).eps * abs(expected).max())


@pytest.mark.parametrize("matrix", [K, GENERAL, sp.triu(K), GENERAL.toarray()])
@pytest.mark.parametrize(
    "b", [B, list(B), B[:, None], MANY, sp.csc_array(B[:, None]), sp.csr_matrix(MANY)]
)
def test_shapes_and_kinds_of_result(matrix, b):
    assert_same(ours.spsolve(matrix, b), theirs.spsolve(matrix, b))


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_matrix, sp.lil_array, sp.dia_matrix])
def test_a_sparse_answer_follows_the_matrix(kind, monkeypatch):
    monkeypatch.setattr(ours, "BLOCK_VALUES", 200)
    matrix, b = kind(sp.diags([1.0, 2], [-1, 0], shape=(100, 100))), sp.eye(100, 5, k=-90)
    x = ours.spsolve(matrix, b)
    assert_same(x, theirs.spsolve(matrix, b))
    assert x.nnz == 40


@pytest.mark.parametrize("b_type", TYPES)
@pytest.mark.parametrize("a_type", TYPES)
def test_result_types(a_type, b_type):
    matrix, b = of_type(GENERAL, a_type), of_type(MANY, b_type)
    assert_same(ours.spsolve(matrix, b), theirs.spsolve(matrix, b))
    lower = sp.tril(matrix, format="csr")
    dtype = theirs.spsolve_triangular(lower, b).dtype  # whose digits are only the matrix's
    expected = theirs.spsolve_triangular(lower.astype(dtype), b)
    assert_same(ours.spsolve_triangular(lower, b), expected)


@pytest.mark.parametrize("trans", "NTH")
@pytest.mark.parametrize("dtype", TYPES)
def test_splu(dtype, trans):
    matrix, b = of_type(GENERAL, dtype), of_type(MANY, dtype)
    assert_same(ours.splu(matrix).solve(b, trans), theirs.splu(matrix).solve(b, trans))
    assert_same(ours.factorized(matrix)(b[:, 0]), theirs.factorized(matrix)(b[:, 0]))


def test_a_factor_can_be_pickled_and_shows_its_triangles():
    matrix = GENERAL.copy()
    lu = pickle.loads(pickle.dumps(ours.splu(matrix)))
    matrix.data[:] = 0
    assert_same(lu.solve(B), theirs.spsolve(GENERAL, B))
    assert abs((lu.L @ lu.U)[lu.perm_r][:, lu.perm_c] - GENERAL).max() < 1e-13
    assert lu.shape == (100, 100)
    assert lu.nnz < ours.splu(GENERAL, permc_spec="NATURAL").nnz


@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize("lower", [False, True])
def test_triangular(lower, unit):
    matrix = (sp.tril if lower else sp.triu)(GENERAL, format="csr")
    options = {"lower": lower, "unit_diagonal": unit}
    for b in (B, B[:, None]):
        expected = theirs.spsolve_triangular(matrix, b, **options)
        assert_same(ours.spsolve_triangular(matrix, b, **options), expected)
        assert_same(ours.spsolve_triangular(GENERAL, b, **options), expected)


@pytest.mark.parametrize(
    "dense", [[[0, 0], [0, 0]], [[1, 1], [1, 1]], [[1, 2], [3, 6]], [[1, 0], [1, 0]]]
)
@pytest.mark.parametrize("b", [[0.0, 0], [1.0, 5]])
def test_a_singular_matrix_raises_whatever_b_is(dense, b):
    matrix = sp.csc_array(np.array(dense, float))
    for call in (lambda: ours.spsolve(matrix, b), lambda: ours.splu(matrix)):
        with pytest.raises(RuntimeError, match="exactly singular") as caught:
            call()
        assert isinstance(caught.value, np.linalg.LinAlgError)
        assert isinstance(caught.value, berth.SingularError)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: ours.spsolve(K[:5], B[:5]), ValueError, "must be square"),
        (lambda: ours.spsolve(K, B[1:]), ValueError, "mismatch"),
        (lambda: ours.spsolve(K, K[1:]), ValueError, "mismatch"),
        (lambda: ours.spsolve(K, B, permc_spec="BEST"), ValueError, "'BEST'"),
        (lambda: ours.splu(K[:5]), ValueError, "square"),
        (lambda: ours.splu(K).solve(B[1:]), ValueError, "incompatible size"),
        (lambda: ours.splu(K).solve(B, "X"), ValueError, "N, T, or H"),
        (lambda: ours.splu(K).solve(1j * B), TypeError, "Cannot cast"),
        (lambda: ours.spsolve_triangular(sp.tril(K, -1), B), np.linalg.LinAlgError, "singular"),
    ],
)
def test_errors(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_cupys_matrices():
    cupy = pytest.importorskip("cupy")
    sparse = pytest.importorskip("cupyx.scipy.sparse")
    matrix, b = sparse.csr_matrix(GENERAL), cupy.asarray(MANY)
    expected = theirs.spsolve(GENERAL, MANY)
    assert_same(ours.spsolve(matrix, b).get(), expected)
    assert_same(ours.splu(matrix.tocoo()).solve(b).get(), expected)
    assert_same(ours.spsolve(matrix, sparse.csc_matrix(b)).toarray().get(), expected)
    expected = theirs.spsolve_triangular(sp.tril(GENERAL, format="csr"), MANY)
    assert_same(ours.spsolve_triangular(matrix, b).get(), expected)
