"""Berth, KLU, UMFPACK and SuperLU behind one interface, each in the modes that may be its fastest.

Making one analyses and factors a CSC matrix. Arguments are prepared beforehand, so that a call
costs each library the same microsecond of Python.
"""

import ctypes
import struct
from collections.abc import Callable
from ctypes import byref, c_int, c_int64, c_void_p
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from scipy.sparse.linalg import splu

# berth_matrix; berth_options as far as expected_solves; the start of berth_solve_options and of
# berth_statistics.
MATRIX, OPTIONS, SOLVE_OPTIONS, STATISTICS = "qq5iPPPqP", "NPPiiPPdd", "Nii", "NPPP6iqq"
GENERAL_CSC = 0, 0, 0, 0, 32
EXPECTED_REPEATS = 1000

KLU_COMMON_BYTES, KLU_SCALE_OFFSET = 512, 48
KLU_NUMERIC_COUNTS, KLU_SYMBOLIC_START = "4i", "4dPii3Pi"
UMFPACK_CONTROLS, UMFPACK_INFOS = 20, 90
UMFPACK_STRATEGY, UMFPACK_IRSTEP, UMFPACK_LNZ, UMFPACK_UNZ = 5, 7, 43, 44


class System:
    def __init__(self, a: Any) -> None:
        self.a, self.n = a, a.shape[0]
        self.b = a @ np.random.default_rng(1).uniform(-1, 1, self.n)
        self.x = np.zeros(self.n)
        self.indices = a.indptr.astype(np.int32), a.indices.astype(np.int32)
        self.starts, self.rows, self.values, self.given, self.result = (
            c_void_p(array.ctypes.data) for array in (*self.indices, a.data, self.b, self.x)
        )

    def error(self) -> float:
        """The componentwise backward error of x."""
        sizes = abs(self.a) @ abs(self.x) + abs(self.b)
        return float(np.max(abs(self.b - self.a @ self.x) / np.where(sizes > 0, sizes, 1)))


class Solver(Protocol):
    def refactor(self) -> None: ...
    def solve(self) -> None: ...
    def entries(self) -> int: ...
    def close(self) -> None: ...


def require(failure: object, call: str) -> None:
    if failure:
        raise RuntimeError(f"{call} failed")


class Berth:
    def __init__(
        self, library: ctypes.CDLL, threads: int, repeats: bool, refines: bool, s: System
    ) -> None:
        self.library, self.s, self.handle = library, s, c_void_p()
        arrays = s.starts.value, s.rows.value, 0, 0, s.values.value
        matrix = struct.pack(MATRIX, s.n, s.n, *GENERAL_CSC, *arrays)
        device = ctypes.create_string_buffer(b"cpu")
        expected = EXPECTED_REPEATS if repeats else 1
        fields = ctypes.addressof(device), 0, threads, 0, 0, 0, expected, expected
        options = struct.pack(OPTIONS, struct.calcsize(OPTIONS), *fields)
        self.how = struct.pack(SOLVE_OPTIONS, struct.calcsize(SOLVE_OPTIONS), 0, refines - 1)
        self.one = c_int64(1)
        require(library.berth_analyse(matrix, options, byref(self.handle), None), "berth_analyse")
        self.refactor()

    def refactor(self) -> None:
        require(self.library.berth_factor(self.handle, self.s.values, None), "berth_factor")

    def solve(self) -> None:
        s = self.s
        status = self.library.berth_solve_with(
            self.handle, self.how, s.given, s.result, self.one, None
        )
        require(status, "berth_solve_with")

    def entries(self) -> int:
        size = struct.calcsize(STATISTICS)
        statistics = ctypes.create_string_buffer(struct.pack("N", size), size)
        require(self.library.berth_read_statistics(self.handle, statistics, None), "statistics")
        return int(struct.unpack(STATISTICS, statistics.raw)[-1])

    def close(self) -> None:
        self.library.berth_solver_free(self.handle)


class Klu:
    def __init__(self, library: ctypes.CDLL, scales: bool, s: System) -> None:
        self.library, self.s = library, s
        library.klu_analyze.restype = library.klu_factor.restype = c_void_p
        self.common = ctypes.create_string_buffer(KLU_COMMON_BYTES)
        library.klu_defaults(self.common)
        if not scales:
            c_int.from_buffer(self.common, KLU_SCALE_OFFSET).value = -1
        self.symbolic = c_void_p(library.klu_analyze(s.n, s.starts, s.rows, self.common))
        self.matrix = s.starts, s.rows, s.values
        self.numeric = c_void_p(library.klu_factor(*self.matrix, self.symbolic, self.common))
        require(not self.numeric, "klu_factor")

    def refactor(self) -> None:
        done = self.library.klu_refactor(*self.matrix, self.symbolic, self.numeric, self.common)
        require(not done, "klu_refactor")

    def solve(self) -> None:
        s = self.s
        ctypes.memmove(s.result, s.given, 8 * s.n)
        done = self.library.klu_solve(self.symbolic, self.numeric, s.n, 1, s.result, self.common)
        require(not done, "klu_solve")

    def entries(self) -> int:
        """L, U and the entries off the diagonal blocks."""

        def read(form: str, address: c_void_p) -> tuple[Any, ...]:
            return struct.unpack(form, ctypes.string_at(address, struct.calcsize(form)))

        n, _, lower, upper = read(KLU_NUMERIC_COUNTS, self.numeric)
        return int(lower + upper - n + read(KLU_SYMBOLIC_START, self.symbolic)[-1])

    def close(self) -> None:
        self.library.klu_free_numeric(byref(self.numeric), self.common)
        self.library.klu_free_symbolic(byref(self.symbolic), self.common)


class Umfpack:
    def __init__(self, library: ctypes.CDLL, strategy: int, s: System) -> None:
        self.library, self.s = library, s
        self.control = (ctypes.c_double * UMFPACK_CONTROLS)()
        self.info = (ctypes.c_double * UMFPACK_INFOS)()
        library.umfpack_di_defaults(self.control)
        self.control[UMFPACK_STRATEGY], self.control[UMFPACK_IRSTEP] = strategy, 0
        self.matrix = s.starts, s.rows, s.values
        self.symbolic, self.numeric = c_void_p(), c_void_p()
        status = library.umfpack_di_symbolic(
            s.n, s.n, *self.matrix, byref(self.symbolic), self.control, None
        )
        require(status, "umfpack_di_symbolic")
        self.refactor()

    def refactor(self) -> None:
        self.library.umfpack_di_free_numeric(byref(self.numeric))
        status = self.library.umfpack_di_numeric(
            *self.matrix, self.symbolic, byref(self.numeric), self.control, self.info
        )
        require(status, "umfpack_di_numeric")

    def solve(self) -> None:
        status = self.library.umfpack_di_solve(
            0, *self.matrix, self.s.result, self.s.given, self.numeric, self.control, None
        )
        require(status, "umfpack_di_solve")

    def entries(self) -> int:
        return int(self.info[UMFPACK_LNZ] + self.info[UMFPACK_UNZ] - self.s.n)

    def close(self) -> None:
        self.library.umfpack_di_free_numeric(byref(self.numeric))
        self.library.umfpack_di_free_symbolic(byref(self.symbolic))


class SuperLu:
    """SciPy's, with its defaults. It cannot keep pivots, so it keeps only the columns' order."""

    def __init__(self, s: System) -> None:
        self.s, self.first = s, splu(s.a)
        self.factor = self.first
        self.ordered = None

    def refactor(self) -> None:
        if self.ordered is None:
            self.ordered = self.s.a[:, np.argsort(self.first.perm_c)]
        self.factor = splu(self.ordered, permc_spec="NATURAL")

    def solve(self) -> None:
        x = self.factor.solve(self.s.b)
        self.s.x[:] = x if self.ordered is None else x[self.first.perm_c]

    def entries(self) -> int:
        return int(self.first.L.nnz + self.first.U.nnz - self.s.n)

    def close(self) -> None:
        del self.first, self.factor


def modes(name: str, folder: Path) -> list[Callable[[System], Solver]]:
    if name == "KLU":
        library = ctypes.CDLL(str(folder / "libklu.so"))
        return [partial(Klu, library, scales) for scales in (True, False)]
    if name == "UMFPACK":
        library = ctypes.CDLL(str(folder / "libumfpack.so"))
        return [partial(Umfpack, library, strategy) for strategy in (0, 3)]
    return [SuperLu]
