"""The solver's life cycle."""

import os
import threading
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, Host, address_of, library_of
from ._errors import InputError

Sparse = Any

# Each lists its words in the order of the C enum.
Kind = Literal["general", "symmetric", "triangular"]
Method = Literal[
    "auto", "ldl", "lu", "least-squares", "triangular", "cg", "minres", "gmres", "ilu0", "ic0"
]
Ordering = Literal["auto", "amd", "nd", "natural"]
Pivoting = Literal["auto", "never", "always"]
Precision = Literal["double", "single"]
Preconditioner = Literal["auto", "none", "jacobi", "ilu0", "ic0"]
LAYOUTS = ("csc", "csr")
BOTH, LOWER, UPPER = range(3)


@dataclass(frozen=True)
class Statistics:
    """As berth_statistics in <berth/sparse.h>."""

    device: str
    why: str
    method: Method
    threads: int
    precision: Precision
    factor_entries: int
    flops: float
    host_bytes: int
    device_bytes: int
    streamed_bytes: int
    perturbed_pivots: int
    regularised_pivots: int
    refinement_steps: int
    backward_error: float
    iterations: int
    residual: float


def compressed(matrix: Sparse) -> Sparse:
    if not hasattr(matrix, "tocsc") or len(matrix.shape) != 2:
        raise TypeError(
            f"the matrix must be a SciPy or CuPy sparse one, not {type(matrix).__name__}"
        )
    return matrix if matrix.format in LAYOUTS else matrix.tocsc()


def triangle_of(matrix: Sparse, kind: Kind | None) -> int:
    if kind == "general" or matrix.shape[0] != matrix.shape[1]:
        return BOTH
    entries = matrix.tocoo(copy=False)
    below, above = (entries.row > entries.col).any(), (entries.row < entries.col).any()
    if bool(below) == bool(above):
        return BOTH
    if kind is None:
        raise InputError(
            f"the matrix has entries only {'below' if below else 'above'} its diagonal; "
            "say what they stand for, with kind='symmetric' or kind='triangular'"
        )
    return LOWER if below else UPPER


def position(name: str, value: str, words: object) -> int:
    choices = get_args(words)
    if value not in choices:
        raise InputError(f"{name} is {value!r}, not one of {', '.join(choices)}")
    return choices.index(value)


class Solver:
    """Analyses and factors a sparse matrix.

    The options are those of berth_options in <berth/sparse.h>. `regularisation` is the static one,
    and `dynamic_regularisation` a threshold and a replacement. `stream` is a CUDA stream's handle.
    Threads may share a solver, and then take turns.
    """

    def __init__(
        self,
        A: Sparse,
        *,
        kind: Kind | None = None,
        method: Method = "auto",
        device: str = "auto",
        stream: int | None = None,
        threads: int = 0,
        memory_limit: int = 0,
        ordering: Ordering = "auto",
        ordering_file: str | os.PathLike[str] | None = None,
        expected_factorisations: float = 0,
        expected_solves: float = 0,
        right_hand_sides: int = 1,
        signs: ArrayLike | None = None,
        regularisation: float = 0,
        dynamic_regularisation: tuple[float, float] = (0, 0),
        refuse_tiny_pivots: bool = False,
        refine: bool = True,
        precision: Precision = "double",
        pivoting: Pivoting = "auto",
        unit_diagonal: bool = False,
        preconditioner: Preconditioner = "auto",
        tolerance: float = 0,
        iteration_limit: int = 0,
    ) -> None:
        A = compressed(A)
        self.shape: tuple[int, int] = A.shape
        self._kind = kind
        self._signs = None if signs is None else np.sign(np.asarray(signs)).astype(np.int8)
        if self._signs is not None and self._signs.shape != self.shape[:1]:
            raise InputError(f"signs has the shape {self._signs.shape}, not {self.shape[:1]}")
        current = library_of(A.data).stream(A.data)
        self._stream = stream if stream is not None else current[0] if current else 0
        self._stream_owner = current  # keeps the stream alive
        self._options = {
            "device": device,
            "stream": self._stream,
            "threads": threads,
            "memory_limit": memory_limit,
            "method": position("method", method, Method),
            "ordering": position("ordering", ordering, Ordering),
            "ordering_file": None if ordering_file is None else os.fspath(ordering_file),
            "expected_factorisations": expected_factorisations,
            "expected_solves": expected_solves,
            "signs": 0 if self._signs is None else address_of(self._signs),
            "static_regularisation": regularisation,
            "dynamic_threshold": dynamic_regularisation[0],
            "dynamic_regularisation": dynamic_regularisation[1],
            "refuse_tiny_pivots": refuse_tiny_pivots,
            "refinement_steps": 0 if refine else -1,
            "right_hand_sides": right_hand_sides,
            "precision": position("precision", precision, Precision),
            "pivoting": position("pivoting", pivoting, Pivoting),
            "unit_diagonal": unit_diagonal,
            "preconditioner": position("preconditioner", preconditioner, Preconditioner),
            "tolerance": tolerance,
            "iteration_limit": iteration_limit,
        }
        self._lock = threading.Lock()
        self._analyse(A)
        self._factor(A.data, diagonal_only=False)

    def _join(self, library: type[Host], array: Array) -> bool:
        """Waits for the array if it is being made on another stream, and says whether it was."""
        current = library.stream(array)
        if current is None or current[0] == self._stream:
            return False
        current[1].synchronize()
        return True

    def _analyse(self, A: Sparse) -> None:
        kind = position("kind", self._kind or "general", Kind)
        width = np.result_type(A.indptr.dtype, A.indices.dtype, np.int32)
        starts, indices = A.indptr.astype(width), A.indices.astype(width)
        library = library_of(A.data)
        values = library.as_columns(A.data)
        lines = A.shape[A.format == "csc"]
        if len(starts) != lines + 1 or int(starts[-1]) > min(len(indices), len(values)):
            raise InputError("the matrix's indptr does not match its shape and its entries")
        matrix = {
            "rows": A.shape[0],
            "cols": A.shape[1],
            "layout": LAYOUTS.index(A.format),
            "kind": kind,
            "triangle": triangle_of(A, self._kind),
            "index_bits": 8 * width.itemsize,
            "starts": address_of(starts),
            "indices": address_of(indices),
            "values": address_of(values),
        }
        self._join(library, values)
        self._handle = _core.analyse(matrix, self._options)
        self._format, self._starts, self._indices = A.format, starts, indices

    def _has_pattern(self, A: Sparse) -> bool:
        pairs = (A.indptr, self._starts), (A.indices, self._indices)
        return (
            A.format == self._format
            and len(A.data) == len(A.indices)
            and all(type(a) is type(b) and a.shape == b.shape and (a == b).all() for a, b in pairs)
        )

    def _factor(self, values: Array, diagonal_only: bool) -> None:
        library = library_of(values)
        values = library.as_columns(values)
        if diagonal_only and tuple(values.shape) != self.shape[:1]:
            raise InputError(
                f"the diagonal has the shape {tuple(values.shape)}, not {self.shape[:1]}"
            )
        self._join(library, values)
        _core.factor(self._handle, library.address(values), diagonal_only)

    def update(self, A: Sparse) -> None:
        """Factors new values. A matrix whose stored pattern differs is analysed afresh, and so is
        one that is no longer symmetric."""
        A = compressed(A)
        if A.shape != self.shape:
            raise InputError(f"the matrix has the shape {A.shape}, not {self.shape}")
        with self._lock:
            if self._has_pattern(A):
                try:
                    return self._factor(A.data, diagonal_only=False)
                except InputError as error:
                    if error.status != "BERTH_NOT_SYMMETRIC":
                        raise
            self._analyse(A)
            self._factor(A.data, diagonal_only=False)

    def update_diagonal(self, d: Array) -> None:
        """Factors the last matrix again with d as its diagonal."""
        with self._lock:
            self._factor(d, diagonal_only=True)

    def solve(self, b: Array, *, transpose: bool = False) -> Array:
        """Solves for a vector, or for each column of a matrix. The result is an array of b's
        library, on b's device."""
        library = library_of(b)
        b = library.as_columns(b)
        rows, unknowns = self.shape[::-1] if transpose else self.shape
        if b.ndim not in (1, 2) or b.shape[0] != rows:
            raise InputError(f"b has the shape {tuple(b.shape)}, but needs {rows} rows")
        x = library.empty_like(b, unknowns)
        count = b.shape[1] if b.ndim == 2 else 1
        wait = self._join(library, b)
        with self._lock:
            _core.solve(
                self._handle, library.address(b), library.address(x), count, transpose, wait
            )
        return x

    @property
    def inertia(self) -> tuple[int, int, int]:
        """The counts of positive, negative and zero pivots."""
        with self._lock:
            return _core.inertia(self._handle)

    @property
    def statistics(self) -> Statistics:
        with self._lock:
            fields = _core.statistics(self._handle)
        fields["method"] = get_args(Method)[fields["method"]]
        fields["precision"] = get_args(Precision)[fields["precision"]]
        return Statistics(**fields)

    def save_ordering(self, path: str | os.PathLike[str]) -> None:
        """Keeps the ordering for the `ordering_file` option."""
        with self._lock:
            _core.save_ordering(self._handle, os.fspath(path))


def solve(A: Sparse, b: Array, **options: Any) -> Array:
    """Solves A x = b once. The options are Solver's."""
    count = max(np.shape(b)[1], 1) if np.ndim(b) == 2 else 1
    usual: dict[str, Any] = {
        "expected_factorisations": 1,
        "expected_solves": count,
        "right_hand_sides": count,
    }
    if current := library_of(b).stream(b):
        usual |= {"device": "cuda", "stream": current[0]}
    return Solver(A, **usual | options).solve(b)
