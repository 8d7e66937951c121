"""The direct solvers of `scipy.sparse.linalg`, for SciPy's matrices and CuPy's:
`from berth.scipy import spsolve`.

Berth chooses its own method and pivots, so the arguments that tune SuperLU's are ignored. A
singular matrix raises, where SciPy would return NaNs or an answer that rounding happened to allow.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg

from ._arrays import Array, Cupy, Dtype, library_of, on_host
from ._errors import InputError, SingularError
from ._functions import solve_once
from ._matrix import Sparse
from ._options import Options
from ._solver import Solver

__all__ = ["SingularMatrixError", "SuperLU", "factorized", "splu", "spsolve", "spsolve_triangular"]

# Of a sparse right-hand side, so many values are made dense at once.
BLOCK_VALUES = 1 << 22


class SingularMatrixError(SingularError, np.linalg.LinAlgError):
    """It is both of the exceptions that SciPy raises: RuntimeError and LinAlgError."""


def singular(cause: SingularError | None = None, x: Array = None) -> SingularMatrixError:
    """Programs look for SuperLU's words."""
    reason = (
        cause or "to working precision; where b allows one, berth.solve gives one answer of many"
    )
    error = SingularMatrixError(f"Factor is exactly singular: {reason}")
    error.status, error.x = (cause.status, cause.x) if cause else ("BERTH_SINGULAR", x)
    return error


def judged(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    try:
        return call(*arguments, **keywords)
    except SingularError as error:
        raise singular(error) from None


def answer_of(solve: Callable[..., tuple[Array, bool]], *arguments: Any) -> Array:
    x, is_singular = judged(solve, *arguments)
    if is_singular:
        raise singular(x=x)
    return x


def as_square(A: Any, complaint: str) -> Sparse:
    if not hasattr(A, "tocsc") or hasattr(A, "to_scipy_sparse"):
        if library_of(A) is Cupy:
            raise TypeError("a matrix of CuPy's must be sparse")
        A = A.to_scipy_sparse() if hasattr(A, "to_scipy_sparse") else sp.csc_array(A)
    if len(shape := A.shape) != 2 or shape[0] != shape[1]:
        raise InputError(complaint.format(shape))
    return A


def as_dense(b: Any) -> Array:
    return b if library_of(b) is Cupy else np.asarray(b)


@functools.cache
def result_type(*dtypes: Dtype) -> Dtype:
    """An integer matrix first takes the least floating type that holds it, as in SciPy."""
    return np.result_type(np.promote_types(dtypes[0], np.float32), *dtypes[1:])


def options_for(permc_spec: str | None) -> Options:
    if permc_spec is None:
        return {"kind": "general"}
    if (name := str(permc_spec).upper()) not in ("NATURAL", "MMD_ATA", "MMD_AT_PLUS_A", "COLAMD"):
        raise InputError(f"permc_spec is {permc_spec!r}, which SciPy does not have")
    return {"kind": "general", "ordering": "natural" if name == "NATURAL" else "auto"}


def solve_dense(A: Sparse, b: Array, options: Options) -> Array:
    if b.ndim not in (1, 2) or b.shape[0] != A.shape[0]:
        raise InputError(f"matrix - rhs dimension mismatch ({A.shape} - {b.shape})")
    x = answer_of(solve_once, A, b, options)
    return x.astype(result_type(A.dtype, b.dtype), copy=False)


def solve_sparse(A: Sparse, b: Sparse, options: Options) -> Sparse:
    rows, count = b.shape
    if rows != A.shape[0]:
        raise InputError(f"matrix - rhs dimension mismatch ({A.shape} - {b.shape})")
    dtype = result_type(A.dtype, b.dtype)
    solver = judged(Solver, A, **options, expected_factorisations=1, expected_solves=count)
    package = sp if sp.issparse(b) else sys.modules["cupyx.scipy.sparse"]
    b, width = b.tocsc(), max(BLOCK_VALUES // max(rows, 1), 1)
    blocks = [
        package.csc_matrix(answer_of(solver._solve, b[:, j : j + width].toarray()).astype(dtype))
        for j in range(0, max(count, 1), width)
    ]
    x = package.hstack(blocks, format="csc")
    if sp.issparse(A) != sp.issparse(b):
        return x
    return type(A)(x) if A.format in ("csc", "csr") or package is not sp else sp.csc_array(x)


def spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    """Solves A x = b. A b of one column gives a dense vector, and a sparse one of more columns a
    sparse matrix."""
    A, options = as_square(A, "matrix must be square (has shape {})"), options_for(permc_spec)
    if hasattr(b, "tocsc"):
        if len(b.shape) == 2 and b.shape[1] != 1:
            return solve_sparse(A, b, options)
        b = b.toarray()
    x = solve_dense(A, as_dense(b), options)
    return x.ravel() if x.ndim == 2 and x.shape[1] == 1 else x


def spsolve_triangular(
    A: Any,
    b: Any,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Array:
    """Solves with one triangle of A, and reads no entry of the other. Nothing is overwritten."""
    A = as_square(A, "A must be a square matrix but its shape is {}.")
    if A.dtype.kind in "biu" and not unit_diagonal:
        A = A.astype(np.float64)  # as SciPy's division by the diagonal does
    options: Options = {
        "kind": "general",
        "triangle": "lower" if lower else "upper",
        "unit_diagonal": bool(unit_diagonal),
    }
    return solve_dense(A, as_dense(b.toarray() if hasattr(b, "tocsc") else b), options)


class SuperLU:
    """What `splu` returns.

    Berth's factor is scaled and stored in blocks, and is no plain pair of triangles. So `L`, `U`,
    `perm_r` and `perm_c` are of another, which SciPy makes when one of them is first read.
    """

    def __init__(self, A: Sparse, permc_spec: str | None, arguments: dict[str, Any]) -> None:
        self._solver: Solver = judged(Solver, A, **options_for(permc_spec))
        self.shape = self._solver.shape
        self._dtype, self._arguments = result_type(A.dtype), arguments
        if self._solver.statistics.singular:
            raise singular()

    def solve(self, rhs: Any, trans: str = "N") -> Array:
        """Solves with A, or by `trans` with its transpose, "T", or its conjugate transpose, "H"."""
        if trans not in ("N", "T", "H"):
            raise InputError("trans must be N, T, or H")
        b = as_dense(rhs)
        if b.dtype.kind == "c" and self._dtype.kind != "c":
            raise TypeError(f"Cannot cast array data from {b.dtype} to {self._dtype}")
        if b.ndim > 2:
            raise InputError("object too deep for desired array: b must have 1 or 2 dimensions")
        if b.shape[:1] != self.shape[:1]:
            raise InputError(f"b is of incompatible size: {b.shape}, for a matrix of {self.shape}")
        solve = functools.partial(self._solver._solve, conjugate=trans == "H")
        return answer_of(solve, b, trans != "N").astype(
            result_type(self._dtype, b.dtype), copy=False
        )

    @property
    def nnz(self) -> int:
        """Of the factor that solves."""
        return self._solver.statistics.factor_entries

    @functools.cached_property
    def _explicit(self) -> Any:
        values = on_host(self._solver._held[0])
        A = self._solver._pattern.as_scipy(values.astype(self._dtype))
        return scipy.sparse.linalg.splu(A.tocsc(), **self._arguments)

    L = property(lambda self: self._explicit.L)
    U = property(lambda self: self._explicit.U)
    perm_r = property(lambda self: self._explicit.perm_r)
    perm_c = property(lambda self: self._explicit.perm_c)


def splu(
    A: Any,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: dict[str, Any] | None = None,
) -> SuperLU:
    """Factors A, by LDLᵀ if it is symmetric and otherwise by LU."""
    arguments = {
        "permc_spec": permc_spec,
        "diag_pivot_thresh": diag_pivot_thresh,
        "relax": relax,
        "panel_size": panel_size,
        "options": options or {},
    }
    A = as_square(A, "can only factor square matrices, and this one's shape is {}")
    return SuperLU(A, (options or {}).get("ColPerm", permc_spec), arguments)


def factorized(A: Any) -> Callable[..., Array]:
    """Factors A, and returns the function that solves with it."""
    return splu(A).solve
