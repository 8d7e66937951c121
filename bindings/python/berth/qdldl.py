"""The interface of the qdldl package: `from berth import qdldl`."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from . import _core, _solver
from ._arrays import address_of
from ._errors import InputError

__all__ = ["Solver"]


def upper_triangle(A: Any, upper: bool) -> Any:
    A = sp.csc_matrix(A)
    if A.shape[0] != A.shape[1]:
        raise InputError(f"the matrix is {A.shape[0]} by {A.shape[1]}: it must be square")
    if 0 in A.shape or A.nnz == 0:
        raise InputError("the matrix is empty")
    return A.copy() if upper else sp.triu(A, format="csc")


def factor(upper: Any, device: str) -> _solver.Solver:
    return _solver.Solver(
        upper, kind="symmetric", device=device, refuse_tiny_pivots=True, refinement_steps=0
    )


class Solver:
    """Factors the symmetric matrix whose upper triangle is A's; `upper` says that A has no other
    entries. There is no refinement, and a zero or tiny pivot raises RuntimeError."""

    def __init__(self, A: Any, upper: bool = False) -> None:
        self._upper = upper_triangle(A, upper)
        self._solver = factor(self._upper, "auto")

    def solve(self, b: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(self._solver.solve(np.ravel(b)))

    def update(self, Anew: Any, upper: bool = False) -> None:
        triangle = upper_triangle(Anew, upper)
        self._solver.update(triangle)
        self._upper = triangle

    def factors(self) -> tuple[Any, NDArray[np.float64], NDArray[np.int32]]:
        """(L, d, p) such that A[p][:, p] = (I + L) diag(d) (I + L).T. A factor that is on a GPU is
        made again on the CPU."""
        solver = (
            self._solver if self._solver.statistics.device == "cpu" else factor(self._upper, "cpu")
        )
        with solver._lock:
            n = sum(_core.inertia(solver._handle))  # which raises if there is no factor
            count = _core.read_factor(solver._handle, 0, 0, 0, 0, 0)
            order, rows, columns = (np.empty(size, np.int32) for size in (n, count, count))
            d, values = np.empty(n), np.empty(count)
            _core.read_factor(solver._handle, *map(address_of, (order, d, rows, columns, values)))
        lower = sp.csc_matrix((values, (rows, columns)), shape=(n, n))
        lower.eliminate_zeros()
        return lower, d, order
