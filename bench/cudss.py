#!/usr/bin/env python3
"""Times NVIDIA cuDSS 0.7 or 1.0 in its fastest mode, and prints a line of JSON for each file.

usage: cudss.py LIBDIR [COPIES*]FILE[@BYTES]...

The mode is nested dissection with the threading layer, and no pivoting, matching or refinement.
The data stays on the device, and times are wall clock up to a device synchronise. COPIES makes a
uniform batch. BYTES limits the device's memory in hybrid mode, to no less than cuDSS's minimum.
A file marked general is factored by LU. With a positive diagonal, each phase gets the better of
LDL and Cholesky. It needs CuPy.
"""

import ctypes
import json
import statistics
import sys
from collections.abc import Callable
from ctypes import byref, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np
import scipy.io
import scipy.sparse as sp
from harness import times_ms

ANALYSE, FACTOR, REFACTOR, SOLVE = 3, 4, 8, 0x3F0
INT32 = 10
VALUE_TYPES = {"float32": 0, "float64": 1, "complex64": 4, "complex128": 5}
GENERAL_AND_FULL, SYMMETRIC_AND_UPPER, DEFINITE_AND_UPPER = (0, 0), (1, 2), (3, 2)
CHOLESKY_ERRORS = {"float32": 1e-4, "float64": 1e-6}  # above which the matrix was not definite
BASE_ZERO, COLUMN_MAJOR = 0, 0
DATA_FACTOR_ENTRIES, DATA_HYBRID_MINIMUM = 1, 10
SCHUR_MODE, DATA_SCHUR_INDICES, DATA_SCHUR_MATRIX = 23, 18, 20  # as 1.0 numbers them
REFINEMENT_KEY, REFINEMENT_STEPS = 5, (1, 2, 4, 8, 16)  # likewise
RUNS = {"refactor": 3, "solve": 21}


@dataclass(frozen=True)
class Dialect:
    """What differs between the versions' headers."""

    settings: dict[int, int]
    batch_size_key: int
    hybrid_key: int  # the limit's key follows it
    index_types: tuple[int, ...]


DIALECTS = {
    # REORDERING_ALG is ALG_DEFAULT, and PIVOT_TYPE is PIVOT_NONE.
    (0, 7): Dialect({0: 0, 8: 2}, 19, 12, (INT32,)),
    # REORDERING_ALG is DEFAULT, MATCHING_ALG is NONE, and PIVOT_TYPE is NONE.
    (1, 0): Dialect({0: 0, 3: 0, 7: 1}, 18, 11, (INT32, INT32)),
}


def address(array: Any) -> c_void_p:
    return c_void_p(array.data.ptr)


def timed(work: Callable[[], object]) -> float:
    """Milliseconds of wall clock, from an idle device to an idle device."""
    device = cp.cuda.Device()
    device.synchronize()
    return times_ms(lambda: (work(), device.synchronize()), 1)[0]


class Cudss:
    def __init__(self, folder: Path) -> None:
        cp.ones((2, 2)) @ cp.ones((2, 2))  # loads cuBLAS, which cuDSS links to
        self.library = ctypes.CDLL(str(min(folder.glob("libcudss.so*"))))
        parts = [c_int() for _ in range(3)]
        for index, part in enumerate(parts):
            self.call("cudssGetProperty", index, byref(part))
        self.name = "cuDSS " + ".".join(str(part.value) for part in parts)
        self.dialect = DIALECTS[parts[0].value, parts[1].value]
        self.handle = c_void_p()
        self.call("cudssCreate", byref(self.handle))
        layer = min(folder.glob("libcudss_mtlayer_gomp.so*"))
        self.call("cudssSetThreadingLayer", self.handle, bytes(layer))

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} gave status {status}")

    def set(self, config: c_void_p, key: int, value: int) -> None:
        self.call("cudssConfigSet", config, key, byref(c_int(value)), c_size_t(4))

    def configure(self, copies: int, is_hybrid: bool) -> c_void_p:
        config = c_void_p()
        self.call("cudssConfigCreate", byref(config))
        batch = {self.dialect.batch_size_key: copies} if copies > 1 else {}
        hybrid = {self.dialect.hybrid_key: 1} if is_hybrid else {}
        for key, value in (self.dialect.settings | batch | hybrid).items():
            self.set(config, key, value)
        return config

    def read_count(self, data: c_void_p, key: int) -> int:
        count = c_int64()
        sizes = c_size_t(8), byref(c_size_t())
        self.library.cudssDataGet(self.handle, data, key, byref(count), *sizes)
        return count.value

    def sparse(self, form: tuple[int, int], starts: Any, columns: Any, values: Any) -> c_void_p:
        matrix, n = c_void_p(), c_int64(starts.size - 1)
        arrays = address(starts), None, address(columns), address(values)
        kinds = *self.dialect.index_types, VALUE_TYPES[values.dtype.name], *form, BASE_ZERO
        self.call(
            "cudssMatrixCreateCsr", byref(matrix), n, n, c_int64(columns.size), *arrays, *kinds
        )
        return matrix

    def dense(self, vectors: Any) -> c_void_p:
        matrix, n = c_void_p(), c_int64(vectors.shape[1])
        sizes = n, c_int64(1), n
        kinds = VALUE_TYPES[vectors.dtype.name], COLUMN_MAJOR
        self.call("cudssMatrixCreateDn", byref(matrix), *sizes, address(vectors), *kinds)
        return matrix

    def time_phase(self, phase: int, objects: list[c_void_p]) -> float:
        return timed(lambda: self.call("cudssExecute", self.handle, phase, *objects))

    def measure(self, full: Any, copies: int, limit: int = 0, lu: bool = False) -> dict[str, Any]:
        report = self.measure_as(
            GENERAL_AND_FULL if lu else SYMMETRIC_AND_UPPER, full, copies, limit
        )
        if not lu and full.dtype.kind == "f" and full.diagonal().min() > 0:
            cholesky = self.measure_as(DEFINITE_AND_UPPER, full, copies, limit)
            if cholesky["backward_error"] < CHOLESKY_ERRORS[full.dtype.name]:
                report["ms"] = {k: min(ms, cholesky["ms"][k]) for k, ms in report["ms"].items()}
        return report

    def measure_as(
        self,
        form: tuple[int, int],
        full: Any,
        copies: int = 1,
        limit: int = 0,
        mode: dict[int, int] | None = None,
        target: float = 0,
    ) -> dict[str, Any]:
        """`mode` has further settings. With a target, the solve refines until it gets there."""
        stored = full.tocsr() if form == GENERAL_AND_FULL else sp.triu(full, format="csr")
        rhs = full @ np.random.default_rng(1).uniform(-1, 1, (full.shape[0], copies))
        starts, columns = (cp.asarray(a.astype(np.int32)) for a in (stored.indptr, stored.indices))
        values = cp.asarray(np.tile(stored.data, copies))
        b = cp.asarray(np.ascontiguousarray(rhs.T, full.dtype))
        x = cp.zeros_like(b)
        norm = np.bincount(full.row, abs(full.data)).max()

        def error() -> float:
            solution = x.get().T
            scale = norm * abs(solution).max(axis=0) + abs(rhs).max(axis=0)
            return float((abs(full @ solution - rhs).max(axis=0) / scale).max())

        free_before = cp.cuda.runtime.memGetInfo()[0]
        data = c_void_p()
        self.call("cudssDataCreate", self.handle, byref(data))
        matrix = self.sparse(form, starts, columns, values)
        objects = [self.configure(copies, limit > 0), data, matrix, self.dense(x), self.dense(b)]
        for key, value in (mode or {}).items():
            self.set(objects[0], key, value)
        ms = {"analyse": self.time_phase(ANALYSE, objects)}
        if limit:
            limit = max(limit, self.read_count(data, DATA_HYBRID_MINIMUM))
            key = self.dialect.hybrid_key + 1
            self.call("cudssConfigSet", objects[0], key, byref(c_int64(limit)), c_size_t(8))
        ms["factor"] = self.time_phase(FACTOR, objects)
        steps = 0
        for more in REFINEMENT_STEPS if target else ():
            self.time_phase(SOLVE, objects)
            if error() <= target:
                break
            self.set(objects[0], REFINEMENT_KEY, steps := more)
        for name, phase in (("refactor", REFACTOR), ("solve", SOLVE)):
            runs = 2 if limit else RUNS[name]
            ms[name] = statistics.median(self.time_phase(phase, objects) for _ in range(runs))
        held = free_before - cp.cuda.runtime.memGetInfo()[0]
        entries = self.read_count(data, DATA_FACTOR_ENTRIES)
        self.call("cudssDataDestroy", self.handle, data)
        return {
            "solver": self.name,
            "ms": ms,
            "backward_error": error(),
            "refinement_steps": steps,
            "factor_nnz": entries,
            "device_memory": {"driver_bytes": held, "limit_bytes": limit},
        }

    def schur(self, full: Any, keep: Any) -> tuple[Any, dict[str, float]]:
        """The dense complement on ascending unknowns, and its times. Only for version 1.0."""
        stored, n = sp.triu(full, format="csr"), full.shape[0]
        starts, columns = (cp.asarray(a.astype(np.int32)) for a in (stored.indptr, stored.indices))
        values, vectors = cp.asarray(stored.data), cp.zeros((2, 1, n))
        config, data, dense = self.configure(1, False), c_void_p(), c_void_p()
        self.set(config, SCHUR_MODE, 1)
        self.call("cudssDataCreate", self.handle, byref(data))
        marks = np.isin(np.arange(n), keep).astype(np.int32)
        given = c_void_p(marks.ctypes.data), c_size_t(marks.nbytes)
        self.call("cudssDataSet", self.handle, data, DATA_SCHUR_INDICES, *given)
        matrix = self.sparse(SYMMETRIC_AND_UPPER, starts, columns, values)
        objects = [config, data, matrix, *map(self.dense, vectors)]
        S, sizes = cp.zeros((len(keep),) * 2, order="F"), [c_int64(len(keep))] * 3
        kinds = VALUE_TYPES["float64"], COLUMN_MAJOR
        self.call("cudssMatrixCreateDn", byref(dense), *sizes, address(S), *kinds)

        def find() -> None:
            self.call("cudssExecute", self.handle, FACTOR, *objects)
            taken = byref(dense), c_size_t(8), byref(c_size_t())
            self.call("cudssDataGet", self.handle, data, DATA_SCHUR_MATRIX, *taken)

        cold = self.time_phase(ANALYSE, objects) + timed(find)
        again = min(timed(find) for _ in range(RUNS["refactor"]))
        self.call("cudssDataDestroy", self.handle, data)
        return S, {"cold": cold, "again": again}


def main(folder: str, jobs: list[str]) -> None:
    """A failure ends the process, since it may have spoilt the context."""
    cudss = Cudss(Path(folder).resolve())
    warm_up = sp.diags_array([1.0, 4.0, 1.0], offsets=[-1, 0, 1], shape=(999, 999), format="coo")
    cudss.measure(warm_up, 1)
    print(json.dumps({"solver": cudss.name}), flush=True)
    for job in jobs:
        copies, _, path = job.rpartition("*")
        path, _, limit = path.partition("@")
        full = sp.coo_array(scipy.io.mmread(path), dtype=np.float64)
        lu = scipy.io.mminfo(path)[-1] == "general"
        print(json.dumps(cudss.measure(full, int(copies or 1), int(limit or 0), lu)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
