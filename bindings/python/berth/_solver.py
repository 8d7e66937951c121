"""The solver's life cycle."""

import os
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import (
    Array,
    Place,
    address_of,
    as_columns,
    library_of,
    on_host,
    place_of,
    require_shape,
    stream_handle,
)
from ._errors import Error, InputError, SingularWarning
from ._lock import SolverLock
from ._matrix import Compressed, Pattern, Sparse, compressed
from ._options import Options, Statistics, to_field, to_statistics

if TYPE_CHECKING:
    from typing_extensions import Unpack

PER_THREAD_STREAM = 2  # CUDA's one handle for a different stream in each thread
STATUSES_WITH_AN_ANSWER = ("BERTH_SINGULAR", "BERTH_INACCURATE", "BERTH_NOT_CONVERGED")


class LogDeterminant(NamedTuple):
    sign: float | complex
    logabsdet: float


class Solver:
    """Analyses and factors a sparse matrix. `help(berth.Options)` lists the options.

    Threads may share a solver, and then take turns.
    """

    def __init__(self, A: Sparse, **options: "Unpack[Options]") -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"there is no option {min(unknown)!r}; see help(berth.Options)")
        given: dict[str, Any] = {name: v for name, v in options.items() if v is not None}
        matrix = compressed(A)
        self._shape = matrix.shape
        self._kind = given.pop("kind", None)

        self._earlier: Solver | None = given.pop("factor", None)
        if not isinstance(self._earlier, Solver | None):
            raise TypeError(f"factor must be a berth.Solver, not {type(self._earlier).__name__}")
        self._lock: SolverLock = self._earlier._lock if self._earlier else SolverLock()

        self._lists = {
            name: on_host(given.pop(name)).copy()
            for name in ("signs", "permutation")
            if name in given
        }
        for name, array in self._lists.items():
            require_shape(name, array, self._shape[1:])

        if place := place_of(matrix.values):
            given.setdefault("stream", place.stream)
        self._stream_owner = given.get("stream")  # a CuPy stream ends with its last reference
        if "stream" in given:
            given["stream"] = stream_handle(given["stream"])
            if not given["stream"] and given.get("device", "auto") == "auto":
                given["device"] = "cuda"  # the library takes the default stream for no stream
        self._stream: int = given.get("stream", 0)
        self._options = {name: to_field(name, value) for name, value in given.items()}

        with self._lock:
            self._analyse(matrix)
            self._factor(matrix.values, diagonal_only=False)

    def _join(self, place: Place | None) -> bool:
        """Waits for the caller's current stream if it is not the solver's, and says whether so.
        The solver's must then be waited for in turn, before the caller reuses or frees an array."""
        if place is None or stream_handle(place.stream) == self._stream != PER_THREAD_STREAM:
            return False
        place.stream.synchronize()
        return True

    def _analyse(self, A: Compressed) -> None:
        pattern = Pattern(A)
        lists = dict(self._lists)
        if "signs" in lists:
            lists["signs"] = np.sign(lists["signs"]).astype(np.int8)
        if "permutation" in lists:
            lists["permutation"] = lists["permutation"].astype(pattern.width, casting="same_kind")
        options = self._options | {name: address_of(array) for name, array in lists.items()}
        earlier = self._earlier._handle if self._earlier else None
        if place := place_of(A.values):
            place.stream.synchronize()
        self._handle: _core.Handle = _core.analyse(
            pattern.fields(self._kind, A.values), options, earlier
        )
        self._pattern, self._earlier_handle = pattern, earlier
        self._stream = _core.stream(self._handle)  # which may be the earlier factor's

    def _factor(self, values: Array, diagonal_only: bool) -> None:
        wait = self._join(place_of(values))
        _core.factor(self._handle, address_of(values), diagonal_only, wait)

    def update(self, A: Sparse) -> None:
        """Factors new values. A matrix whose stored pattern differs is analysed afresh."""
        matrix = compressed(A)
        require_shape("the matrix", matrix, self._shape)
        with self._lock:
            lost_earlier = self._earlier and self._earlier._handle is not self._earlier_handle
            if lost_earlier or not self._pattern.is_that_of(matrix):
                self._analyse(matrix)
            self._factor(matrix.values, diagonal_only=False)

    def update_diagonal(self, d: Array) -> None:
        """Factors the last matrix again with d as its diagonal."""
        d = as_columns(d)
        require_shape("the diagonal", d, self._shape[:1])
        with self._lock:
            self._factor(d, diagonal_only=True)

    def solve(
        self,
        b: Array,
        *,
        transpose: bool = False,
        guess: Array = None,
        tolerance: float | None = None,
        refinement_steps: int | None = None,
    ) -> Array:
        """Solves for a vector, or for each column of a matrix. The result is an array of b's
        library, on b's device. A Krylov method starts from `guess`. The last two options stand in
        for the solver's own."""
        library = library_of(b)
        b = library.as_columns(b)
        rows, unknowns = self._shape[::-1] if transpose else self._shape
        if b.ndim not in (1, 2) or b.shape[0] != rows:
            raise InputError(f"b has the shape {tuple(b.shape)}, but needs {rows} rows")
        x = library.empty_like(b, unknowns)
        if guess is not None:
            if library_of(guess) is not library:
                raise TypeError("the guess must be an array of the same library as b")
            guess = library.as_columns(guess)
            require_shape("the guess", guess, tuple(x.shape))
            x[...] = guess
        options = {
            "transpose": bool(transpose),
            "warm_start": guess is not None,
            "tolerance": tolerance,
            "refinement_steps": to_field("refinement_steps", refinement_steps),
        }
        count = b.shape[1] if b.ndim == 2 else 1
        try:
            with self._lock:
                wait = self._join(library.place(b))
                addresses = library.address(b), library.address(x)
                is_singular = _core.solve(self._handle, options, *addresses, count, wait)
        except Error as error:
            error.x = x if error.status in STATUSES_WITH_AN_ANSWER else None
            raise
        if is_singular:
            message = "the matrix is singular to working precision, so this is one answer of many"
            warnings.warn(message, SingularWarning, stacklevel=2)
        return x

    def slogdet(self) -> LogDeterminant:
        """The determinant's sign and the logarithm of its size, as `numpy.linalg.slogdet` gives
        them. A matrix that is singular to working precision gives 0 and -inf."""
        with self._lock:
            real, _, logarithm = _core.log_determinant(self._handle)
        return LogDeterminant(real, logarithm)

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def inertia(self) -> tuple[int, int, int]:
        """The counts of positive, negative and zero pivots."""
        with self._lock:
            return _core.inertia(self._handle)

    @property
    def statistics(self) -> Statistics:
        with self._lock:
            return to_statistics(_core.statistics(self._handle))

    @property
    def permutation(self) -> NDArray[np.signedinteger[Any]]:
        """The unknowns in pivot order, as the option of that name takes them."""
        with self._lock:
            order = np.empty(self._shape[1], self._pattern.width)
            _core.read_permutation(self._handle, address_of(order))
        return order

    def save_ordering(self, path: str | os.PathLike[str]) -> None:
        """Keeps the ordering for the `ordering_file` option."""
        with self._lock:
            _core.save_ordering(self._handle, os.fsencode(path))

    def incomplete_factor(self) -> Sparse:
        """ILU0 or IC0, as a SciPy array with the matrix's pattern. ILU0's L is below the diagonal
        and has a unit diagonal, and U is the rest. IC0 has L below and its transpose above."""
        import scipy.sparse  # the `berth` command should not wait for it

        with self._lock:
            pattern = self._pattern
            values, diagonal = np.zeros(len(pattern.indices)), np.empty(self._shape[0])
            _core.read_incomplete_factor(self._handle, address_of(values), address_of(diagonal))
        array = getattr(scipy.sparse, f"{pattern.layout}_array")
        factor = array((values, pattern.indices, pattern.starts), self._shape, copy=True)
        factor.sum_duplicates()
        factor.setdiag(diagonal)
        return factor


def solve(A: Sparse, b: Array, **options: "Unpack[Options]") -> Array:
    """Solves A x = b once, on b's GPU if it has one."""
    b = as_columns(b)
    count = max(b.shape[1], 1) if b.ndim == 2 else 1
    usual = Options(expected_factorisations=1, expected_solves=count, right_hand_sides=count)
    if place := place_of(b):
        usual.update(Options(device=place.device, stream=place.stream))
    usual.update(options)
    return Solver(A, **usual).solve(b)
