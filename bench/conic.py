#!/usr/bin/env python3
"""Races the conic solver against SCS's wheel, SCS with Berth's plug-in, and Clarabel.

Each run is a new process, and its time covers the set-up, with the start of the GPU. An answer
counts only if it meets SCS's stopping rules and lies in the cones, as recomputed here. A peer that
--peer-seconds stops is charged its set-up and, at its own pace, as many iterations as Berth took.
Such a time is marked with ~, and one that --timeout ended with >.
"""

import argparse
import ctypes
import json
import multiprocessing
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import scs_plugin
from conic_problems import KINDS, Problem, load
from generate import Vector
from harness import BUILD, Report, cell, mean, print_table, ratio

TIMED_ITERATIONS = 200
TIMED_SOLVES = 50
CONE_SLACK = 1e-9  # beside the largest entry

Answer = dict[str, Any]  # x, y and s, and figures for the report


def norm(*vectors: Any) -> float:
    return max(float(np.abs(vector).max(initial=0)) for vector in vectors)


def is_in_cones(cone: dict[str, Any], v: Vector, is_dual: bool, slack: float) -> bool:
    """For the cones that the problems have, of which second-order ones have three rows."""
    lower, upper = cone.get("bl", np.empty(0)), cone.get("bu", np.empty(0))
    ends = np.cumsum([cone.get("z", 0), cone.get("l", 0), lower.size and lower.size + 1])
    zero, linear, box, triples = np.split(v, ends)
    x, y, z = triples.reshape(-1, 3).T
    holds: list[Any] = [is_dual or norm(zero) <= slack, linear >= -slack]
    if box.size and is_dual:
        holds.append(box[0] + np.minimum(lower * box[1:], upper * box[1:]).sum() >= -slack * v.size)
    elif box.size:
        holds += [box[1:] >= box[0] * lower - slack, box[1:] <= box[0] * upper + slack]
    if "q" in cone:
        holds.append(np.hypot(y, z) <= x + slack)
    else:
        x, y, z = (
            (slack - y, slack - x, np.e * (z + slack)) if is_dual else (x, y + slack, z + slack)
        )
        holds.append((y > 0) & (y * np.exp((x - 2 * slack) / y) <= z))
    return all(np.all(each) for each in holds)


def shortfall(p: Problem, answer: Answer, eps: float) -> float:
    """The largest residual over its tolerance, or infinity outside the cones."""
    x, y, s = (np.asarray(answer[name]) for name in "xys")
    slack = CONE_SLACK * (1 + norm(y, s))
    if not (is_in_cones(p.cone, s, False, slack) and is_in_cones(p.cone, y, True, slack)):
        return np.inf
    px = p.p @ x + p.p.T @ x - p.p.diagonal() * x
    balances = [(p.a @ x, s, -p.b), (px, p.a.T @ y, p.c), (x @ px, p.c @ x, p.b @ y)]
    return max(norm(sum(terms)) / (eps + eps * norm(*terms)) for terms in balances)


def run_as_scs(
    module: Any, p: Problem, args: argparse.Namespace, **more: Any
) -> tuple[Any, Answer]:
    settings = {"eps_abs": args.eps, "eps_rel": args.eps, "max_iters": args.iterations}
    start = args.clock()
    solver = module.SCS(p.data(), p.cone, verbose=False, **settings, **more)
    set_up = args.clock() - start
    result = solver.solve()
    info = result["info"]
    return solver, result | {
        "seconds": args.clock() - start,
        "set_up": set_up,
        "iterations": info["iter"],
        "claims": info["status_val"] == 1,
        "was_stopped": "time_limit" in info["status"],
    }


def linear_solve_ms(p: Problem, device: str) -> float | None:
    """Of Berth's unrefined solve on the same pattern, with its vectors on the device."""
    import berth

    if not device.startswith(("cpu", "cuda")):
        return None
    m, n = p.a.shape
    kkt = sp.block_array([[p.p + sp.eye_array(n), p.a.T], [None, -sp.eye_array(m)]], format="csc")
    solver = berth.Solver(
        kkt,
        kind="symmetric",
        device=device,
        pivoting="never",
        refinement_steps=0,
        expected_factorisations=5,
        expected_solves=1000,
    )
    arrays = np if device == "cpu" else __import__("cupy")
    b = arrays.asarray(np.ones(m + n))
    float(solver.solve(b)[0])  # waits for the device
    start = time.perf_counter()
    for _ in range(TIMED_SOLVES):
        x = solver.solve(b)
    float(x[0])
    return 1e3 * (time.perf_counter() - start) / TIMED_SOLVES


def run_berth(p: Problem, args: argparse.Namespace) -> Answer:
    from berth import scs

    solver, answer = run_as_scs(scs, p, args, device=args.device)
    if args.pace:
        solver.update(eps_abs=1e-30, eps_rel=1e-30, max_iters=TIMED_ITERATIONS)
        info = solver.solve(warm_start=False)["info"]
        answer["iteration_ms"] = info["solve_time"] / info["iter"]
        answer["linear_ms"] = linear_solve_ms(p, info["device"])
    return answer | {"device": answer["info"]["device"]}


def run_wheel(p: Problem, args: argparse.Namespace) -> Answer:
    import scs

    return run_as_scs(scs, p, args, time_limit_secs=args.peer_seconds)[1]


def run_plugin(p: Problem, args: argparse.Namespace) -> Answer:
    scs = ctypes.CDLL(str(args.plugin.resolve()))
    scs.scs_init.restype = ctypes.c_void_p
    settings, info = scs_plugin.Settings(), scs_plugin.Info()
    scs.scs_set_default_settings(ctypes.byref(settings))
    settings.max_iters, settings.tolerances = args.iterations, (args.eps, args.eps, 1e-7)
    settings.time_limit_secs, settings.verbose = args.peer_seconds, 0
    arrays = {name: np.array(p.cone.get(name, ()), float) for name in ("bl", "bu")}
    arrays["q"] = np.array(p.cone.get("q", ()), np.int32)
    cone = scs_plugin.Cone(
        **p.cone | {name: array.ctypes.data for name, array in arrays.items()},
        bsize=arrays["bl"].size and arrays["bl"].size + 1,
        qsize=arrays["q"].size,
    )
    m, n = p.a.shape
    matrices = map(scs_plugin.as_matrix, (p.a, p.p))
    data = scs_plugin.Data(m, n, *matrices, p.b.ctypes.data, p.c.ctypes.data)
    vectors = {"x": np.zeros(n), "y": np.zeros(m), "s": np.zeros(m)}
    solution = scs_plugin.Solution(*(vector.ctypes.data for vector in vectors.values()))
    start = args.clock()
    work = ctypes.c_void_p(scs.scs_init(*map(ctypes.byref, (data, cone, settings))))
    set_up = args.clock() - start
    if not work:
        raise RuntimeError("SCS's set-up failed")
    scs.scs_solve(work, ctypes.byref(solution), ctypes.byref(info), 0)
    return vectors | {
        "seconds": args.clock() - start,
        "set_up": set_up,
        "iterations": info.iter,
        "claims": info.status_val == 1,
        "was_stopped": b"time_limit" in info.names,
    }


def without_box(p: Problem) -> Problem:
    """The problems' boxes come last and have t = 1, so they are two runs of inequalities."""
    if "bl" not in p.cone:
        return p
    first, rows = p.a.shape[0] - p.cone["bl"].size, p.a.tocsr()
    a = sp.vstack([rows[: first - 1], rows[first:], -rows[first:]], format="csc")
    b = np.concatenate([p.b[: first - 1], p.b[first:] - p.cone["bl"], p.cone["bu"] - p.b[first:]])
    return Problem(p.p, a, b, p.c, {"z": p.cone["z"], "l": b.size - p.cone["z"]})


def run_clarabel(p: Problem, args: argparse.Namespace) -> Answer:
    """Its own rules are in other norms. Its tolerance tightens until SCS's hold, and only the last
    run is timed."""
    import clarabel

    cones = [clarabel.ZeroConeT(p.cone.get("z", 0)), clarabel.NonnegativeConeT(p.cone.get("l", 0))]
    cones += [clarabel.SecondOrderConeT(int(rows)) for rows in p.cone.get("q", ())]
    cones += [clarabel.ExponentialConeT()] * p.cone.get("ep", 0)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    for tolerance in args.eps * np.logspace(0, -4, 5):
        settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = tolerance
        start = args.clock()
        result = clarabel.DefaultSolver(p.p, p.c, p.a, p.b, cones, settings).solve()
        seconds = args.clock() - start
        answer = {"x": result.x, "y": result.z, "s": result.s}
        if holds := shortfall(p, answer, args.eps) < 1:
            break
    return answer | {"seconds": seconds, "iterations": result.iterations, "claims": holds}


SOLVERS: dict[str, Callable[[Problem, argparse.Namespace], Answer]] = {
    "berth": run_berth,
    "scs": run_wheel,
    "plug-in": run_plugin,
    "clarabel": run_clarabel,
}


def run_in_child(solver: str, p: Problem, args: argparse.Namespace, pipe: Any) -> None:
    p = without_box(p) if solver == "clarabel" else p
    try:
        answer = SOLVERS[solver](p, args)
        holds = bool(answer["claims"] and shortfall(p, answer, args.eps) < 1)
        pipe.send({k: v for k, v in answer.items() if k not in ("x", "y", "s")} | {"solved": holds})
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        pipe.send({"failure": str(error)})


def run(solver: str, p: Problem, args: argparse.Namespace) -> Report:
    """The parent never starts a solver, so a forked child has none warm."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=run_in_child, args=(solver, p, args, theirs))
    child.start()
    theirs.close()
    try:
        return dict(ours.recv()) if ours.poll(args.timeout) else {"over": args.timeout}
    except EOFError:
        return {"failure": "it crashed"}
    finally:
        child.kill()
        child.join()


def charged(report: Report, own: Report) -> tuple[str, float | None]:
    """A mark, and the seconds to a solution."""
    if report.get("solved"):
        return "", report["seconds"]
    if report.get("was_stopped") and own.get("solved"):
        pace = (report["seconds"] - report["set_up"]) / max(report["iterations"], 1)
        return "~", report["set_up"] + pace * max(own["iterations"], report["iterations"])
    return (">", report["over"]) if "over" in report else ("", None)


def print_race(results: dict[str, dict[str, Report]], args: argparse.Namespace) -> None:
    header = ["Problem", "Berth", "set-up", "iterations"]
    header += ["iteration, ms", "over a linear solve"] * args.pace
    header += [title for peer in args.peers for title in (peer, "iterations", "ratio")]
    rows: list[list[object]] = []
    ratios: dict[str, list[float | None]] = {peer: [] for peer in args.peers}
    for name, reports in results.items():
        own = reports["berth"]
        seconds = own["seconds"] if own.get("solved") else None
        row = [Path(name).stem, seconds, own.get("set_up"), own.get("iterations")]
        pace = own.get("iteration_ms")
        row += [pace, ratio(pace, own.get("linear_ms"))] * args.pace
        for peer in args.peers:
            mark, theirs = charged(reports[peer], own)
            ratios[peer].append(ratio(theirs, seconds))
            row += [mark + cell(theirs), reports[peer].get("iterations"), ratios[peer][-1]]
        rows.append(row)
    last = [figure for peer in args.peers for figure in ("", "", mean(ratios[peer]))]
    rows.append(["Over the set", *[""] * (len(header) - len(last) - 1), *last])
    print_table(f"Seconds to a tolerance of {args.eps:g}", header, rows)


def print_counts(results: dict[str, dict[str, Report]], solvers: list[str]) -> None:
    """An unsolved problem counts as infinitely many iterations."""
    rows = []
    for solver in solvers:
        reports = [each[solver] for each in results.values()]
        counts = [r["iterations"] if r.get("solved") else np.inf for r in reports]
        refuted = sum(r.get("claims", False) and not r["solved"] for r in reports)
        rows.append([solver, int(np.isfinite(counts).sum()), refuted, statistics.median(counts)])
    header = ["Solver", "solved", "claimed, but not solved", "median iterations"]
    print_table(f"Of {len(results)} problems", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "names",
        nargs="*",
        default=["1e4", "1e5", "1e6", "1e7"],
        help=f"KIND-SIZE for a kind of {', '.join(KINDS)}; SIZE for all; or a Maros-Meszaros .mat",
    )
    parser.add_argument("--peers", nargs="*", choices=[*SOLVERS][1:], default=[*SOLVERS][1:])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--eps", type=float, default=1e-4)
    parser.add_argument("--iterations", type=int, default=20000, help="the most")
    parser.add_argument("--peer-seconds", type=float, default=0.0, help="of SCS's iterations")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one run")
    parser.add_argument("--pace", action="store_true", help="also time Berth's iteration")
    parser.add_argument(
        "--processor-time",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="for one thread on a busy machine",
    )
    parser.add_argument("--plugin", type=Path, default=BUILD / "libscsberth.so", help="SCS 3.3 on")
    parser.add_argument("--save", type=Path, help="a file for every figure, as JSON")
    args = parser.parse_args()
    results: dict[str, dict[str, Report]] = {}
    for given in args.names:
        is_size = given.replace("e", "").isdigit()
        for name in [f"{kind}-{given}" for kind in KINDS] if is_size else [given]:
            p = load(name)
            results[name] = {solver: run(solver, p, args) for solver in ("berth", *args.peers)}
            for solver, report in results[name].items():
                if "failure" in report:
                    print(f"{solver} failed on {name}: {report['failure']}", flush=True)
            if args.save:
                args.save.write_text(json.dumps(results))
    print_race(results, args)
    print_counts(results, ["berth", *args.peers])


if __name__ == "__main__":
    main()
