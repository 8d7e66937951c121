"""The interface of the qdldl package: `from berth import qdldl`."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from . import _core, _solver
from ._arrays import address_of
from ._errors import InputError, SingularError

__all__ = ["Solver"]


def upper_triangle(A: Any, upper: bool) -> Any:
    A = sp.csc_matrix(A)
    if A.shape[0] != A.shape[1]:
        raise InputError(f"the matrix is {A.shape[0]} by {A.shape[1]}: it must be square")
    if 0 in A.shape or A.nnz == 0:
        raise InputError("the matrix is empty")
    return A.copy() if upper else sp.triu(A, format="csc")


class Solver:
    """Factors the symmetric matrix whose upper triangle is A's; `upper` says that A has no other
    entries. A singular matrix raises RuntimeError.

    Without pivoting, a quasi-definite matrix loses as many digits as its tiny diagonal entries
    grow the others, and whether they do is a matter of the ordering. So solves are refined.
    """

    def __init__(self, A: Any, upper: bool = False) -> None:
        self._upper = upper_triangle(A, upper)
        self._solver = _solver.Solver(self._upper, kind="symmetric")
        self._refuse_singular()

    def _refuse_singular(self) -> None:
        if self._solver.statistics.pivoted and (zeros := self._solver.inertia[2]):
            raise SingularError(f"the matrix is singular: {zeros} of its pivots are zero")

    def solve(self, b: ArrayLike) -> NDArray[np.float64]:
        """The refined solution for one vector."""
        return np.asarray(self._solver.solve(np.ravel(b)))

    def update(self, Anew: Any, upper: bool = False) -> None:
        """Factors a new matrix, whose pattern may differ."""
        triangle = upper_triangle(Anew, upper)
        self._solver.update(triangle)
        self._upper = triangle
        self._refuse_singular()

    def factors(self) -> tuple[Any, NDArray[np.float64], NDArray[np.int32]]:
        """(L, d, p) such that A[p][:, p] = (I + L) diag(d) (I + L).T. A factor that is pivoted, or
        on a GPU, is made again on the CPU, where a zero or tiny pivot raises RuntimeError."""
        solver, facts = self._solver, self._solver.statistics
        if facts.pivoted or facts.device != "cpu":
            solver = _solver.Solver(
                self._upper, kind="symmetric", device="cpu", refuse_tiny_pivots=True
            )
        n = solver.shape[0]
        with solver._lock:
            count = _core.read_factor(solver._handle, 0, 0, 0, 0, 0)
            order, rows, columns = (np.empty(size, np.int32) for size in (n, count, count))
            d, values = np.empty(n), np.empty(count)
            _core.read_factor(solver._handle, *map(address_of, (order, d, rows, columns, values)))
        lower = sp.csc_matrix((values, (rows, columns)), shape=(n, n))
        lower.eliminate_zeros()
        return lower, d, order
