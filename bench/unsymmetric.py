#!/usr/bin/env python3
"""Races Berth's LU against KLU, UMFPACK and SuperLU on the CPU, or against cuDSS on a GPU.

On the CPU a time is the best of several rounds in a solver's best mode. The warm job is a
refactorisation and a solve. The cold job is analysis, the first factorisation and a solve, and only
Berth's is refined and judged. A ratio above 1 means that Berth beats the fastest peer, and the
script exits 1 if a goal is missed. The whole set on the CPU is followed by least_squares.py's race
against SPQR. It needs the `berth` package. --suitesparse names the folder of SuiteSparse's
libraries.
"""

import argparse
import ctypes
import math
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import least_squares
import lu_peers
import numpy as np
import scipy.io
import scipy.sparse as sp
from generate import NETWORKS
from harness import chosen_names, make_parser, matrix_path, mean, print_table, ratio, times_ms
from lu_peers import Solver, System
from race import Race

REAL = [
    *("impcol_a", "west0479", "bp_1200", "bp_1400", "rajat19", "nnc1374"),
    *("adder_dcop_05", "watt_2", "Pd", "bayer10"),
]
PEERS = ["KLU", "UMFPACK", "SuperLU"]
WARM_GOAL, COLD_GOAL, GPU_GOAL, MOST_FILL = 1.2, 1.0, 3.0, 1.5
MOST_ROUNDS = 200


@dataclass
class Result:
    entries: int = 0
    error: float = math.nan
    cold: float = math.inf
    warm: float = math.inf


def time_job(args: argparse.Namespace, job: Callable[[], object]) -> float:
    clock = time.process_time if args.cpu_time else time.perf_counter
    return min(times_ms(job, MOST_ROUNDS, args.seconds, clock))


def time_cold(args: argparse.Namespace, make: Callable[[System], Solver], system: System) -> float:
    def job() -> Solver:
        solver = make(system)
        solver.solve()
        return solver

    return time_job(args, job)


def time_warm(args: argparse.Namespace, make: Callable[[System], Solver], system: System) -> Result:
    solver = make(system)

    def job() -> None:
        solver.refactor()
        solver.solve()

    job()
    result = Result(solver.entries(), system.error(), warm=time_job(args, job))
    solver.close()
    return result


def measure(args: argparse.Namespace, name: str, path: Path) -> Result:
    system = System(sp.csc_array(scipy.io.mmread(path), dtype=np.float64))
    if name.startswith("Berth"):
        library = ctypes.CDLL(str(args.berth.with_name("libberth-sparse.so")))
        berth = partial(lu_peers.Berth, library, args.threads)
        result = time_warm(args, partial(berth, True, name != "Berth"), system)
        if name == "Berth":
            result.cold = time_cold(args, partial(berth, False, True), system)
        return result
    modes = lu_peers.modes(name, args.suitesparse)
    result = min((time_warm(args, make, system) for make in modes), key=lambda r: r.warm)
    result.cold = min(time_cold(args, make, system) for make in modes)
    return result


def run_apart(args: argparse.Namespace, name: str, path: Path) -> Result:
    """Each solver's process ends, so that its threads cannot spin beside the next one's."""
    with multiprocessing.Pool(1) as process:
        try:
            return process.apply_async(measure, (args, name, path)).get(args.timeout)
        except (multiprocessing.TimeoutError, RuntimeError, MemoryError) as error:
            print(f"{name}, {path.name}: {error or 'out of time'!r}", file=sys.stderr)
            return Result()


def race_on_cpu(args: argparse.Namespace, names: list[str]) -> bool:
    solvers = ["Berth", "Berth, refined", *args.peer]
    results = {n: {s: run_apart(args, s, matrix_path(args, n)) for s in solvers} for n in names}

    def gain(name: str, job: str, solver: str = "Berth") -> float | None:
        best = min(getattr(results[name][peer], job) for peer in args.peer)
        return best / getattr(results[name][solver], job) if best < math.inf else None

    def row(name: str, field: str, *more: object) -> list[object]:
        shown = (s for s in solvers if field in ("warm", "error") or s != "Berth, refined")
        return [name, *(getattr(results[name][s], field) for s in shown), *more]

    fill = {
        n: ratio(r["Berth"].entries, r.get("SuperLU", Result()).entries) for n, r in results.items()
    }
    header = ["matrix", "Berth", *args.peer]
    rows = (row(n, "entries", fill[n]) for n in names)
    print_table("Entries of the factor", [*header, "Berth / SuperLU"], rows)
    rows = (row(n, "warm", gain(n, "warm"), gain(n, "warm", "Berth, refined")) for n in names)
    print_table("The warm job, in ms", ["matrix", *solvers, "ratio", "refined"], rows)
    rows = (row(n, "cold", gain(n, "cold")) for n in names)
    print_table("The cold job, in ms", [*header, "ratio"], rows)
    rows = (row(n, "error") for n in names)
    print_table("Componentwise backward errors", ["matrix", *solvers], rows)

    warm, cold = (mean(gain(n, job) for n in names) or 0 for job in ("warm", "cold"))
    refined = mean(gain(n, "warm", "Berth, refined") for n in names)
    real_fill = [fill[n] or 0 for n in names if n in REAL]
    means = {"warm": warm, "warm, refined": refined, "cold": cold, "real fill": mean(real_fill)}
    print_table("Geometric means", ["", "ratio"], means.items())
    is_solved = all(r["Berth"].cold < math.inf for r in results.values())
    is_sparse = max(real_fill, default=0) <= MOST_FILL and (mean(real_fill) or 0) <= 1
    return is_solved and is_sparse and warm >= WARM_GOAL and cold >= COLD_GOAL


def race_on_gpu(args: argparse.Namespace, names: list[str]) -> bool:
    race = Race(argparse.Namespace(**vars(args), batch=False, limited=False, extra=[]), names)
    race.run_berth()
    for folder in args.cudss:
        race.run_cudss(folder)

    def warm(name: str, solver: str) -> float | None:
        times = race.ms(name, "refactor", solver), race.ms(name, "solve", solver)
        return times[0] + times[1] if times[0] and times[1] else None

    peers = [solver for solver in race.results if solver != "Berth"]
    gains = {p: [ratio(warm(n, p), warm(n, "Berth")) for n in names] for p in peers}
    for solver in race.results:
        rows = [
            [
                name,
                race.value(solver, name, "factor_nnz"),
                *(race.ms(name, phase, solver) for phase in ("refactor", "solve", "cold")),
                race.value(solver, name, "backward_error"),
                gains[solver][k] if solver in gains else None,
            ]
            for k, name in enumerate(names)
        ]
        header = ["matrix", "entries", "refactor", "solve", "cold", "error", "warm / Berth's"]
        print_table(f"{solver}, in ms", header, rows)
    print_table("Geometric means", ["warm", "/ Berth's"], ([p, mean(gains[p])] for p in peers))
    print("", *race.failures(), sep="\n")
    least = min((mean(gains[p]) or 0 for p in peers), default=0)
    return not race.failures() and least >= GPU_GOAL


def main() -> int:
    parser = make_parser(__doc__)
    parser.set_defaults(real=Path(os.environ.get("BERTH_CORPUS", "."), "data", "hard"))
    parser.add_argument("--device", default="cpu", help="Berth's; a GPU takes the generated set")
    parser.add_argument("--suitesparse", type=Path, default=Path(sys.prefix, "lib"), metavar="DIR")
    parser.add_argument("--peer", action="append", choices=PEERS, help="default: all three")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.3, help="of rounds, for each time")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    parser.add_argument("--cudss", type=Path, action="append", default=[], metavar="LIBDIR")
    parser.add_argument("--save", type=Path, metavar="FILE", help="a GPU's reports, as JSON")
    parser.add_argument("--repeats", type=int, default=2, help="on a GPU")
    args = parser.parse_args()
    args.peer = args.peer or PEERS
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    if args.device == "cpu":
        holds = race_on_cpu(args, chosen_names(args, [*REAL, *NETWORKS]))
        if not args.names:
            holds &= least_squares.run(args.real, args.suitesparse, args.threads)
        return int(not holds)
    return int(not race_on_gpu(args, chosen_names(args, NETWORKS)))


if __name__ == "__main__":
    sys.exit(main())
