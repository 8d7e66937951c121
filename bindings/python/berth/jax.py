"""Sparse solves and log-determinants that JAX compiles, maps and differentiates.

XLA calls the library itself, with its own buffers and stream. The library keeps a solver for each
recent pattern, and knows a pattern and its values by digests that XLA computes.
"""

# The package is checked without the framework, whose classes and decorators then have no types.
# mypy: disable-error-code="misc, untyped-decorator"

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.sparse import BCOO, BCSR

from . import _core
from ._errors import InputError
from ._gradients import CacheInfo, checked, require_rows, require_square
from ._options import to_fields

__all__ = ["cache_info", "clear_cache", "logdet", "slogdet", "solve"]

SOLVE, SOLVE_TRANSPOSED, DETERMINANT, SELECTED_INVERSE = range(4)  # as xla.c's jobs

for platform, handler in zip(("cpu", "CUDA", "ROCM"), _core.xla_handlers()):
    jax.ffi.register_ffi_target("berth", handler, platform=platform)


def cache_info() -> CacheInfo:
    """The counts of kept solvers, analyses and factorisations."""
    return CacheInfo(*_core.xla_cache(False))


def clear_cache() -> None:
    """Frees each solver that is not in use."""
    _core.xla_cache(True)


class Plan(NamedTuple):
    """What is known when the program is compiled."""

    n: int
    options: tuple[tuple[str, Any], ...]
    is_lower: bool = False  # the entries are that triangle of a symmetric matrix


class Entries(NamedTuple):
    rows: Array
    columns: Array
    values: Array


def scramble(words: Array) -> Array:
    """A bijection in which each bit depends on all."""
    words = (words ^ words >> 16) * np.uint32(0x85EBCA6B)
    words = (words ^ words >> 13) * np.uint32(0xC2B2AE35)
    return words ^ words >> 16


def digest(*arrays: Array) -> list[Array]:
    """Four words, each a sum over the entries of a hash of an entry's place and its bits."""
    words: list[Array] = []
    for array in arrays:
        for part in (array.real, array.imag) if jnp.iscomplexobj(array) else (array,):
            bits = lax.bitcast_convert_type(part, jnp.dtype(f"u{part.dtype.itemsize}"))
            words += [(bits >> s).astype(np.uint32) for s in range(0, 8 * bits.dtype.itemsize, 32)]
    places = lax.iota(np.uint32, len(words[0]))
    sums = []
    for seed in (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344):
        hashes = scramble(places + np.uint32(seed))
        for word in words:
            hashes = scramble(hashes ^ word)
        sums.append(hashes.sum(dtype=np.uint32))
    return sums


def operands_of(A: Entries) -> tuple[Array, ...]:
    values = lax.stop_gradient(A.values)
    return A.rows, A.columns, values, jnp.stack(digest(A.rows, A.columns) + digest(values))


def call(plan: Plan, job: int, results: Any, *operands: Array) -> Any:
    options = _core.pack_options(to_fields(dict(plan.options)))
    return jax.ffi.ffi_call("berth", results, vmap_method="expand_dims")(
        *operands,
        job=np.array([job, plan.n, plan.is_lower], np.int64),
        options=np.frombuffer(options, np.uint8),
    )


@functools.partial(jax.jit, static_argnums=0)
def solve_entries(plan: Plan, A: Entries, b: Array) -> Array:
    """The columns of b and x are rows here, as the library stores them."""
    operands = operands_of(A)

    def multiply(x: Array) -> Array:
        return jnp.zeros_like(x).at[:, A.rows].add(A.values * x[:, A.columns])

    def solver(job: int) -> Any:
        return lambda _, b: call(plan, job, jax.ShapeDtypeStruct(b.shape, b.dtype), *operands, b)

    x: Array = lax.custom_linear_solve(multiply, b, solver(SOLVE), solver(SOLVE_TRANSPOSED))
    return x


def inverse_transpose(plan: Plan, A: Entries) -> Array:
    """A⁻ᵀ at each entry. Only a real symmetric matrix's selected inverse is that. Any other is
    taken as the lower block of [0 Aᵀ; A 0], whose inverse has A⁻ᵀ there."""
    results = (
        jax.ShapeDtypeStruct(A.values.shape, A.values.dtype),
        jax.ShapeDtypeStruct((), np.int32),
    )

    def by_doubling() -> Any:
        options = tuple(option for option in plan.options if option[0] != "method")
        operands = operands_of(A._replace(rows=A.rows + plan.n))
        return call(Plan(2 * plan.n, options, True), SELECTED_INVERSE, results, *operands)[0]

    if jnp.iscomplexobj(A.values):
        return jnp.asarray(by_doubling())
    entries, is_symmetric = call(plan, SELECTED_INVERSE, results, *operands_of(A))
    return jnp.asarray(lax.cond(is_symmetric != 0, lambda: entries, by_doubling))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def determinant(plan: Plan, A: Entries) -> tuple[Array, Array]:
    result = jax.ShapeDtypeStruct((3,), jnp.finfo(A.values.dtype).dtype)
    real, imaginary, logarithm = call(plan, DETERMINANT, result, *operands_of(A))
    return lax.complex(real, imaginary) if jnp.iscomplexobj(A.values) else real, logarithm


@jax.custom_jvp
def first_order(values: Array) -> Array:
    """The library's results look constant to JAX, which would give a second derivative of zero."""
    return values


@first_order.defjvp
def refuse_second_order(primals: Any, tangents: Any) -> Any:
    raise NotImplementedError("a log-determinant can be differentiated only once")


@determinant.defjvp
def differentiate_determinant(plan: Plan, primals: Any, tangents: Any) -> Any:
    (A,), (changes,) = primals, tangents
    sign, logarithm = determinant(plan, A)
    change = (
        inverse_transpose(plan, A._replace(values=first_order(A.values))) * changes.values
    ).sum()
    of_sign = 1j * sign * change.imag if jnp.iscomplexobj(sign) else jnp.zeros_like(sign)
    return (sign, logarithm), (of_sign, change.real)


compiled_determinant = jax.jit(determinant, static_argnums=0)


@functools.partial(jax.jit, static_argnums=1)
def entries_of(A: BCOO | BCSR, dtype: Any) -> Entries:
    """JAX pads a matrix with entries outside it, which become zeros inside it."""
    A = A.to_bcoo() if isinstance(A, BCSR) else A
    is_inside = (A.indices < A.shape[0]).all(axis=1)
    indices = jnp.where(is_inside[:, None], A.indices, 0).astype(np.int32)
    return Entries(indices[:, 0], indices[:, 1], jnp.where(is_inside, A.data, 0).astype(dtype))


def prepared(A: BCOO | BCSR, options: dict[str, Any], *others: Array) -> tuple[Plan, Entries]:
    if not isinstance(A, (BCOO, BCSR)):
        raise TypeError(f"A must be a BCOO or BCSR matrix, and this {type(A).__name__} is not")
    if A.n_batch or A.n_dense:
        raise InputError("A must have no dense dimensions; map over a batch with jax.vmap")
    require_square(tuple(A.shape))
    dtype = jnp.result_type(A.dtype, *others, float)
    if jnp.finfo(dtype).bits < 32:
        raise TypeError(f"the values are {dtype}, and Berth solves in single or double precision")
    return Plan(A.shape[0], checked(options)), entries_of(A, dtype)


def solve(A: BCOO | BCSR, b: Array, **options: Any) -> Array:
    """Solves A x = b, for a vector or a matrix of columns."""
    b = jnp.asarray(b)
    plan, entries = prepared(A, options, b)
    require_rows(b.shape, plan.n)
    x: Array = solve_entries(plan, entries, jnp.atleast_2d(b.T).astype(entries.values.dtype))
    return x.T.reshape(b.shape)


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def slogdet(A: BCOO | BCSR, **options: Any) -> SlogdetResult:
    """The determinant's sign and the logarithm of its size, as `jax.numpy.linalg.slogdet` gives."""
    return SlogdetResult(*compiled_determinant(*prepared(A, options)))


def logdet(A: BCOO | BCSR, **options: Any) -> Array:
    """NaN if a real determinant is negative."""
    sign, logarithm = slogdet(A, **options)
    return logarithm + jnp.log(sign)
