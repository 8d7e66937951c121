#!/usr/bin/env python3
"""Races Berth's triangular solve and ILU0 against NVIDIA cuSPARSE on convection-diffusion grids.

A ratio above 1 means that Berth is faster. The data is on the device, and times are medians of
wall clock up to a device synchronise. csrilu02 gets the better of its two policies, and neither
the copy of its values nor its pivot query is counted, while Berth's time holds both. Its analysis
includes those of the two triangles. It needs CuPy, whose cuSPARSE it calls.
"""

import ctypes
import statistics
import sys
import tempfile
from ctypes import byref, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np
import scipy.io
import scipy.sparse as sp
from cudss import address, timed
from generate import CONVECTION, Sparse, convection
from harness import (
    Report,
    chosen_names,
    make_parser,
    matrix_path,
    mean,
    print_table,
    ratio,
    run_berth,
)

DOUBLE, INT32, BASE_ZERO, NOT_TRANSPOSED, DEFAULT_ALGORITHM = 1, 2, 0, 0, 0
FILL_MODE, DIAGONAL_TYPE = 0, 1
POLICIES = (0, 1)
RUNS = 21
JOBS = ("Analysis and ten triangular solves", "Analysis and ten applications of ILU0")


class Library:
    def __init__(self) -> None:
        self.handle = c_void_p(cp.cuda.device.get_cusparse_handle())
        maps = Path("/proc/self/maps").read_text().split()
        self.functions = ctypes.CDLL(next(word for word in maps if "/libcusparse.so" in word))

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.functions, f"cusparse{name}")(*arguments):
            raise RuntimeError(f"cusparse{name} returned {status}")

    def create(self, name: str, *arguments: object) -> c_void_p:
        made = c_void_p()
        self.call(name, byref(made), *arguments)
        return made

    def version(self) -> int:
        version = c_int()
        self.call("GetVersion", self.handle, byref(version))
        return version.value


class DeviceRows:
    def __init__(self, matrix: Sparse) -> None:
        matrix = matrix.tocsr().sorted_indices()
        self.n, self.entries = matrix.shape[0], matrix.nnz
        self.starts = cp.asarray(matrix.indptr, dtype=np.int32)
        self.columns = cp.asarray(matrix.indices, dtype=np.int32)
        self.values = cp.asarray(matrix.data)

    def on_host(self) -> Sparse:
        return sp.csr_array((self.values.get(), self.columns.get(), self.starts.get()))


def time_substitution(library: Library, triangle: Sparse, upper: bool, unit: bool) -> Report:
    """SpSV, on a matrix that holds only its triangle."""
    rows = DeviceRows(triangle)
    sizes = map(c_int64, (rows.n, rows.n, rows.entries))
    arrays = map(address, (rows.starts, rows.columns, rows.values))
    matrix = library.create("CreateCsr", *sizes, *arrays, INT32, INT32, BASE_ZERO, DOUBLE)
    for attribute, value in ((FILL_MODE, upper), (DIAGONAL_TYPE, unit)):
        library.call("SpMatSetAttribute", matrix, attribute, byref(c_int(value)), c_size_t(4))
    expected = np.random.default_rng(1).uniform(-1, 1, rows.n)
    b, x = cp.asarray(triangle @ expected), cp.zeros(rows.n)
    vectors = [library.create("CreateDnVec", c_int64(rows.n), address(v), DOUBLE) for v in (b, x)]
    plan = library.create("SpSV_createDescr")
    alpha = c_double(1)
    problem = (library.handle, NOT_TRANSPOSED, byref(alpha), matrix, *vectors)
    problem += (DOUBLE, DEFAULT_ALGORITHM, plan)
    size = c_size_t()
    library.call("SpSV_bufferSize", *problem, byref(size))
    buffer = cp.empty(size.value, dtype=np.uint8)
    analyse = timed(lambda: library.call("SpSV_analysis", *problem, address(buffer)))
    solves = [timed(lambda: library.call("SpSV_solve", *problem)) for _ in range(RUNS)]
    np.testing.assert_allclose(x.get(), expected, rtol=0, atol=1e-9)
    return {"analyse": analyse, "solve": statistics.median(solves)}


def time_ilu0(library: Library, matrix: Sparse, policy: int) -> Report:
    rows = DeviceRows(matrix)
    given = rows.values.copy()
    problem = (library.handle, rows.n, rows.entries, library.create("CreateMatDescr"))
    arrays = [address(array) for array in (rows.values, rows.starts, rows.columns)]
    plan = library.create("CreateCsrilu02Info")
    size = c_int()
    library.call("Dcsrilu02_bufferSize", *problem, *arrays, plan, byref(size))
    buffer = cp.empty(size.value, dtype=np.uint8)
    arguments = (*problem, *arrays, plan, policy, address(buffer))
    analyse = timed(lambda: library.call("Dcsrilu02_analysis", *arguments))
    times = []
    for _ in range(RUNS):
        cp.copyto(rows.values, given)
        times.append(timed(lambda: library.call("Dcsrilu02", *arguments)))
    return {"analyse": analyse, "refactor": statistics.median(times), "factor": rows.on_host()}


def time_peer(library: Library, matrix: Sparse) -> tuple[Report, Report]:
    trials = [time_ilu0(library, matrix, policy) for policy in POLICIES]
    ilu0 = min(trials, key=lambda trial: trial["refactor"])
    lower = sp.tril(ilu0["factor"], -1) + sp.eye_array(matrix.shape[0])
    halves = [
        time_substitution(library, lower, upper=False, unit=True),
        time_substitution(library, sp.triu(ilu0["factor"]), upper=True, unit=False),
    ]
    ilu0["solve"] = sum(half["solve"] for half in halves)
    ilu0["analyse"] += sum(half["analyse"] for half in halves)
    return time_substitution(library, sp.tril(matrix), upper=False, unit=False), ilu0


def main() -> None:
    args = make_parser(__doc__).parse_args()
    library = Library()
    time_peer(library, convection(10, 2))
    tables: dict[str, list[list[Any]]] = {}
    for name in chosen_names(args, CONVECTION):
        matrix = convection(*CONVECTION[name])
        peer_triangle, peer_ilu0 = time_peer(library, matrix)
        bench = ["bench", "--csr", "--device", "cuda", "--method"]
        with tempfile.NamedTemporaryFile(suffix=".mtx") as lower:
            scipy.io.mmwrite(lower.name, sp.tril(matrix))
            triangle = run_berth(args.berth, [*bench, "triangular", lower.name], args.timeout)
        ilu0 = run_berth(args.berth, [*bench, "ilu0", matrix_path(args, name)], args.timeout)
        for report in (triangle, ilu0):
            if "failure" in report or not report["same_bits"]:
                sys.exit(f"{name}: {report.get('failure', 'the bits differ between runs')}")
        if not triangle["backward_error"] <= 1e-14:
            sys.exit(f"{name}: the backward error is {triangle['backward_error']}")
        for ms in (triangle["ms"], ilu0["ms"], peer_triangle, peer_ilu0):
            ms["job"] = ms["analyse"] + 10 * ms["solve"]
        for title, ours, theirs, phase in (
            ("Triangular solve", triangle, peer_triangle, "solve"),
            ("ILU0", ilu0, peer_ilu0, "refactor"),
            ("Applying ILU0", ilu0, peer_ilu0, "solve"),
            ("Analysis for the triangular solve", triangle, peer_triangle, "analyse"),
            ("Analysis for ILU0", ilu0, peer_ilu0, "analyse"),
            *zip(JOBS, (triangle, ilu0), (peer_triangle, peer_ilu0), ("job", "job"), strict=True),
        ):
            times = [ours["ms"][phase], theirs[phase]]
            tables.setdefault(title, []).append([name, *times, ratio(times[1], times[0])])
    card = cp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{card}, cuSPARSE {library.version()}")
    for title, rows in tables.items():
        print_table(f"{title} (ms)", ["matrix", "Berth", "cuSPARSE", "ratio"], rows)
    if any(row[-1] < 1 for title in ("Triangular solve", "ILU0") for row in tables[title]):
        sys.exit("Berth is slower than cuSPARSE on some matrix")
    if any((mean(row[-1] for row in tables[title]) or 0) < 1 for title in JOBS):
        sys.exit("With its analysis, Berth is slower than cuSPARSE over the set")


if __name__ == "__main__":
    main()
