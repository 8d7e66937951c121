"""The sparse matrices of SciPy, CuPy and PyTorch, as berth_matrix."""

from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, Torch, address_of, are_equal, as_columns, detached, library_of, on_host
from ._errors import InputError
from ._options import Kind, enumerator

Sparse = Any

LAYOUTS = ("csc", "csr")  # as berth_layout
BOTH, LOWER, UPPER = range(3)  # as berth_triangle


class Compressed(NamedTuple):
    shape: tuple[int, int]
    layout: str
    starts: Array
    indices: Array
    values: Array


def compressed(A: Sparse) -> Compressed:
    """It shares A's arrays where it can."""
    is_tensor = library_of(A) is Torch and "sparse" in str(A.layout)
    if not (is_tensor or hasattr(A, "tocsc")) or len(A.shape) != 2:
        raise TypeError(
            "the matrix must be a two-dimensional sparse one of SciPy, CuPy or PyTorch, "
            f"and this {type(A).__name__} is not"
        )
    if is_tensor:
        A = detached(A).to_sparse_csr()
        arrays = A.crow_indices(), A.col_indices(), as_columns(A.values())
        return Compressed(tuple(A.shape), "csr", *arrays)
    A = A if A.format in LAYOUTS else A.tocsc()
    return Compressed(A.shape, A.format, A.indptr, A.indices, as_columns(A.data))


class Pattern:
    """A copy of a matrix's index arrays: `starts` and `indices` on the host, in one width."""

    def __init__(self, A: Compressed) -> None:
        self.shape, self.layout = A.shape, A.layout
        self._given = [library_of(array).copy(array) for array in (A.starts, A.indices)]
        starts, indices = map(on_host, self._given)
        self.width = np.result_type(starts, indices, np.int32)
        self.starts = starts.astype(self.width, copy=False)
        self.indices = indices.astype(self.width, copy=False)
        if (
            len(starts) != A.shape[A.layout == "csc"] + 1
            or starts[0] != 0
            or (np.diff(starts) < 0).any()
            or starts[-1] > min(len(indices), len(A.values))
        ):
            raise InputError("the matrix's indptr does not match its shape and its entries")

    def is_that_of(self, A: Compressed) -> bool:
        """A matrix on a GPU is compared there."""
        return (
            A.layout == self.layout
            and len(A.values) >= self.starts[-1]
            and all(map(are_equal, (A.starts, A.indices), self._given))
        )

    def triangle(self, kind: Kind | None) -> int:
        if kind == "general" or self.shape[0] != self.shape[1]:
            return BOTH
        lines = np.repeat(np.arange(self.shape[0], dtype=self.width), np.diff(self.starts))
        across = self.indices[: len(lines)]
        rows, columns = (lines, across) if self.layout == "csr" else (across, lines)
        below, above = (rows > columns).any(), (rows < columns).any()
        if below == above:
            return BOTH
        if kind is None:
            raise InputError(
                f"the matrix has entries only {'below' if below else 'above'} its diagonal; "
                "say what they stand for, with kind='symmetric' or kind='triangular'"
            )
        return LOWER if below else UPPER

    def fields(self, kind: Kind | None, values: Array) -> dict[str, int]:
        return {
            "rows": self.shape[0],
            "cols": self.shape[1],
            "layout": LAYOUTS.index(self.layout),
            "kind": enumerator("kind", kind or "general"),
            "triangle": self.triangle(kind),
            "index_bits": 8 * self.width.itemsize,
            "starts": address_of(self.starts),
            "indices": address_of(self.indices),
            "values": address_of(values),
        }
