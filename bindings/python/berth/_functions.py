"""The functions that make a solver, use it once and drop it."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from . import _core
from ._arrays import COMPLEX128, FLOAT64, Array, Numpy, as_columns, library_of, place_of
from ._errors import Error, SingularWarning
from ._matrix import Parts, Pattern, Sparse, parts_of
from ._options import Options, to_field
from ._solver import SINGULAR, STATUSES_WITH_AN_ANSWER, Solver

if TYPE_CHECKING:
    from typing_extensions import Unpack

PLAIN_OPTIONS = frozenset(("kind", "device", "threads", "ordering", "triangle", "unit_diagonal"))


def solve_once(A: Sparse, b: Array, options: Options) -> tuple[Array, bool]:
    """The answer, and whether the matrix is singular. It is found on b's GPU if b has one."""
    count = max(b.shape[1], 1) if b.ndim == 2 else 1
    usual: Options = {
        "expected_factorisations": 1,
        "expected_solves": count,
        "right_hand_sides": count,
    }
    matrix = parts_of(A)
    if is_plain(matrix, b, options):
        return solve_plain(matrix, b, cast(dict[str, Any], usual), options)
    if place := place_of(b):
        usual["device"], usual["stream"] = place
    solver = Solver.__new__(Solver)
    solver._start(matrix, usual | options, is_lasting=False)
    return solver._solve(b)


def is_plain(A: Parts, b: Array, options: Options) -> bool:
    return (
        type(A.values) is type(b) is np.ndarray
        and A.values.dtype is b.dtype is FLOAT64
        and 1 <= b.ndim <= 2
        and b.shape[0] == A.shape[0]
        and PLAIN_OPTIONS.issuperset(options)
    )


def solve_plain(A: Parts, b: Array, fields: dict[str, Any], options: Options) -> tuple[Array, bool]:
    """In one call to the library: making a Solver costs twice the solve of a small system."""
    for name, value in options.items():
        if name != "kind" and value is not None:
            fields[name] = to_field(name, value)
    pattern = Pattern(A, is_lasting=False)
    values, b = Numpy.as_columns(A.values, FLOAT64), Numpy.as_columns(b, FLOAT64)
    x = Numpy.empty_like(b, A.shape[1])
    matrix = pattern.fields(options.get("kind"), Numpy.address(values))
    count = b.shape[1] if b.ndim == 2 else 1
    try:
        return x, _core.solve_once(matrix, fields, Numpy.address(b), Numpy.address(x), count)
    except Error as error:
        error.x = x if error.status in STATUSES_WITH_AN_ANSWER else None
        raise


def solve(A: Sparse, b: Array, **options: Unpack[Options]) -> Array:
    """Solves A x = b once, on b's GPU if it has one."""
    b = as_columns(b, COMPLEX128 if library_of(b).is_complex(b) else FLOAT64)
    x, is_singular = solve_once(A, b, options)
    if is_singular:
        warnings.warn(SINGULAR, SingularWarning, stacklevel=2)
    return x


def schur(A: Sparse, keep: Array, **options: Unpack[Options]) -> Array:  # type: ignore[misc]
    """The dense Schur complement on those unknowns, in their order. To find it again for new
    values, or to solve with it, make a `Solver` with the option `keep`."""
    usual: Options = {"keep": keep, "expected_factorisations": 1}
    return Solver(A, **(usual | cast(Options, options))).schur()
