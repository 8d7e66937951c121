"""The solver's life cycle."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import (
    COMPLEX128,
    FLOAT64,
    SCALARS,
    Array,
    Dlpack,
    Dtype,
    Numpy,
    address_of,
    are_equal,
    as_columns,
    complex_type,
    library_of,
    on_host,
    place_of,
    require_shape,
    solver_type,
    stream_api,
    stream_handle,
)
from ._errors import Error, InputError, SingularError, SingularWarning
from ._lock import SolverLock
from ._matrix import Parts, Pattern, Sparse, is_sparse, parts_of
from ._memory import Memory
from ._options import Options, Statistics, to_fields, to_statistics

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator
    from typing_extensions import Unpack

PER_THREAD_STREAM = 2  # CUDA's one handle for a different stream in each thread
SINGULAR = (
    "the matrix is singular to working precision, so this is one answer of many; "
    "least squares gives the one of least norm"
)
WHOLE, HALF, CONDENSE, EXPAND = range(4)  # as berth_solve_part
STATUSES_WITH_AN_ANSWER = ("BERTH_SINGULAR", "BERTH_INACCURATE", "BERTH_NOT_CONVERGED")


class LogDeterminant(NamedTuple):
    sign: float | complex
    logabsdet: float


def as_damping(damping: Array) -> NDArray[np.float64]:
    """A copy on the host."""
    if isinstance(damping, str):
        raise TypeError(f"damping cannot be {damping!r}")
    d = np.array(on_host(as_columns(damping, FLOAT64)), ndmin=1)
    if d.ndim != 1:
        raise InputError(f"the damping has the shape {d.shape}, but must be a number or a vector")
    return d


class Solver:
    """Analyses and factors a sparse matrix. `help(berth.Options)` lists the options.

    Threads may share a solver, and then take turns.
    """

    def __init__(self, A: Sparse, **options: Unpack[Options]) -> None:
        self._start(A, options, is_lasting=True)

    def _start(self, A: Sparse, options: Options, is_lasting: bool) -> None:
        """A solver that does not last keeps no copy of its matrix."""
        if not Options.__optional_keys__.issuperset(options):
            unknown = min(options.keys() - Options.__optional_keys__)
            raise TypeError(f"there is no option {unknown!r}; see help(berth.Options)")
        given: dict[str, Any] = {name: v for name, v in options.items() if v is not None}
        matrix = parts_of(A)
        self._dtype = solver_type(matrix.values, given.pop("dtype", None))
        values = as_columns(matrix.values, self._dtype)
        self._shape, self._is_lasting = matrix.shape, is_lasting
        self._is_converted = matrix.is_converted
        self._kind, self._allocator = given.pop("kind", None), given.pop("allocator", None)
        self._damping = as_damping(given.pop("damping")) if "damping" in given else None
        if self._damping is not None:
            given.setdefault("method", "least-squares")

        self._earlier: Solver | None = given.pop("factor", None)
        if self._earlier is not None and not isinstance(self._earlier, Solver):
            raise TypeError(f"factor must be a berth.Solver, not {type(self._earlier).__name__}")
        self._lock: SolverLock = self._earlier._lock if self._earlier else SolverLock()

        self._lists: dict[str, NDArray[Any]] = {}
        for name in ("signs", "permutation"):
            if name in given:
                self._lists[name] = on_host(given.pop(name)).copy()
                require_shape(name, self._lists[name], self._shape[1:])

        if "keep" in given:
            self._lists["keep"] = as_unknowns(given.pop("keep"), self._shape[1])

        place = place_of(values)
        self._stream_owner = given.pop("stream", place and place.stream)  # CuPy's needs a reference
        if (place or self._stream_owner is not None) and given.get("device", "auto") == "auto":
            given["device"] = place.device if place else stream_api(self._stream_owner)
        self._options = given

        with self._lock:
            self._analyse(matrix, values)
            self._factor(values, diagonal_only=False)

    def _split(self, A: Sparse) -> tuple[Parts, Array]:
        matrix = parts_of(A)
        return matrix, as_columns(matrix.values, self._dtype)

    def _join(self, library: type[Numpy], array: Array) -> bool:
        """Follows the caller's current stream if it is not the solver's, and says whether so. The
        solver's must then be waited for in turn, before the caller reuses or frees an array."""
        place = library.place(array)
        if place is None or (
            place.stream is not None
            and stream_handle(place.stream) == self._stream != PER_THREAD_STREAM
        ):
            return False
        library.precede(array, self._stream)
        return True

    def _analyse(self, A: Parts, values: Array) -> None:
        pattern = Pattern(A, self._is_lasting)
        options = to_fields(self._options)
        options["scalar"] = SCALARS.index(self._dtype)
        options["stream"] = 0 if self._stream_owner is None else stream_handle(self._stream_owner)
        lists = dict(self._lists)
        if "signs" in lists:
            lists["signs"] = np.sign(lists["signs"]).astype(np.int8)
        if "permutation" in lists:
            lists["permutation"] = lists["permutation"].astype(pattern.width, casting="same_kind")
        if "keep" in lists:
            lists["keep"] = lists["keep"].astype(pattern.width)
            options["keep_count"] = len(lists["keep"])
        for name, array in lists.items():
            options[name] = address_of(array)
        earlier = self._earlier._handle if self._earlier else None
        memory = None if self._allocator is None else Memory(self._allocator)
        library = library_of(values)
        library.precede(values, options["stream"])
        self._handle: _core.Handle = _core.analyse(
            pattern.fields(self._kind, library.address(values)), options, earlier, memory
        )
        self._pattern, self._earlier_handle = pattern, earlier
        self._stream: int = _core.stream(self._handle)  # which may be the earlier factor's
        if self._damping is not None:
            _core.set_damping(self._handle, address_of(self._damping), len(self._damping))

    def _factor(self, values: Array, diagonal_only: bool) -> None:
        library = library_of(values)
        wait = self._join(library, values)
        self._is_factored = False
        try:
            _core.factor(self._handle, library.address(values), diagonal_only, wait)
            self._is_factored = True
        finally:
            # For pickling. DLPack cannot read an array back, and a graph changes values unseen.
            keeps = (
                self._is_lasting
                and library is not Dlpack
                and not _core.factors_in_graph(self._handle)
            )
            kept = library.copy(values) if keeps else None
            self._held: list[Array] = [self._held[0], kept] if diagonal_only else [kept]

    def _update_unless_held(self, values: Array) -> bool:
        """Factors as many values as before, unless the factor is of just these. Says whether it
        did."""
        values = as_columns(values, self._dtype)
        with self._lock:
            if self._is_factored and len(self._held) == 1 and are_equal(self._held[0], values):
                return False
            self._factor(values, diagonal_only=False)
        return True

    def update(self, A: Sparse | Array) -> None:
        """Factors a new matrix, or a bare array of values in the order of the last one's `data`.
        A matrix whose stored pattern differs is analysed afresh."""
        matrix, values = self._split(A) if is_sparse(A) else (None, as_columns(A, self._dtype))
        with self._lock:
            if matrix:
                require_shape("the matrix", matrix, self._shape)
            elif self._is_converted:
                raise TypeError("bare values need the last matrix to have been CSC, CSR or COO")
            else:
                require_shape("the array of values", values, (self._pattern.entries,))
            lost_earlier = self._earlier and self._earlier._handle is not self._earlier_handle
            if lost_earlier or (matrix and not self._pattern.is_that_of(matrix)):
                self._analyse(matrix or self._pattern.parts_with(values), values)
            self._is_converted = bool(matrix and matrix.is_converted)
            self._factor(values, diagonal_only=False)

    def update_diagonal(self, d: Array) -> None:
        """Factors the last matrix again with d as its diagonal."""
        d = as_columns(d, self._dtype)
        require_shape("the diagonal", d, self._shape[:1])
        with self._lock:
            self._factor(d, diagonal_only=True)

    def set_damping(self, damping: Array) -> None:
        """Makes least squares minimise ‖b - A x‖² + ‖damping * x‖², for a number or a vector. The
        next update or solve factors with it."""
        d = as_damping(damping)
        with self._lock:
            _core.set_damping(self._handle, address_of(d), len(d))
            self._damping = d

    def solve(
        self,
        b: Array,
        *,
        transpose: bool = False,
        adjoint: bool = False,
        guess: Array = None,
        tolerance: float | None = None,
        refinement_steps: int | None = None,
        out: Array = None,
    ) -> Array:
        """Solves for a vector, or for each column of a matrix. The result is an array of b's
        library, on b's device, or is `out`. `adjoint` solves with the conjugate transpose. A Krylov
        method starts from `guess`. `tolerance` and `refinement_steps` stand in for the solver's
        own."""
        x, is_singular = self._solve(
            b, transpose or adjoint, guess, tolerance, refinement_steps, out, conjugate=adjoint
        )
        if is_singular:
            warnings.warn(SINGULAR, SingularWarning, stacklevel=2)
        return x

    def _solve(
        self,
        b: Array,
        transpose: bool = False,
        guess: Array = None,
        tolerance: float | None = None,
        refinement_steps: int | None = None,
        out: Array = None,
        conjugate: bool = False,
        part: int = WHOLE,
        kept_x: Array = None,
    ) -> tuple[Array, bool]:
        """The answer, and whether the matrix is singular."""
        library = library_of(b)
        if part == EXPAND and library_of(kept_x) is not library:
            raise TypeError("the kept unknowns must be an array of the same library as b")
        is_complex = library.is_complex(b) or (part == EXPAND and library.is_complex(kept_x))
        dtype = complex_type(self._dtype) if is_complex else self._dtype
        b = library.as_columns(b, dtype)
        rows, unknowns = self._shape[::-1] if transpose else self._shape
        if b.ndim not in (1, 2) or b.shape[0] != rows:
            raise InputError(f"b has the shape {tuple(b.shape)}, but needs {rows} rows")
        options: dict[str, Any] = {"transpose": bool(transpose), "warm_start": guess is not None}
        options["conjugate"] = bool(conjugate)
        if part:
            options["part"] = part
            unknowns = self._kept if part == CONDENSE else unknowns
        if part == EXPAND and self._kept:
            kept_x = library.as_columns(kept_x, dtype)
            require_shape("the array of kept unknowns", kept_x, (self._kept, *b.shape[1:]))
            options["kept_x"] = library.address(kept_x)
        if tolerance is not None or refinement_steps is not None:
            options |= to_fields({"tolerance": tolerance, "refinement_steps": refinement_steps})
        if guess is None and out is None:
            x = library.empty_like(b, unknowns)
        else:
            x = self._given_answer(library, dtype, (unknowns, *b.shape[1:]), guess, out)
        count = b.shape[1] if b.ndim == 2 else 1
        try:
            with self._lock:
                wait = library is not Numpy and self._join(library, b) and self._join(library, x)
                addresses = library.address(b), library.address(x)
                is_singular = _core.solve(
                    self._handle, options, SCALARS.index(dtype), *addresses, count, wait
                )
        except Error as error:
            error.x = library.as_result(x) if error.status in STATUSES_WITH_AN_ANSWER else None
            raise
        return library.as_result(x), is_singular

    def _given_answer(
        self, library: type[Numpy], dtype: Dtype, shape: tuple[int, ...], guess: Array, out: Array
    ) -> Array:
        name, array = ("the guess", guess) if out is None else ("out", out)
        if library_of(array) is not library:
            raise TypeError(f"{name} must be an array of the same library as b")
        if out is None:
            x = library.copy(library.as_columns(guess, dtype))
        elif guess is not None and guess is not out:
            raise TypeError("with both a guess and out, they must be one array")
        elif (x := library.as_output(out, dtype)) is None:
            raise TypeError(f"out must be a writable array of {dtype}, stored by columns")
        require_shape(name, x, shape)
        return x

    def solve_half(self, b: Array, transpose: bool = False) -> Array:
        """G⁻¹ b, or with `transpose` G⁻ᴴ b, where the matrix is G Gᴴ and so positive definite.
        The second turns white noise into a sample whose covariance is the matrix's inverse."""
        return self._solve(b, transpose, conjugate=transpose, part=HALF)[0]

    @property
    def _kept(self) -> int:
        return len(self._lists.get("keep", ()))

    def schur(self) -> Array:
        """The dense Schur complement on the unknowns of the option `keep`, in their order. It is
        where the matrix's values are."""
        with self._lock:
            result = self._empty(self._kept**2)
            wait = self._join(library_of(result), result)
            _core.schur_complement(self._handle, address_of(result), wait)
        return result.reshape(self._kept, self._kept).T

    def condense(self, b: Array, *, transpose: bool = False, adjoint: bool = False) -> Array:
        """The Schur complement's right-hand side, for a vector or each column of a matrix."""
        return self._solve_inside(b, transpose, adjoint, CONDENSE)

    def expand(
        self, b: Array, kept: Array, *, transpose: bool = False, adjoint: bool = False
    ) -> Array:
        """The whole solution for b, given the values of the kept unknowns."""
        return self._solve_inside(b, transpose, adjoint, EXPAND, kept)

    def _solve_inside(
        self, b: Array, transpose: bool, adjoint: bool, part: int, kept: Array = None
    ) -> Array:
        x, is_singular = self._solve(
            b, transpose or adjoint, conjugate=adjoint, part=part, kept_x=kept
        )
        if is_singular:
            warnings.warn(SINGULAR, SingularWarning, stacklevel=3)
        return x

    def slogdet(self) -> LogDeterminant:
        """The determinant's sign and the logarithm of its size, as `numpy.linalg.slogdet` gives
        them. A matrix that is singular to working precision gives 0 and -inf."""
        with self._lock:
            real, imaginary, logarithm = _core.log_determinant(self._handle)
        return LogDeterminant(
            complex(real, imaginary) if self._dtype.kind == "c" else real, logarithm
        )

    def _empty(self, length: int) -> Array:
        """A vector like the matrix's values, or NumPy's if those are known only through DLPack."""
        like = np.empty(0, self._dtype) if self._held[0] is None else self._held[0]
        return library_of(like).empty_like(like, length)

    def _select_inverse(self, is_diagonal: bool) -> Array:
        """Otherwise it has each stored entry's, in their order. Duplicates each get all of it."""
        result = self._empty(self._shape[0] if is_diagonal else self._pattern.entries)
        addresses = (0, address_of(result)) if is_diagonal else (address_of(result), 0)
        _core.selected_inverse(self._handle, *addresses, self._join(library_of(result), result))
        return result

    def selected_inverse(self) -> Sparse:
        """The inverse of a symmetric matrix where that has stored entries, as a sparse array of
        its library and on its device."""
        with self._lock:
            values, pattern = self._select_inverse(is_diagonal=False), self._pattern
        if len(pattern.repeats):
            values[pattern.repeats] = 0
        return pattern.as_sparse(values)

    def inverse_diagonal(self) -> Array:
        """The diagonal of a symmetric matrix's inverse, where the matrix's values are."""
        with self._lock:
            return self._select_inverse(is_diagonal=True)

    @property
    def inverse(self) -> LinearOperator:
        """A SciPy operator that solves, as `eigsh` takes for OPinv and `cg` for M. It follows the
        solver's updates."""
        from scipy.sparse.linalg import LinearOperator  # the `berth` command should not wait

        def solve_adjoint(b: Array) -> Array:
            return self.solve(b, adjoint=True)

        return LinearOperator(
            self._shape[::-1], self.solve, solve_adjoint, self.solve, self._dtype, solve_adjoint
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is analysed and factored afresh, from the matrix and the options."""
        options = {name: v for name, v in self._options.items() if name != "ordering_file"}
        lists = dict(self._lists)
        if "ordering_file" in self._options:
            lists["permutation"] = self.permutation
        with self._lock:
            if not self._is_factored:
                raise Error("the solver's last factorisation failed, so it cannot be copied")
            if any(array is None for array in self._held):
                raise TypeError(
                    "to be copied, a solver needs values from NumPy, CuPy or PyTorch, "
                    "and no graph that factors"
                )
            values, *diagonal = map(on_host, self._held)
            matrix = self._pattern.parts_with(values)._replace(is_converted=self._is_converted)
        given = (
            options | lists | {"kind": self._kind, "dtype": self._dtype, "factor": self._earlier}
        )
        return restore, (matrix, diagonal, given | {"damping": self._damping})

    @property
    def dtype(self) -> Dtype:
        """Of the factor and the answers."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, int]:
        """The matrix's rows and columns."""
        return self._shape

    @property
    def inertia(self) -> tuple[int, int, int]:
        """The counts of positive, negative and zero pivots."""
        with self._lock:
            return _core.inertia(self._handle)

    @property
    def statistics(self) -> Statistics:
        """What the solver has chosen and measured so far."""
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
        with self._lock:
            pattern = self._pattern
            wide = COMPLEX128 if self._dtype.kind == "c" else FLOAT64
            values, diagonal = np.zeros(len(pattern.index[1]), wide), np.empty(self._shape[0], wide)
            _core.read_incomplete_factor(self._handle, address_of(values), address_of(diagonal))
        factor = pattern.as_scipy(values)
        factor = factor.tocsc() if pattern.layout == "coo" else factor
        factor.sum_duplicates()
        factor.setdiag(diagonal)
        return factor.astype(self._dtype, copy=False)


def as_unknowns(keep: Array, n: int) -> NDArray[Any]:
    """From integers, or from a mask."""
    keep = on_host(keep)
    if keep.dtype == bool:
        require_shape("the mask keep", keep, (n,))
        keep = np.flatnonzero(keep)
    if keep.ndim != 1 or not keep.size or keep.dtype.kind not in "iu":
        raise InputError("keep must list one unknown or more, as integers or as a mask")
    if (outside := keep[(keep < 0) | (keep >= n)]).size:
        raise InputError(f"keep has {outside[0]}, and the unknowns run from 0 to {n - 1}")
    return np.array(keep)


def restore(matrix: Parts, diagonals: list[Array], options: Options) -> Solver:
    solver = Solver.__new__(Solver)
    try:
        solver._start(matrix, options, is_lasting=True)
    except SingularError:
        if not diagonals:  # with one, the values never had to be factored alone
            raise
    for diagonal in diagonals:
        solver.update_diagonal(diagonal)
    return solver
