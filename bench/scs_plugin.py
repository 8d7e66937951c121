#!/usr/bin/env python3
"""Times SCS on Berth against SCS on its default solver, for a fixed number of iterations.

Each QP has the P and A of a generated KKT matrix, and a random optimum. SCS keeps its default
settings, except that its tolerances are zero. Both libraries are one SCS with 32-bit indices.
"""

import ctypes
import sys
import time
from ctypes import POINTER, byref, c_char, c_double, c_int, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from generate import R_EQUALITY, SIGMA, Sparse, Vector
from harness import BUILD, chosen_names, make_parser, matrix_path, print_table

TITLES = ["set-up", "in all", "processor time", "refactorisations", "objective's error"]


def structure(**fields: Any) -> Any:
    """The first fields of one of scs.h's structs, and zeroed room for the rest."""
    members = [*fields.items(), ("rest", c_char * 1024)]
    return type("Struct", (ctypes.Structure,), {"_fields_": members})


Matrix = structure(x=c_void_p, i=c_void_p, p=c_void_p, m=c_int, n=c_int)
Data = structure(m=c_int, n=c_int, A=POINTER(Matrix), P=POINTER(Matrix), b=c_void_p, c=c_void_p)
Cone = structure(
    z=c_int,
    l=c_int,
    bu=c_void_p,
    bl=c_void_p,
    bsize=c_int,
    q=c_void_p,
    qsize=c_int,
    s=c_void_p,
    ssize=c_int,
    cs=c_void_p,
    cssize=c_int,
    ep=c_int,
)
Solution = structure(x=c_void_p, y=c_void_p, s=c_void_p)
# The field that SCS 3.3 adds after adaptive_scale lies in what was padding.
Settings = structure(
    normalize=c_int,
    scale=c_double,
    adaptive_scale=c_int,
    rho_x=c_double,
    max_iters=c_int,
    tolerances=c_double * 3,
    alpha=c_double,
    time_limit_secs=c_double,
    verbose=c_int,
)
Info = structure(
    iter=c_int, names=c_char * 256, status_val=c_int, scale_updates=c_int, pobj=c_double
)


@dataclass
class Problem:
    """Minimise x'Px / 2 + c'x subject to Ax <= b, with equality in the first rows."""

    p: Sparse
    a: Sparse
    b: Vector
    c: Vector
    equalities: int
    optimum: float


def problem_behind(path: Path) -> Problem:
    kkt = sp.csc_array(scipy.io.mmread(path))
    diagonal = kkt.diagonal()
    n = int((diagonal > 0).sum())
    equalities = int(np.isclose(diagonal, -R_EQUALITY).sum())
    p, a = sp.diags_array(np.maximum(diagonal[:n] - SIGMA, 0), format="csc"), kkt[n:, :n]
    a.sort_indices()

    rng = np.random.default_rng(1)
    x, gap = rng.standard_normal(n), rng.standard_normal(a.shape[0])
    y = np.concatenate([gap[:equalities], np.maximum(gap[equalities:], 0)])
    c = -(p @ x) - a.T @ y
    return Problem(p, a, a @ x + y - gap, c, equalities, float(x @ (p @ x) / 2 + c @ x))


def as_matrix(csc: Sparse) -> Any:
    arrays = (array.ctypes.data for array in (csc.data, csc.indices, csc.indptr))
    return ctypes.pointer(Matrix(*arrays, *csc.shape))


def version_of(library: Path) -> str:
    function = ctypes.CDLL(str(library.resolve())).scs_version
    function.restype = ctypes.c_char_p
    return str(function().decode())


def run(library: Path, qp: Problem, iterations: int) -> list[float]:
    """The figures that TITLES names."""
    scs = ctypes.CDLL(str(library.resolve()))
    scs.scs_init.restype = c_void_p
    settings, info = Settings(), Info()
    scs.scs_set_default_settings(byref(settings))
    settings.max_iters, settings.tolerances = iterations, (0, 0, 0)
    m, n = qp.a.shape
    data = Data(m, n, as_matrix(qp.a), as_matrix(qp.p), qp.b.ctypes.data, qp.c.ctypes.data)
    answers = [np.zeros(size) for size in (n, m, m)]
    solution = Solution(*(answer.ctypes.data for answer in answers))
    cone = Cone(qp.equalities, m - qp.equalities)

    start, processor_start = time.perf_counter(), time.process_time()
    work = c_void_p(scs.scs_init(byref(data), byref(cone), byref(settings)))
    if not work:
        sys.exit(f"{library}: SCS's set-up failed")
    set_up = time.perf_counter() - start
    scs.scs_solve(work, byref(solution), byref(info), 0)
    total, processor = time.perf_counter() - start, time.process_time() - processor_start
    scs.scs_finish(work)
    if info.iter != iterations:
        sys.exit(f"{library}: SCS stopped after {info.iter} iterations")
    return [set_up, total, processor, info.scale_updates, abs(info.pobj / qp.optimum - 1)]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--default", type=Path, required=True, help="SCS's own libscsdir.so")
    parser.add_argument("--library", type=Path, default=BUILD / "libscsberth.so")
    parser.add_argument("--iterations", type=int, default=1000)
    args = parser.parse_args()
    version = version_of(args.library)
    if version != version_of(args.default):
        parser.error(f"--library is SCS {version}, and --default is {version_of(args.default)}")

    def row(name: str) -> list[object]:
        qp = problem_behind(matrix_path(args, name))
        own, theirs = (run(path, qp, args.iterations) for path in (args.library, args.default))
        pairs = [figure for pair in zip(own, theirs, strict=True) for figure in pair]
        return [name, *pairs, theirs[1] / own[1]]

    header = ["QP", *(cell for title in TITLES for cell in (title, "default")), "ratio"]
    rows = [row(name) for name in chosen_names(args, ["control2d-600", "mpc-1m"])]
    print_table(f"{args.iterations} iterations of SCS {version}, in seconds", header, rows)


if __name__ == "__main__":
    main()
