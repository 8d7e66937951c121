"""These run on JAX's default device, which is a GPU where it has one."""

import functools
import subprocess
from pathlib import Path

import berth
import numpy as np
import pytest
from gradient_systems import KINDS, N, run_example, system

jax = pytest.importorskip("jax")
sparse = pytest.importorskip("jax.experimental.sparse")
check_grads = pytest.importorskip("jax.test_util").check_grads
jnp = jax.numpy
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_disable_most_optimizations", True)  # compiling is all the time taken


@pytest.fixture(autouse=True)
def empty_cache():
    berth.jax.clear_cache()


def arrays(kind, layout="BCSR"):
    """A function from values to a matrix, the values, and b."""
    matrix, b = system(kind)
    if layout == "BCOO":
        index = (np.stack([matrix.row, matrix.col], axis=1),)
    else:
        matrix = matrix.tocsr()
        index = matrix.indices, matrix.indptr

    def make(values):
        return getattr(sparse, layout)((values, *index), shape=(N, N))

    return make, jnp.asarray(matrix.data), jnp.asarray(b)


def assert_close(found, expected, tolerance=1e-12):
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        np.testing.assert_allclose(a, b, atol=tolerance)


@pytest.mark.parametrize("kind", KINDS)
def test_check_grads(kind):
    make, values, b = arrays(kind, "BCOO" if kind.endswith("general") else "BCSR")
    solve = jax.jit(lambda values, b: berth.jax.solve(make(values), b))
    slogdet = jax.jit(lambda values: tuple(berth.jax.slogdet(make(values))))
    dense = make(values).todense()
    assert_close(solve(values, b), jnp.linalg.solve(dense, b))
    assert_close(slogdet(values), jnp.linalg.slogdet(dense))
    check_grads(slogdet, (values,), order=1)
    check_grads(solve, (values, b), order=2 if kind == "general" else 1)


@pytest.mark.parametrize("kind", ["definite", "complex-general"])
def test_single_precision_needs_no_doubles(kind):
    def results():
        make, values, b = arrays(kind)

        def loss(values):
            A = make(values)
            return abs(berth.jax.solve(A, b)).sum() + berth.jax.slogdet(A).logabsdet

        return jax.jit(jax.value_and_grad(loss))(values)

    with jax.enable_x64(False):
        found = results()
    for single, double in zip(found, results(), strict=True):
        assert 2 * single.dtype.itemsize == double.dtype.itemsize
        np.testing.assert_allclose(single, double, atol=1e-5)


def test_a_pattern_is_analysed_once_and_a_factor_serves_both_passes():
    make, values, b = arrays("definite")

    def loss(A, b):
        return berth.jax.solve(A, b).sum() + berth.jax.logdet(A)

    step = jax.jit(sparse.grad(loss))  # so the indices are not known when it is compiled
    assert "callback" not in step.lower(make(values), b).as_text()
    for scale in (1, 2, 3):
        step(make(scale * values), b).data.block_until_ready()
    assert berth.jax.cache_info() == (1, 1, 3)


def test_vmap():
    make, values, b = arrays("general")
    matrices, vectors = jnp.stack([values, values**3, -values]), b.T

    @functools.partial(jax.jit, static_argnums=0)
    def mapped(solve):
        def each(values, b):
            return solve(make(values), b)

        over_b = jax.vmap(each, (None, 0))
        return (
            jax.vmap(over_b, (0, None))(matrices, vectors),
            jax.vmap(jax.vmap(each, (0, None)), (None, 0))(matrices, vectors),
            jax.vmap(jax.grad(lambda *a: each(*a).sum()))(matrices[:2], vectors),
            jax.jacrev(each)(values, b),
        )

    assert_close(mapped(berth.jax.solve), mapped(lambda A, b: jnp.linalg.solve(A.todense(), b)))
    ours = jax.value_and_grad(lambda v: berth.jax.slogdet(make(v))[1])
    theirs = jax.value_and_grad(lambda v: jnp.linalg.slogdet(make(v).todense())[1])
    assert_close(*(jax.jit(jax.vmap(f))(matrices) for f in (ours, theirs)))
    assert berth.jax.cache_info().analyses == 2  # the second is for the determinant's gradient


@pytest.mark.parametrize("layout", [sparse.BCOO, sparse.BCSR])
def test_padded_matrices_of_different_patterns(layout):
    dense = jnp.stack([system(kind)[0].toarray() for kind in ("general", "definite", "triangular")])
    b = jnp.arange(1.0, N + 1)
    x = jax.jit(jax.vmap(lambda one: berth.jax.solve(layout.fromdense(one, nse=N * N), b)))(dense)
    assert_close(x, jax.vmap(jnp.linalg.solve, (0, None))(dense, b))


def test_the_cache_is_bounded():
    solve = jax.jit(lambda rows: berth.jax.solve(reordered(rows), jnp.arange(N)))

    def reordered(rows):
        return sparse.BCOO((jnp.ones(N), jnp.stack([rows, jnp.arange(N)], axis=1)), shape=(N, N))

    for seed in range(10):
        rows = np.random.default_rng(seed).permutation(N)
        assert_close(solve(rows), rows.astype(float))
    assert berth.jax.cache_info() == (8, 10, 10)


def test_errors():
    make, values, b = arrays("general")
    A, singular = make(values), sparse.BCOO.fromdense(jnp.ones((N, N)))
    hessian = jax.hessian(lambda v: berth.jax.logdet(make(v)))
    for call, kind, words in (
        (lambda: berth.jax.solve(A.todense(), b), TypeError, "BCOO or BCSR"),
        (lambda: berth.jax.solve(A, b[1:]), ValueError, "7 rows"),
        (lambda: berth.jax.solve(sparse.BCOO.fromdense(b), b), ValueError, "square"),
        (lambda: berth.jax.solve(A, b, device="cuda"), TypeError, "'device' is not among"),
        (lambda: berth.jax.solve(A, b, ordering="best"), ValueError, "'best', not one of"),
        (lambda: berth.jax.solve(singular, jnp.ones(N)), (RuntimeError, ValueError), "singular"),
        (lambda: berth.jax.solve(make(values / 0), b), (RuntimeError, ValueError), "inf"),
        (lambda: jax.jit(hessian)(values), NotImplementedError, "only once"),
    ):
        with pytest.raises(kind, match=words):
            call().block_until_ready()


def test_the_declarations_agree_with_xlas_header():
    include, source = Path(jax.ffi.include_dir()), Path(__file__).with_name("xla_declarations.c")
    assert (include / "xla" / "ffi" / "api" / "c_api.h").exists()
    subprocess.run(["cc", "-fsyntax-only", "-isystem", include, source], check=True)


def test_the_manuals_example():
    run_example("jax")
