"""SuiteSparseQR through its C interface: one call that orders, factors and solves."""

import ctypes
from ctypes import c_double, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

ORDERINGS = {"COLAMD": 2, "AMD": 5, "METIS": 6}
DEFAULT_TOLERANCE = c_double(-2)
LONG, REAL = 2, 1
COMMON_BYTES = 1 << 16  # more than any release's cholmod_common
Q_TIMES_X, SOLVE_WITH_R_TRANSPOSED = 1, 3


class Sparse(ctypes.Structure):
    _fields_ = (
        *[(name, c_size_t) for name in ("nrow", "ncol", "nzmax")],
        *[(name, c_void_p) for name in ("p", "i", "nz", "x", "z")],
        *[(name, c_int) for name in ("stype", "itype", "xtype", "dtype", "sorted", "packed")],
    )


class Dense(ctypes.Structure):
    _fields_ = (
        *[(name, c_size_t) for name in ("nrow", "ncol", "nzmax", "d")],
        *[(name, c_void_p) for name in ("x", "z")],
        *[(name, c_int) for name in ("xtype", "dtype")],
    )


class Spqr:
    """A wide matrix is factored as its transpose, for the least norm. With dependent columns the
    answer is a basic one, and with dependent rows it ignores some equations."""

    def __init__(self, folder: Path, A: Any, b: Any) -> None:
        self.library = library = ctypes.CDLL(str(folder / "libspqr.so"))
        for name in "backslash", "solve", "qmult":
            getattr(library, f"SuiteSparseQR_C_{name}").restype = ctypes.POINTER(Dense)
        library.SuiteSparseQR_C_factorize.restype = c_void_p
        self.common = ctypes.create_string_buffer(COMMON_BYTES)
        library.cholmod_l_start(self.common)
        self.is_wide = A.shape[0] < A.shape[1]
        tall = (A.T if self.is_wide else A).tocsc().sorted_indices()
        self.arrays = tall.indptr.astype(np.int64), tall.indices.astype(np.int64), tall.data, b
        p, i, x, right = (array.ctypes.data for array in self.arrays)
        self.A = Sparse(*tall.shape, tall.nnz, p, i, None, x, None, 0, LONG, REAL, 0, 1, 1)
        self.b = Dense(len(b), 1, len(b), len(b), right, None, REAL, 0)

    def use_threads(self, count: int) -> None:
        self.library.openblas_set_num_threads(count)

    def call(self, name: str, *arguments: Any) -> Any:
        result = getattr(self.library, f"SuiteSparseQR_C_{name}")(*arguments, self.common)
        if not result:
            raise RuntimeError(f"SuiteSparseQR_C_{name} failed")
        return result

    def solve(self, ordering: str) -> Any:
        problem = ORDERINGS[ordering], DEFAULT_TOLERANCE, ctypes.byref(self.A)
        if self.is_wide:
            factor = c_void_p(self.call("factorize", *problem))
            y = self.call("solve", SOLVE_WITH_R_TRANSPOSED, factor, ctypes.byref(self.b))
            x = self.call("qmult", Q_TIMES_X, factor, y)
            self.library.cholmod_l_free_dense(ctypes.byref(y), self.common)
            self.call("free", ctypes.byref(factor))
        else:
            x = self.call("backslash", *problem, ctypes.byref(self.b))
        values = ctypes.cast(x.contents.x, ctypes.POINTER(c_double))
        answer = np.ctypeslib.as_array(values, (x.contents.nrow,)).copy()
        self.library.cholmod_l_free_dense(ctypes.byref(x), self.common)
        return answer
